package review

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

type blob struct{ mode, text string }

type tree map[string]blob

type repository struct {
	t   *testing.T
	dir string
}

func (r repository) git(input string, args ...string) string {
	command := exec.CommandContext(r.t.Context(), "git", args...)
	command.Dir, command.Stdin = r.dir, strings.NewReader(input)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.Output()
	if err != nil {
		r.t.Fatalf("git %v: %v", args, err)
	}
	return string(output)
}

// store makes the branches base and head.
func (r repository) store(base, head tree) {
	var stream strings.Builder
	for branch, files := range map[string]tree{"base": base, "head": head} {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter maintainer <> 0 +0000\ndata 0\n", branch)
		for path, file := range files {
			var quoted strings.Builder
			for _, c := range []byte(path) {
				fmt.Fprintf(&quoted, `\%03o`, c)
			}
			fmt.Fprintf(&stream, "M %s inline \"%s\"\ndata %d\n%s\n", file.mode, &quoted, len(file.text), file.text)
		}
	}
	r.git(stream.String(), "fast-import", "--quiet", "--force")
}

// shownLines is the oracle: by path and line, the hunk in which GitHub shows
// that line. It takes the names from git's NUL-separated listing and counts the
// lines of each hunk, where ParseDiff reads both from headers.
func shownLines(listing, diff string) map[string]map[int]int {
	var paths []string
	for fields := strings.Split(listing, "\x00"); len(fields) > 1; fields = fields[2:] {
		status := fields[0][0]
		if status == 'R' {
			fields = fields[1:]
		}
		if paths = append(paths, fields[1]); status == 'T' {
			paths = append(paths, fields[1]) // shown as a deletion and an addition
		}
	}
	shown := map[string]map[int]int{}
	file, hunk, number := -1, 0, 0
	for i, line := range strings.Split(diff, "\n") {
		switch {
		case strings.HasPrefix(line, "diff "):
			file, hunk = file+1, 0
			shown[paths[file]] = map[int]int{}
		case strings.HasPrefix(line, "@@"):
			start, _, _ := strings.Cut(strings.Fields(line)[2], ",")
			hunk, number = i, check.Sure(strconv.Atoi(start))
		case hunk != 0 && (strings.HasPrefix(line, " ") || strings.HasPrefix(line, "+")):
			shown[paths[file]][number] = hunk
			number++
		}
	}
	return shown
}

const longestFile = 30

func changes(t *rapid.T) (base, head tree) {
	names := rapid.Permutation([]string{
		"a.go", "b/a.go", "a/b/c", "with space.txt", "é x.txt", "日本語", "tab\there", "new\nline", `quo"te`, `back\slash`,
		"-dash", "trailing ", " leading", "x b/x", "dev/null", "@@ -1 +1 @@", "a and b differ", "two  spaces", "cr\r",
	}).Draw(t, "names")
	oddLine := rapid.SampledFrom([]string{"", "new", "crlf\r", "diff --git a/x b/x", "-- a/x", "++ b/x", "@@ -1 +1 @@", `\ No newline at end of file`, "\xff"})
	finish := func(lines []string) blob {
		return blob{
			mode: rapid.SampledFrom([]string{"100644", "100644", "100644", "100644", "100755", "120000"}).Draw(t, "mode"),
			text: strings.Join(lines, "\n") + rapid.SampledFrom([]string{"\n", "\n", "\n", "", "", "\x00"}).Draw(t, "ending"),
		}
	}
	base, head = tree{}, tree{}
	for i := range len(names) / 2 {
		name, lines := names[i], make([]string, longestFile-rapid.IntRange(0, longestFile).Draw(t, "shorter"))
		for n := range lines {
			lines[n] = fmt.Sprintf("file %d, line %d", i, n)
		}
		fate := rapid.SampledFrom([]string{"edit", "rename", "add", "delete"}).Draw(t, "fate")
		if fate != "add" {
			base[name] = finish(lines)
		}
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			from := rapid.IntRange(0, len(lines)).Draw(t, "from")
			to := min(len(lines), from+rapid.IntRange(0, 2).Draw(t, "removed"))
			lines = slices.Replace(lines, from, to, rapid.SliceOfN(oddLine, 0, 2).Draw(t, "inserted")...)
		}
		if fate == "rename" {
			name = names[len(names)-1-i]
		}
		if fate != "delete" {
			head[name] = finish(lines)
		}
	}
	return base, head
}

func TestAnchorsAreThoseThatGitHubAccepts(t *testing.T) {
	t.Parallel()
	repo := repository{t, t.TempDir()}
	repo.git("", "init", "--quiet", "--bare")
	var accepted, refused int
	for seed := range 60 {
		pair := rapid.Custom(func(t *rapid.T) [2]tree { base, head := changes(t); return [2]tree{base, head} }).Example(seed)
		repo.store(pair[0], pair[1])
		text := repo.git("", "-c", fmt.Sprint("core.quotePath=", seed%2 == 0), "diff", "-M", "base", "head")
		shown := shownLines(repo.git("", "diff", "-M", "--name-status", "-z", "base", "head"), text)
		diff, err := ParseDiff(strings.NewReader(text))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		maps.Copy(pair[0], pair[1])
		for path := range pair[0] {
			for start := range longestFile + 8 {
				for line := range longestFile + 8 {
					want := Anchor{path, start, line}
					if start == line {
						want.StartLine = 0
					}
					hunk := shown[path][line]
					valid := hunk != 0 && (start == 0 || start <= line && shown[path][start] == hunk)
					got, ok := diff.Anchor(Finding{Path: path, StartLine: start, Line: line})
					if ok != valid || ok && got != want {
						t.Fatalf("seed %d: %q, lines %d to %d: got %+v, %v; want %v", seed, path, start, line, got, ok, valid)
					}
					if ok {
						accepted++
					} else {
						refused++
					}
				}
			}
		}
	}
	if accepted < 1000 || refused < 1000 {
		t.Errorf("the cases are one-sided: %d accepted, %d refused", accepted, refused)
	}
}
