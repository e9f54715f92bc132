// Package ui is what all pages share: the layout, the stylesheet and the script.
//
// A page is a templ component that wraps itself in [Layout] and is sent with
// [Render]. The content security policy allows no inline style or script, so
// pages are made of the classes in assets/base.css: box, padded, rows, flash,
// badge, button, field, hint and muted, and the tones good, bad, warn and info.
//
// A page that sets [Page.Stream] is kept up to date by a [Stream].
package ui

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"

	"github.com/a-h/templ"
)

//go:generate go tool templ generate -path ../..

//go:embed assets
var assets embed.FS

// version changes with any asset, so browsers may keep each address for good.
var version = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(assets, "assets/*") // embedded files cannot fail
	for _, name := range names {
		content, _ := assets.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func asset(name string) string { return "/assets/" + name + "?v=" + version() }

// Assets serves /assets/{name}.
func Assets() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("v") == version() {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("name"))
	})
}

// Page is what the layout needs to know of a page.
type Page struct {
	Title string
	// Section is the path of the page's entry in the navigation. A page without
	// one shows no navigation.
	Section string
	Width   Width
	// Stream is the address of the page's server-sent events, if it has any.
	Stream string
}

// Width is how much room a page takes.
type Width string

// The widths, besides the usual one.
const (
	Slim   Width = "slim"   // a short form
	Narrow Width = "narrow" // prose and long forms
	Screen Width = "screen" // all there is, without the header
)

// Link is an entry in a row of tabs.
type Link struct{ Path, Label string }

func sections(who Account) []Link {
	links := []Link{{"/", "Tasks"}, {"/deliveries", "Deliveries"}, {"/repositories", "Repositories"}, {"/usage", "Usage"}}
	if who.Admin {
		links = append(links, Link{"/codex", "Codex"}, Link{"/setup", "Set-up"})
	}
	return links
}

type accountKey struct{}

// Account is whoever is signed in.
type Account struct {
	Name  string
	Admin bool
}

// WithAccount tells the layout who is signed in.
func WithAccount(ctx context.Context, who Account) context.Context {
	return context.WithValue(ctx, accountKey{}, who)
}

func account(ctx context.Context) Account {
	who, _ := ctx.Value(accountKey{}).(Account)
	return who
}

// Render sends a page, whole or not at all.
func Render(w http.ResponseWriter, r *http.Request, status int, page templ.Component) error {
	var html bytes.Buffer
	if err := page.Render(r.Context(), &html); err != nil {
		return fmt.Errorf("render page: %w", err)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // a client that has left needs no answer
	return nil
}
