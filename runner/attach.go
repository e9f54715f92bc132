package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/attachment"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// attachBrief stores the images of the task's orders, its subjects and their
// comments. Where there are too many, they count in that order.
func (r *run) attachBrief(ctx context.Context, told prompt.Context) error {
	r.task.Attachments = nil
	var texts []string
	for _, subject := range told.Subjects {
		texts = append(texts, subject.Body)
	}
	for _, comment := range slices.Backward(told.Comments) {
		texts = append(texts, comment.Body)
	}
	return r.attach(ctx, r.task.Orders, told.Subjects, texts)
}

// attachOrders adds the images of orders that are about to be put to the agent.
func (r *run) attachOrders(ctx context.Context, orders []prompt.Order) error {
	var remarks []string
	for _, order := range orders {
		for _, remark := range order.Remarks {
			remarks = append(remarks, remark.Body)
		}
	}
	return r.attach(ctx, r.task.Unheard(), nil, remarks)
}

func (r *run) attach(ctx context.Context, orders []task.Order, subjects []task.Subject, texts []string) error {
	t, target := r.task, r.task.Primary()
	album := attachment.Album{Task: t, Keep: func(file string, data []byte) { r.put(ctx, store.Image(file), data) }}
	var said []string
	for _, order := range orders {
		if err := r.attachSupplied(ctx, album, order); err != nil {
			return err
		}
		if number := order.Place.Number; number != 0 {
			said = append(said, order.Text)
			if !slices.ContainsFunc(subjects, func(s task.Subject) bool { return s.Number == number }) {
				subjects = append(slices.Clip(subjects), task.Subject{Number: number, IsPull: number == target.Pull.Number})
			}
		}
	}
	if len(subjects) > 0 {
		if err := album.Gather(ctx, r.github(target), subjects, append(said, texts...)); err != nil {
			return err
		}
	}
	if note := skippedNote(t.Attachments, len(t.Orders)); note != "" {
		t.Warn(note)
	}
	return nil
}

func (r *run) attachSupplied(ctx context.Context, album attachment.Album, order task.Order) error {
	source := func(i int) string { return fmt.Sprintf("%s/%d", order.Key, i) }
	if order.Images == 0 || !album.Wants(source(0)) {
		return nil
	}
	images, err := r.store.Images(ctx, r.task.ID, order)
	if errors.Is(err, store.ErrNotFound) {
		album.Skip(source(0), "the request's images", "they were released with the task's other files")
		return nil
	}
	for i, image := range images {
		album.Add(source(i), image.Name, image.Data)
	}
	return err
}

// skippedNote names the attachments that were left out since the task had that many orders.
func skippedNote(attachments []task.Attachment, orders int) string {
	var left report.Omissions
	for _, a := range attachments {
		if a.File == "" && a.Orders >= orders {
			left.Add(a.Name, a.Skipped)
		}
	}
	return left.Note("These attachments were skipped:")
}

// illustrate gives a job the images that its conversation has not seen, and
// tells it what it lacks.
func (r *run) illustrate(ctx context.Context, s site.Site, job agent.Job) (agent.Job, error) {
	t, since := r.task, 0
	if job.Resume.ID != "" && t.Turn.Purpose.Edits() && t.Author.Briefed {
		if since = t.Heard; t.Turn.Purpose != task.Implement {
			since++ // a repair brings no new order
		}
	}
	var pictures []prompt.Picture
	for _, a := range t.Attachments {
		if a.File == "" || a.Orders < since {
			continue
		}
		data, err := r.store.Artifact(ctx, t.ID, store.Image(a.File))
		if err != nil {
			return agent.Job{}, err
		}
		path, err := s.Give(a.File, data)
		if err != nil {
			return agent.Job{}, err
		}
		job.Images, pictures = append(job.Images, path), append(pictures, prompt.Picture{Path: path, Name: a.Name})
	}
	notes := []string{skippedNote(t.Attachments, since)}
	for _, tree := range s.Trees {
		notes = append(notes, tree.Notes()...)
	}
	job.Prompt += prompt.Assets(pictures, slices.DeleteFunc(notes, func(note string) bool { return note == "" }))
	return job, nil
}
