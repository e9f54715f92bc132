package fakegithub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/anchor"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/gitrepo"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// Verdict is the state of a review.
type Verdict string

// The states of a review.
const (
	Approved         Verdict = "APPROVED"
	ChangesRequested Verdict = "CHANGES_REQUESTED"
	Commented        Verdict = "COMMENTED"
	Pending          Verdict = "PENDING" // the App sent no event, so nobody else sees it
)

// Review is a review of a pull request. As on GitHub, each reply in a thread
// makes one too, without a body.
type Review struct {
	ID      int64
	Author  *User
	Verdict Verdict
	Body    string
	SHA     string
	Threads []*Thread // those it started

	pull      *Pull
	submitted time.Time
}

// Inline is a comment on lines of a pull request's diff.
type Inline struct {
	Path      string
	Line      int    // the last of a range
	Side      string // "RIGHT" (the default) or "LEFT"
	StartLine int    `json:"start_line"`
	StartSide string `json:"start_side"`
	Body      string
}

// Thread is a conversation about lines of a pull request.
type Thread struct {
	Inline // as it was posted

	pull     *Pull
	id       int64
	sha      string
	hunk     string
	line     int // Line at the current head; 0 once that line has changed
	comments []*Comment
	resolver *User
}

// Review has someone review the head. One that GitHub would refuse is a
// problem, and gives nil.
func (p *Pull) Review(by *User, verdict Verdict, body string, comments ...Inline) *Review {
	defer p.s.write()()
	review, err := p.review(by, verdict, body, p.head, comments)
	if err != nil {
		p.s.problemf("review #%d: %v", p.Number, err)
	}
	return review
}

// StartThread has someone leave a single comment on the diff.
func (p *Pull) StartThread(by *User, comment Inline) *Thread {
	if review := p.Review(by, Commented, "", comment); review != nil {
		return review.Threads[0]
	}
	return nil
}

func (p *Pull) review(by *User, verdict Verdict, body, sha string, comments []Inline) (*Review, error) {
	switch {
	case by == p.Author && verdict == Approved:
		return nil, errors.New("can not approve your own pull request")
	case by == p.Author && verdict == ChangesRequested:
		return nil, errors.New("can not request changes on your own pull request")
	case body == "" && len(comments) == 0 && (verdict == Commented || verdict == ChangesRequested):
		return nil, errors.New("body cannot be blank")
	case tooLong(body, maxBody):
		return nil, errors.New("body is too long (maximum is 65536 characters)")
	case !p.contains(sha):
		return nil, errors.New("the commitOID is not part of the pull request")
	}
	threads, err := p.place(sha, comments)
	if err != nil {
		return nil, err
	}
	review := p.newReview(by, verdict, body, sha)
	review.Threads, p.threads = threads, append(p.threads, threads...)
	if verdict == Approved || verdict == ChangesRequested || body != "" {
		p.reviewers = where(p.reviewers, func(u *User) bool { return u != by })
	}
	review.publish(each(threads, func(t *Thread) *Comment { return t.add(review, t.Body) })...)
	return review, nil
}

func (p *Pull) contains(sha string) bool {
	if sha == p.head {
		return true
	}
	commits, err := p.repo.git.Log(p.baseSHA+".."+p.head, -1)
	return p.s.check(err) && slices.ContainsFunc(commits, func(c gitrepo.Commit) bool { return c.SHA == sha })
}

// place anchors comments in the diff from the merge base. One bad anchor fails them all.
func (p *Pull) place(sha string, comments []Inline) ([]*Thread, error) {
	if len(comments) == 0 {
		return nil, nil
	}
	diff := p.s.parseDiff(p.repo.git.Diff(cmp.Or(p.repo.branches[p.base], p.baseSHA), sha))
	var threads []*Thread
	for _, in := range comments {
		if strings.TrimSpace(in.Body) == "" || tooLong(in.Body, maxBody) {
			return nil, errors.New("pull request review thread body is blank or too long")
		}
		if in.Side = cmp.Or(in.Side, "RIGHT"); in.StartLine != 0 {
			in.StartSide = cmp.Or(in.StartSide, "RIGHT")
		}
		hunk, err := diff.Locate(in.Path, anchor.Line{Number: in.StartLine, Side: in.StartSide}, anchor.Line{Number: in.Line, Side: in.Side})
		if err != nil {
			return nil, fmt.Errorf("pull request review thread %w", err)
		}
		threads = append(threads, &Thread{Inline: in, pull: p, id: p.s.nextID(), sha: sha, hunk: hunk, line: in.Line})
	}
	p.follow(threads, sha, p.head)
	return threads, nil
}

func (s *Server) parseDiff(text string, err error) anchor.Diff {
	s.check(err)
	diff, err := anchor.Parse(text)
	s.check(err)
	return diff
}

// follow moves threads along with their lines from one commit to another.
func (p *Pull) follow(threads []*Thread, from, to string) {
	if len(threads) == 0 || from == to {
		return
	}
	diff := p.s.parseDiff(p.repo.git.Edits(from, to))
	for _, t := range threads {
		if t.line != 0 && t.Side == "RIGHT" {
			t.line = diff.Follow(t.Path, t.line)
		}
	}
}

func (p *Pull) newReview(by *User, verdict Verdict, body, sha string) *Review {
	review := &Review{ID: p.s.nextID(), Author: by, Verdict: verdict, Body: body, SHA: sha, pull: p}
	p.reviews = append(p.reviews, review)
	return review
}

func (r *Review) publish(comments ...*Comment) {
	if r.Verdict == Pending {
		return
	}
	r.submitted = now()
	payload := r.json()
	if payload.State = strings.ToLower(payload.State); r.Body == "" {
		payload.Body = nil
	}
	r.pull.repo.emit("pull_request_review", r.Author, wire.Event{Action: "submitted", Review: &payload, PullRequest: new(r.pull.json())})
	for _, c := range comments {
		c.emit(r.Author, wire.Event{Action: "created"})
	}
}

// Reviews returns all reviews, oldest first.
func (p *Pull) Reviews() []*Review {
	defer p.s.read()()
	return slices.Clone(p.reviews)
}

// BotReviews returns the App's submitted reviews, without those that only carry a reply.
func (p *Pull) BotReviews() []*Review {
	return where(p.Reviews(), func(r *Review) bool {
		return r.Author == p.s.Bot && r.Verdict != Pending && (r.Body != "" || r.Verdict != Commented || len(r.Threads) > 0)
	})
}

// verdicts counts the latest approval or objection of each person with write access.
func (p *Pull) verdicts() (approvals, objections int) {
	standing := map[*User]Verdict{}
	for _, r := range p.reviews {
		if p.repo.roles[r.Author].writes() && (r.Verdict == Approved || r.Verdict == ChangesRequested) {
			standing[r.Author] = r.Verdict
		}
	}
	for _, verdict := range standing {
		if verdict == Approved {
			approvals++
		}
	}
	return approvals, len(standing) - approvals
}

// Threads returns the review threads, oldest first.
func (p *Pull) Threads() []*Thread {
	defer p.s.read()()
	return p.liveThreads()
}

func (p *Pull) liveThreads() []*Thread {
	return where(p.threads, func(t *Thread) bool { return len(t.comments) > 0 })
}

func (t *Thread) add(review *Review, body string) *Comment {
	c := t.pull.newComment(review.Author, body)
	c.thread, c.review, t.comments = t, review, append(t.comments, c)
	return c
}

// Comments returns the thread's first comment and the replies.
func (t *Thread) Comments() []*Comment {
	defer t.pull.s.read()()
	return slices.Clone(t.comments)
}

// Reply has someone reply.
func (t *Thread) Reply(by *User, body string) *Comment {
	defer t.pull.s.write()()
	return t.reply(by, body)
}

func (t *Thread) reply(by *User, body string) *Comment {
	review := t.pull.newReview(by, Commented, "", t.pull.head)
	c := t.add(review, body)
	review.publish(c)
	return c
}

// Resolve has someone resolve the thread. The App subscribes to no event for that.
func (t *Thread) Resolve(by *User) {
	defer t.pull.s.write()()
	t.resolver = by
}

// Unresolve reopens the thread.
func (t *Thread) Unresolve() { t.Resolve(nil) }

// ResolvedBy returns who resolved the thread, or nil if it is open.
func (t *Thread) ResolvedBy() *User {
	defer t.pull.s.read()()
	return t.resolver
}

// Team returns the organisation's team with that slug, as a reviewer to request.
func (s *Server) Team(slug string) *User {
	defer s.write()()
	return s.account(s.Org.Login+"/"+slug, "Team")
}

// RequestReview has someone ask a user, or a [Server.Team], for a review.
func (p *Pull) RequestReview(by, reviewer *User) {
	defer p.s.write()()
	p.setRequested(by, reviewer, true)
}

// RequestedReviewers returns the users and teams whose review is awaited.
func (p *Pull) RequestedReviewers() []*User {
	defer p.s.read()()
	return slices.Concat(p.reviewers, p.teams)
}

// setRequested adds or removes a request. Repeating one sends no event.
func (p *Pull) setRequested(by, reviewer *User, requested bool) {
	list, e := &p.reviewers, wire.Event{Action: "review_request_removed"}
	if reviewer.Type == "Team" {
		list, e.RequestedTeam = &p.teams, new(p.s.teamJSON(reviewer))
	} else {
		e.RequestedReviewer = new(p.s.userJSON(reviewer))
	}
	if slices.Contains(*list, reviewer) == requested {
		return
	}
	if *list = where(*list, func(u *User) bool { return u != reviewer }); requested {
		*list, e.Action = append(*list, reviewer), "review_requested"
	}
	p.emit(by, e)
}
