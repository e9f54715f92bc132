package attachment

import (
	"slices"
	"strconv"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxEntries bounds what a task records, and so what it tries to download.
const maxEntries = 4 * MaxImages

// Album adds to a task's attachments.
type Album struct {
	Task *task.Task
	// Keep stores an image under its file name.
	Keep func(file string, data []byte)
}

// Wants reports whether a source is new, and there is room to record it.
func (a Album) Wants(source string) bool {
	known := a.Task.Attachments
	return len(known) < maxEntries && !slices.ContainsFunc(known, func(entry task.Attachment) bool { return entry.Source == source })
}

// Add takes in an image, or records why it cannot.
func (a Album) Add(source, name string, data []byte) {
	data, extension, err := forModel(data)
	count, size := a.held()
	if err == nil && (count == MaxImages || size+len(data) > MaxTotal) {
		err = errNoRoom
	}
	if err != nil {
		a.Skip(source, name, err.Error())
		return
	}
	file := "image-" + strconv.Itoa(count+1) + extension
	if a.record(task.Attachment{Source: source, Name: name, File: file, Size: len(data)}) {
		a.Keep(file, data)
	}
}

// Skip records something that the agent is not given, with a public reason.
func (a Album) Skip(source, name, reason string) {
	a.record(task.Attachment{Source: source, Name: name, Skipped: reason})
}

func (a Album) record(entry task.Attachment) bool {
	wanted := a.Wants(entry.Source)
	if wanted {
		entry.Name, entry.Orders = markdown.Cut(entry.Name, maxName), len(a.Task.Orders)
		a.Task.Attachments = append(a.Task.Attachments, entry)
	}
	return wanted
}

func (a Album) held() (count, size int) {
	for _, entry := range a.Task.Attachments {
		if entry.File != "" {
			count, size = count+1, size+entry.Size
		}
	}
	return count, size
}
