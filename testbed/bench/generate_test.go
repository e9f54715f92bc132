package bench_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// shape describes a generated repository.
type shape struct {
	name           string
	files, commits int
	lines          int // of a typical file
	binaries       int // incompressible files of 8 MiB
}

var (
	small = shape{name: "200 files", files: 200, commits: 50, lines: 100}
	large = shape{name: "20,000 files, 5,000 commits", files: 20_000, commits: 5_000, lines: 100}

	// Nothing has been tuned on these.
	deep     = shape{name: "deep history", files: 2_000, commits: 60_000, lines: 30}
	crumbs   = shape{name: "many small files", files: 80_000, commits: 200, lines: 2}
	binaries = shape{name: "large binaries", files: 500, commits: 200, lines: 100, binaries: 24}
)

func (shape) path(n int) string {
	return fmt.Sprintf("src/p%02d/q%02d/file%d.txt", n/400%50, n/20%20, n)
}

// generate returns a bare repository of the shape, the same for the same seed.
func generate(b *testing.B, s shape) string {
	b.Helper()
	dir := b.TempDir()
	git(b, dir, "init", "--quiet", "--bare", "--initial-branch=main")
	importer := gitCommand(b, dir, "fast-import", "--quiet")
	pipe, err := importer.StdinPipe()
	if err == nil {
		err = importer.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	var (
		out    = bufio.NewWriter(pipe)
		random = rand.New(rand.NewPCG(*seed, uint64(s.files)))
		words  = make([]string, 4000)
	)
	for i := range words {
		words[i] = strings.ToLower(fmt.Sprintf("%X", random.Uint32N(1<<(8+random.UintN(20)))))
	}
	put := func(path string, content []byte) {
		fmt.Fprintf(out, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	text := func() (content []byte) {
		for range 1 + random.IntN(2*s.lines) {
			for range 8 {
				content = append(append(content, words[random.IntN(1+random.IntN(len(words)))]...), ' ')
			}
			content = append(content, '\n')
		}
		return content
	}
	for commit := range s.commits {
		fmt.Fprintf(out, "commit refs/heads/main\ncommitter maintainer <maintainer@example.com> %d +0000\ndata 7\nChange\n", 1_600_000_000+commit*60)
		if commit > 0 {
			put(s.path(random.IntN(s.files)), text())
			continue
		}
		for n := range s.files {
			put(s.path(n), text())
		}
		for n := range s.binaries {
			noise := make([]byte, 8<<20)
			for i := range noise {
				noise[i] = byte(random.Uint32())
			}
			put(fmt.Sprintf("assets/%d.bin", n), noise)
		}
	}
	if err := errors.Join(out.Flush(), pipe.Close(), importer.Wait()); err != nil {
		b.Fatal(err)
	}
	// A host keeps its repositories packed, with bitmaps, which makes clones quick.
	git(b, dir, "repack", "-adbq")
	return dir
}

func gitCommand(b *testing.B, dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(b.Context(), "git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com", "-c", "gc.auto=0"}, args...)...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	return command
}

func git(b *testing.B, dir string, args ...string) {
	b.Helper()
	if out, err := gitCommand(b, dir, args...).CombinedOutput(); err != nil {
		b.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
}
