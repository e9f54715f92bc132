package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/moltenhub-app/moltenhub"

// TestImportsRunOneWay holds the layout: a layer imports only those after it,
// no package imports its parent, and nothing of the testbed is in the product.
func TestImportsRunOneWay(t *testing.T) {
	layers := []string{"testbed", "", "app", "handlers", "runner", "sandbox"}
	depth := func(pkg string) int {
		top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/"), "/")
		at := slices.Index(layers, top)
		if at < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		return at
	}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-tags", "full", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		for _, imported := range fields[1:] {
			if !strings.HasPrefix(imported, module) {
				continue
			}
			checked++
			if pkg := fields[0]; depth(imported) < depth(pkg) {
				t.Errorf("%s imports %s, against the direction of the layers", pkg, imported)
			} else if strings.HasPrefix(pkg, imported+"/") {
				t.Errorf("%s imports its parent %s", pkg, imported)
			}
		}
	}
	if checked == 0 {
		t.Error("found no imports to check")
	}
}
