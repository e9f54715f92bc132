package agent

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
)

// Conversation is an agent's memory of earlier turns.
type Conversation struct {
	ID string
	// Data lets any workspace continue it. It is nil when the conversation is over
	// 64 MiB, and then only the workspace that it ran in can.
	Data []byte
}

// ErrNoConversation means that Job.Resume cannot be continued. The model has not
// been called, and the job can be run again as a new conversation.
var ErrNoConversation = errors.New("the conversation cannot be continued")

const maxConversation = 64 << 20

var conversationID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// restore puts a conversation in this home, and removes the homes that held it.
func (h *home) restore(c Conversation) error {
	if c.ID == "" {
		return nil
	}
	if !conversationID.MatchString(c.ID) {
		return fmt.Errorf("%w: %q is not an ID", ErrNoConversation, c.ID)
	}
	earlier := h.find("*", c.ID)
	name, _ := h.cli.transcript(c.ID)
	name = path.Join(h.name, name)
	err := h.homes.MkdirAll(path.Dir(name), 0o700)
	switch {
	case err != nil:
	case len(c.Data) > 0:
		var transcript []byte
		if transcript, err = h.decompress(c.Data); err != nil {
			return fmt.Errorf("%w: %w", ErrNoConversation, err)
		}
		err = h.homes.WriteFile(name, transcript, 0o600)
	case len(earlier) > 0:
		err = h.homes.Rename(earlier[0], name)
	default:
		return fmt.Errorf("%w: the workspace does not hold it", ErrNoConversation)
	}
	if err != nil {
		return unprepared(fmt.Errorf("restore the conversation: %w", err))
	}
	for _, file := range earlier {
		oldHome, _, _ := strings.Cut(file, "/")
		_ = h.homes.RemoveAll(oldHome) // at worst it goes with the workspace
	}
	return nil
}

// begun returns the ID of the conversation that this home holds, if its file is
// named after it. That serves for a CLI that was cut off before it told the ID.
func (h *home) begun() string {
	for _, file := range h.find(h.name, "*") {
		return strings.TrimSuffix(path.Base(file), path.Ext(file))
	}
	return ""
}

// save returns the conversation. Losing its data does not undo the run's work,
// so that is only logged.
func (h *home) save(ctx context.Context, id string) Conversation {
	if !conversationID.MatchString(id) {
		return Conversation{}
	}
	data, err := h.compress(id)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Str("conversation", id).Msg("conversation not saved")
	}
	return Conversation{ID: id, Data: data}
}

// find returns the regular files that hold a conversation, in the homes that
// match a pattern.
func (h *home) find(homes, id string) []string {
	_, pattern := h.cli.transcript(id)
	matches := []string{"."}
	// Not fs.Glob, which would enter links and wait for ever on a named pipe.
	for element := range strings.SplitSeq(path.Join(homes, pattern), "/") {
		wanted := fs.ModeDir
		if element == path.Base(pattern) {
			wanted = 0
		}
		var next []string
		for _, dir := range matches {
			entries, _ := fs.ReadDir(h.homes.FS(), dir) // what cannot be read is not found
			for _, entry := range entries {
				if ok, _ := path.Match(element, entry.Name()); ok && entry.Type() == wanted {
					next = append(next, path.Join(dir, entry.Name()))
				}
			}
		}
		matches = next
	}
	return matches
}

func (h *home) compress(id string) ([]byte, error) {
	found := h.find(h.name, id)
	if len(found) == 0 {
		return nil, fs.ErrNotExist
	}
	file, err := h.homes.OpenFile(found[0], os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed) // the level is valid
	zip.Name = h.cli.name
	if err := errors.Join(copyConversation(zip, file), zip.Close()); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

func (h *home) decompress(data []byte) ([]byte, error) {
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if owner := cmp.Or(zip.Name, Codex); owner != h.cli.name {
		return nil, fmt.Errorf("it is %s's, not %s's", owner, h.cli.name)
	}
	var transcript bytes.Buffer
	err = copyConversation(&transcript, zip)
	return transcript.Bytes(), err
}

func copyConversation(to io.Writer, from io.Reader) error {
	n, err := io.Copy(to, io.LimitReader(from, maxConversation+1))
	if n > maxConversation {
		return fmt.Errorf("it is over %d MiB", maxConversation>>20)
	}
	return err
}
