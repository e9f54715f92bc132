package setup

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

const probeTime = time.Minute

// need is a toolchain version that a repository asks for.
type need struct {
	language language
	version  string // numbers and dots
	orLater  bool
	file     string // that asks
	dir      string // of the project
}

// pin is a way to ask for a version. The pattern's group is the version.
type pin struct {
	file, pattern string
	orLater       bool
}

const number = `(\d+(?:\.\d+)*)`

// pins returns the ways of a language, the most binding first, and the command
// that prints its version.
func (l language) pins() (pins []pin, probe string) {
	const alone = `\A\s*v?` + number + `\s*\z`
	asdf := func(tool string) pin { return pin{".tool-versions", `(?m)^` + tool + `\s+` + number + `\s*$`, false} }
	switch l {
	case golang:
		return []pin{{"go.mod", `(?m)^go\s+` + number, true}}, "go env GOVERSION 2>/dev/null || GOTOOLCHAIN=local go env GOVERSION"
	case node:
		return []pin{
			{".nvmrc", alone, false}, {".node-version", alone, false}, asdf("node(?:js)?"),
			{"package.json", `"engines"\s*:\s*\{[^}]*"node"\s*:\s*">=\s*` + number + `"`, true},
		}, "node --version"
	case python:
		return []pin{
			{".python-version", alone, false}, asdf("python"),
			{"pyproject.toml", `(?m)^requires-python\s*=\s*["']>=\s*` + number, true},
		}, "python3 --version"
	default:
		return []pin{
			{"rust-toolchain.toml", `(?m)^channel\s*=\s*["']` + number + `["']`, false}, {"rust-toolchain", alone, false}, asdf("rust"),
			{"Cargo.toml", `(?m)^rust-version\s*=\s*["']` + number, true},
		}, "rustc --version"
	}
}

// needs returns the version that is asked for nearest to the project, if any.
func (p project) needs() []need {
	pins, _ := p.manager.language.pins()
	for dir := p.dir; ; dir = parent(dir) {
		for _, pin := range pins {
			file := path.Join(dir, pin.file)
			if match := regexp.MustCompile(pin.pattern).FindSubmatch(p.src.file(file)); match != nil {
				return []need{{p.manager.language, string(match[1]), pin.orLater, file, p.dir}}
			}
		}
		if dir == "" {
			return nil
		}
	}
}

// check asks the toolchain for its version where the project is, so that a
// version manager has its say. It returns a fault's cause, or "".
func (n need) check(ctx context.Context, shell Shell) (string, error) {
	_, probe := n.language.pins()
	var out Tail
	code, err := shell(ctx, Step{Command: settings.Command{Run: "{ " + probe + "; } 2>/dev/null", Dir: n.dir, Timeout: probeTime}}, &out)
	if err != nil {
		return "", err
	}
	have := regexp.MustCompile(`\d{1,4}(?:\.\d{1,4}){1,3}`).FindString(out.String())
	if code == 0 && n.metBy(have) {
		return "", nil
	}
	want, found := markdown.Cut(n.version, 20), "the host has "+have
	if n.orLater {
		want += " or later"
	}
	if code != 0 || have == "" {
		found = "the host lacks it"
	}
	return fmt.Sprintf("%s asks for %s %s, and %s.", quoted(n.file), n.language, want, found), nil
}

func (n need) metBy(version string) bool {
	want, have := numbers(n.version), numbers(version)
	order := slices.Compare(have[:min(len(have), len(want))], want)
	return order == 0 || order > 0 && n.orLater
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part) // the patterns admit only digits
		parts = append(parts, n)
	}
	return parts
}
