// Package manual_test holds the README and the docs to the code: their links
// lead somewhere, the settings that they name exist, and the product's own
// parsers accept their examples.
package manual_test

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// page is what a Markdown file holds.
type page struct {
	anchors, links, spans []string
	examples              []example
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// pages returns the manual, by each page's path from the top of the checkout.
func pages(t *testing.T) map[string]page {
	t.Helper()
	docs, err := filepath.Glob(filepath.Join(tools.Root(), "docs", "*.md"))
	if err != nil || len(docs) == 0 {
		t.Fatalf("found no docs: %v", err)
	}
	all := map[string]page{"README.md": read(t, "README.md"), "CONTRIBUTING.md": read(t, "CONTRIBUTING.md")}
	for _, file := range docs {
		name := filepath.Join("docs", filepath.Base(file))
		all[name] = read(t, name)
	}
	return all
}

func read(t *testing.T, name string) (p page) {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(tools.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading: // as GitHub names it
			title := notInAnchor.ReplaceAll(bytes.ToLower(node.Lines().Value(source)), nil)
			p.anchors = append(p.anchors, strings.ReplaceAll(string(title), " ", "-"))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, string(node.FirstChild().(*ast.Text).Value(source)))
		case *ast.FencedCodeBlock:
			p.examples = append(p.examples, example{string(node.Language(source)), node.Lines().Value(source)})
		}
		return ast.WalkContinue, nil
	})
	return p
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	all := pages(t)
	for name, p := range all {
		for _, link := range p.links {
			to, err := url.Parse(link)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if to.IsAbs() {
				continue
			}
			target := name
			if to.Path != "" {
				target = filepath.Join(filepath.Dir(name), to.Path)
			}
			if _, err := os.Stat(filepath.Join(tools.Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if to.Fragment != "" && !slices.Contains(all[target].anchors, to.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", name, link)
			}
		}
		if name != "README.md" && !slices.Contains(all["README.md"].links, name) {
			t.Errorf("the README does not link to %s", name)
		}
	}
}

func TestNamedSettingsExist(t *testing.T) {
	t.Parallel()
	known := map[string]bool{}
	addKeys(known, "", reflect.TypeFor[config.Config]())
	addKeys(known, "", reflect.TypeFor[settings.Settings]())
	dotted := regexp.MustCompile(`^(([a-z_]+)(?:\.[a-z0-9_]+)+)(?:$|: )`)
	for name, p := range pages(t) {
		if name == "docs/moving-from-agent_00.md" { // which names another program's settings
			continue
		}
		for _, span := range p.spans {
			match := dotted.FindStringSubmatch(span)
			if match == nil || slices.Contains([]string{"github.com", "setup.py", "setup.cfg"}, span) {
				continue
			}
			if key, section := match[1], match[2]; known[section] && !known[key] {
				t.Errorf("%s names %s, which is no setting", name, key)
			}
		}
	}
}

func addKeys(known map[string]bool, prefix string, section reflect.Type) {
	if section.Kind() != reflect.Struct {
		return
	}
	for field := range section.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			known[prefix+key] = true
			addKeys(known, prefix+key+".", field.Type)
		}
	}
}
