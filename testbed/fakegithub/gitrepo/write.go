package gitrepo

import (
	"fmt"
	"strings"
	"time"
)

// Draft is a commit to be written. It starts from Tree if that is set, and
// otherwise from the tree of its first parent.
type Draft struct {
	Parents     []string
	Tree        string
	Files       map[string]string // those that start with "#!" are executable
	Delete      []string
	Message     string
	Name, Email string
}

// Write stores the commit and points ref at it, wherever ref was before.
func (r Repo) Write(ref string, d Draft) (sha string, err error) {
	var in strings.Builder
	data := func(text string) { fmt.Fprintf(&in, "data %d\n%s\n", len(text), text) }
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace

	fmt.Fprintf(&in, "commit %s\nmark :1\ncommitter %s <%s> %d +0000\n", ref, d.Name, d.Email, time.Now().Unix())
	data(d.Message)
	keyword := "from"
	for _, parent := range d.Parents {
		fmt.Fprintln(&in, keyword, parent)
		keyword = "merge"
	}
	if d.Tree != "" {
		fmt.Fprintf(&in, "M 040000 %s \"\"\n", d.Tree)
	}
	for _, path := range d.Delete {
		fmt.Fprintf(&in, "D \"%s\"\n", quote(path))
	}
	for path, content := range d.Files {
		if commit, ok := strings.CutPrefix(content, "Subproject commit "); ok {
			fmt.Fprintf(&in, "M 160000 %s \"%s\"\n", commit, quote(path))
			continue
		}
		mode := "644"
		if strings.HasPrefix(content, "#!") {
			mode = "755"
		}
		fmt.Fprintf(&in, "M %s inline \"%s\"\n", mode, quote(path))
		data(content)
	}
	in.WriteString("\nget-mark :1\n")
	out, err := r.git(in.String(), "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--force")
	return strings.TrimSpace(out), err
}
