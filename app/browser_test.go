//go:build full

package app

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/browser"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestThePagesInChromium(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	b := browser.Start(t)
	repo := s.install("widgets", nil)
	holds := func(what, expression string) {
		t.Helper()
		if !browser.Eval[bool](b, expression) {
			t.Errorf("%s: %s is false", what, expression)
		}
	}

	s.github.Visit(repo.Collaborator("writer", fakegithub.Write))
	b.Open(s.url)
	b.Click("Sign in with GitHub")
	b.Await("No tasks yet")

	running := s.addTask("Mend the sum", repo)
	b.Await("Mend the sum")
	browser.Eval[bool](b, `(document.querySelector(".title").focus(), true)`)
	s.fail(s.addTask("A later task", repo), "It failed.")
	b.Await("A later task")
	b.Press("\r") // the focus has stayed on its card, which has moved down
	b.Await("Timeline")
	if !strings.HasSuffix(b.URL(), running.ID) {
		t.Fatalf("the keyboard led to %s", b.URL())
	}

	b.Click("high")
	s.say(running, store.Event{Kind: store.Command, Text: "make check"}, store.Event{Kind: store.Output, Text: "folded away\nlast line"})
	b.Await("2 lines · last line")
	s.fail(running, "The agent gave up.")
	b.Await("Retry")
	holds("a fold stays open through changes", `document.querySelector("#finding-MH1 details").open`)
	holds("output is folded", `!document.body.innerText.includes("folded away")`)
	b.Click("Unfold all")
	b.Await("folded away")

	b.Click("Retry")
	b.Await("Queued")
	b.Click("Full screen")
	b.Await("Plain text")
	s.say(running, store.Event{Kind: store.Message, Text: "Live here too."})
	b.Await("Live here too.")
	b.Press("\x1b")
	b.Await("Timeline")
	b.Click("Stop")
	b.Await("Stopped by writer.")

	b.Open(s.url)
	s.exec(`DELETE FROM sessions`)
	b.Await("Sign in with GitHub")
}

// Run with -artifacts to look at the screenshots.
func TestEveryPageFitsEveryScreen(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	b := browser.Start(t)
	s.fail(s.addTask("Mend the sum", s.install("gadgets", nil)), "The checks are still red.")
	h := s.furnish("widgets-with-a-rather-long-name", markup+strings.Repeat("unbroken", 12))
	b.Open(s.url + "/?token=" + s.config.AdminToken)
	page := "/tasks/" + h.task.ID

	for name, path := range map[string]string{
		"login": "/login", "missing": "/missing", "tasks": "/", "task": page, "diff": page + "/diff", "transcript": page + "/transcript",
		"deliveries": "/deliveries", "repositories": "/repositories", "repository": fmt.Sprint("/repositories/", h.repo.ID), "usage": "/usage",
	} {
		b.Open(s.url + path)
		for size, screen := range map[string]browser.Screen{"desktop": {Width: 1280, Height: 800}, "phone": {Width: 360, Height: 740}} {
			for _, screen.Dark = range []bool{false, true} {
				b.Use(screen)
				b.Screenshot(fmt.Sprintf("%s-%s-dark-%t", name, size, screen.Dark))
			}
			if width := browser.Eval[int64](b, "document.documentElement.scrollWidth"); width > screen.Width {
				t.Errorf("%s is %d wide on a %s", path, width, size)
			}
		}
	}
}
