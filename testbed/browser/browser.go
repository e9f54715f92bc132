// Package browser drives a real, headless Chromium for tests under the build
// tag "full".
//
// A step that goes wrong fails the test. So does anything that a page reports
// as an error, such as a script that throws or a breach of its content security
// policy.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/sourcegraph/conc"
)

const patience = 2 * time.Minute

// Browser is one tab in a browser with a profile of its own.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Screen is a size of window and a colour scheme.
type Screen struct {
	Width, Height int64
	Dark          bool
}

// Start starts Chromium, which is found on PATH, until the test ends. Its
// microphone beeps, and every page may use it.
func Start(t testing.TB) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v: install Chromium, for example with `apt-get install chromium`", err)
	}
	opts := []chromedp.ExecAllocatorOption{chromedp.ExecPath(program), chromedp.WindowSize(1280, 900)}
	for flag := range strings.FieldsSeq("headless disable-gpu disable-quic no-first-run disable-background-networking " +
		"disable-component-update disable-sync disable-dev-shm-usage hide-scrollbars " +
		"use-fake-device-for-media-stream use-fake-ui-for-media-stream") {
		opts = append(opts, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 { // Chromium does not start as root otherwise
		opts = append(opts, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), opts...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var watcher conc.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		watcher.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message, err := range messages {
			// A page that is meant to be refused is logged as a failed load.
			if err == nil && (message.IsException() || message.Type == "error" && message.Source != "network") {
				t.Errorf("the page reports: %s", message.Text)
			}
		}
	})
	return &Browser{t, ctx}
}

func run[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return run(b, "evaluate "+expression, chromedp.Evaluate[T](expression))
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	run(b, "open a page", chromedp.Navigate(url))
}

// URL returns the page's address.
func (b *Browser) URL() string {
	b.t.Helper()
	return Eval[string](b, "location.href")
}

// Text returns what a person can read on the page.
func (b *Browser) Text() string {
	b.t.Helper()
	return Eval[string](b, "document.body.innerText")
}

// Await waits until the page, or one that it leads to, shows text.
func (b *Browser) Await(text string) {
	b.t.Helper()
	quoted, _ := json.Marshal(text) // a string cannot fail
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		// An error means that the page is being replaced.
		if shown, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.readyState === 'complete' && document.body.innerText.includes(%s)", quoted))); shown {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	b.t.Fatalf("%s never showed %q:\n%s", b.URL(), text, b.Text())
}

// Click clicks the link, button or fold whose text contains label. A label
// cannot hold a double quote.
func (b *Browser) Click(label string) {
	b.t.Helper()
	run(b, "click "+label, chromedp.Click(`(//*[self::a or self::button or self::summary][contains(., "`+label+`")])[1]`))
}

// Fill sets the value of the form's field with that name.
func (b *Browser) Fill(name, value string) {
	b.t.Helper()
	run(b, "fill in "+name, chromedp.SetValue(`//*[@name="`+name+`"]`, value))
}

// Press types keys, such as "\t" and "\r", wherever the focus is.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	run(b, "press keys", chromedp.KeyEvent(keys))
}

// Use changes the window's size and colour scheme.
func (b *Browser) Use(screen Screen) {
	b.t.Helper()
	run(b, "resize", chromedp.EmulateViewport(screen.Width, screen.Height))
	scheme := "light"
	if screen.Dark {
		scheme = "dark"
	}
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatalf("set the colour scheme: %v", err)
	}
}

// Screenshot saves the whole page among the test's artifacts, which go test
// keeps when it is given -artifacts.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	image := run(b, "take a screenshot", chromedp.FullScreenshot(100))
	if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), image, 0o600); err != nil {
		b.t.Fatal(err)
	}
}
