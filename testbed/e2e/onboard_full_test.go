//go:build full

package e2e_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/browser"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

func TestFirstStartInABrowser(t *testing.T) {
	release := make(chan struct{})
	s := begin(t, scene{env: stage.Unconfigured(), noServer: true, script: model.Always(
		model.Shell(fixSum), model.Hold(release), answers("changed", "Add instead of subtracting", "It adds now."),
	)})
	s.GitHub.Unregister()
	s.start()
	link, err := s.SetupLink(t.Context())
	s.must(err)
	b := browser.Start(t)

	b.Open(link)
	b.Await("No check fails")
	lacks(t, "the address", b.URL(), s.AdminToken)
	b.Fill("public_url", "http://localhost:7777")
	b.Click("Continue")
	b.Await("a loopback address")
	b.Await("No check fails")
	lookAt(t, b, "create")
	b.Fill("public_url", tunnelURL)
	b.Click("Continue")
	b.Await("Permissions")
	lookAt(t, b, "review")
	b.Click("Go to GitHub")
	b.Click("Create GitHub App")

	b.Await("the first delivery comes when the App is installed")
	b.Await("1 check fails")
	b.Click("pick the bot as a reviewer")
	lookAt(t, b, "key")
	b.Fill("key", s.ModelKey)
	b.Click("Save the key")
	b.Await("A key is stored")
	b.Click("Choose repositories")
	b.Click("Install")
	b.Await("installed on 2 repositories")
	b.Await("last delivery arrived")
	b.Await("No check fails")
	lookAt(t, b, "done")

	b.Click("Tasks")
	s.command("/agent fix this")
	b.Click("Sum subtracts")
	b.Await("sed -i")
	close(release)
	pull := s.onlyPull()
	s.until("the page to link to the pull request", func() bool {
		return browser.Eval[bool](b, `!!document.querySelector('a[href="`+pull.URL()+`"]')`)
	})
	equal(t, "the fix", s.repo.File(pull.Branch, "sum.sh"), fixedSum)
}

// lookAt checks that a page fits a phone, and takes its picture there and on a desk.
func lookAt(t *testing.T, b *browser.Browser, name string) {
	t.Helper()
	b.Use(browser.Screen{Width: 390, Height: 844, Dark: true})
	equal(t, name+" fits a phone", browser.Eval[bool](b, "document.documentElement.scrollWidth <= innerWidth"), true)
	b.Screenshot(name + "-phone")
	b.Use(browser.Screen{Width: 1280, Height: 900})
	b.Screenshot(name)
}
