package setup_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// commit is a repository's files. A file's content stands in for its hash.
type commit map[string]string

func (c commit) Blobs(_ context.Context, _ string, keep func(string) bool) (map[string]string, error) {
	blobs := map[string]string{}
	for name, content := range c {
		if keep(name) {
			blobs[name] = "#" + content
		}
	}
	return blobs, nil
}

func (c commit) ReadFile(_ context.Context, _, name string) ([]byte, error) {
	return []byte(c[name]), nil
}

func named(names string) commit {
	c := commit{}
	for name := range strings.FieldsSeq(names) {
		c[name] = ""
	}
	return c
}

func plan(t *testing.T, c commit, s settings.Settings, scope ...string) setup.Plan {
	t.Helper()
	p, err := setup.Make(t.Context(), setup.Request{Repository: c, Settings: s, Scope: func() ([]string, error) { return scope, nil }})
	check.OK(t, err)
	return p
}

func labels(p setup.Plan) (all []string) {
	for _, step := range p.Steps {
		all = append(all, strings.TrimPrefix(step.Dir+": "+step.Label, ": "))
	}
	return all
}

func TestSteps(t *testing.T) {
	t.Parallel()
	const (
		monorepo = "go.mod api/go.mod api-v2/go.mod web/package.json web/yarn.lock"
		mod      = "go mod download"
		yarn     = "web: yarn install --frozen-lockfile"
	)
	limited := []settings.Command{{Run: "always"}, {Run: "api", Paths: []string{"api"}}, {Run: "web", Paths: []string{"web/**/*.ts"}}}
	for _, c := range []struct {
		name, files string
		settings    settings.Settings
		scope, want []string
	}{
		{name: "no lock file", files: "README.md package.json pyproject.toml Cargo.toml lost/yarn.lock"},
		{name: "others' code", files: "vendor/a/go.mod a/testdata/go.mod test/__fixtures__/b/go.mod Third_Party/go.mod node_modules/c/go.mod .github/go.mod"},
		{name: "vendored Go", files: "go.mod vendor/modules.txt", want: []string{"go list -m"}},
		{name: "a stale lock file", files: "package.json package-lock.json pnpm-lock.yaml", want: []string{"pnpm install --frozen-lockfile"}},
		{name: "newer Yarn", files: "package.json yarn.lock .yarnrc.yml", want: []string{"yarn install --immutable"}},
		{name: "two languages", files: "Cargo.toml Cargo.lock pyproject.toml uv.lock requirements.txt", want: []string{"uv sync --frozen", "cargo fetch --locked"}},
		{
			name: "nested", files: "a/b/pyproject.toml a/b/poetry.lock z/requirements.txt z/requirements-dev.txt",
			want: []string{"z: pip install -r requirements.txt -r requirements-dev.txt", "a/b: poetry install --no-interaction"},
		},
		{name: "turned off", files: "go.mod", settings: settings.Settings{Setup: []settings.Command{}}},
		{name: "no change yet", files: monorepo, want: []string{mod, "api: " + mod, "api-v2: " + mod, yarn}},
		{name: "a change", files: monorepo, scope: []string{"api-v2/main.go"}, want: []string{mod, "api-v2: " + mod}},
		{
			name: "a change that is verified elsewhere", files: monorepo, scope: []string{"schema.json"}, want: []string{mod, yarn},
			settings: settings.Settings{Verify: []settings.Command{{Dir: "web", Paths: []string{"*.json"}}, {Dir: "api", Paths: []string{"api"}}}},
		},
		{
			name: "a change that is verified anywhere", files: "a/go.mod b/go.mod", scope: []string{"a/a.go"}, want: []string{"a: " + mod, "b: " + mod},
			settings: settings.Settings{Verify: []settings.Command{{Run: "make test"}}},
		},
		{name: "own commands", files: monorepo, settings: settings.Settings{Setup: limited}, want: []string{"always", "api", "web"}},
		{name: "own commands, by path", settings: settings.Settings{Setup: limited}, scope: []string{"web/src/a.ts"}, want: []string{"always", "web"}},
	} {
		if diff := cmp.Diff(c.want, labels(plan(t, named(c.files), c.settings, c.scope...))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestNpmScriptsRunOnlyIfThereAreAny(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ entry, scripts, want string }{
		{`{}`, `{"test": "x"}`, "npm ci"},
		{`{"hasInstallScript": true}`, `{}`, "npm ci|npm rebuild"},
		{`{"link": true}`, `{}`, "npm ci|npm rebuild"},
		{`{}`, `{"postinstall": "x", "prepare": "x"}`, "npm ci|npm rebuild && npm run prepare"},
		{`{"resolved": "git+https://example.com/a"}`, `{"prepare": "x"}`, "npm ci"},
	} {
		files := commit{"package.json": "\uFEFF" + `{"scripts": ` + c.scripts + "}\r\n", "package-lock.json": `{"packages": {"node_modules/a": ` + c.entry + "}}"}
		if got := strings.Join(labels(plan(t, files, settings.Settings{})), "|"); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.entry, c.scripts, got, c.want)
		}
	}
}

func TestGeneratedFilesAreExcludedUnlessTheRepositoryCommitsThem(t *testing.T) {
	t.Parallel()
	for files, want := range map[string]string{
		"go.mod": "",
		"package.json yarn.lock requirements.txt cli/Cargo.toml cli/Cargo.lock": ".venv/ /cli/target/ __pycache__/ node_modules/",
		"package.json yarn.lock node_modules/a/package.json":                    "",
	} {
		if got := strings.Join(plan(t, named(files), settings.Settings{}).Generated, " "); got != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}

func TestStampFollowsWhatIsDownloaded(t *testing.T) {
	t.Parallel()
	stamp := func(more commit, env map[string]string) string {
		files := named("go.mod go.sum main.go")
		maps.Copy(files, more)
		return plan(t, files, settings.Settings{Env: env}).Stamps()[0]
	}
	base := stamp(nil, nil)
	if stamp(commit{"main.go": "edited"}, nil) != base {
		t.Error("an edit of the source changed the stamp")
	}
	if stamp(commit{"go.sum": "edited"}, nil) == base || stamp(nil, map[string]string{"GOPROXY": "off"}) == base {
		t.Error("a new lock file or variable left the stamp as it was")
	}
}

type unrecorded struct{}

func (unrecorded) Add(store.EventKind, string, int) {}

func TestFaults(t *testing.T) {
	t.Parallel()
	many := commit{}
	for n := range 23 {
		many[fmt.Sprintf("p%d/go.mod", n)] = ""
	}
	node := func(file, content string) commit {
		return commit{"web/package.json": "", "web/yarn.lock": "", file: content}
	}
	for _, c := range []struct {
		files   commit
		version string
		exit    int
		want    []string
	}{
		{files: node(".nvmrc", "20"), version: "v20.1.0"},
		{files: node(".nvmrc", "lts/*"), version: "v20.1.0"},
		{files: node(".nvmrc", "\uFEFFv2\r\n"), version: "v20.1.0", want: []string{"`.nvmrc` asks for Node.js 2, and the host has 20.1.0."}},
		{files: node(".tool-versions", "python 3\r\nnodejs 22.1.0\r\n"), version: "v20.1.0", want: []string{"`.tool-versions` asks for Node.js 22.1.0, and the host has 20.1.0."}},
		{files: node("web/package.json", `{"engines": {"node": ">=9"}}`), version: "v20.1.0"},
		{files: commit{"go.mod": "module a\ngo 1.100\n"}, version: "go1.26.1", exit: 1, want: []string{
			"Set-up failed: `go mod download` exited with code 1.", "`go.mod` asks for Go 1.100 or later, and the host has 1.26.1.",
		}},
		{files: commit{"Cargo.toml": "", "Cargo.lock": "", "rust-toolchain.toml": "[toolchain]\nchannel = \"1.80\"\n"}, exit: 127, want: []string{
			"Set-up failed: `cargo fetch --locked` needs a program that the host lacks.", "`rust-toolchain.toml` asks for Rust 1.80, and the host lacks it.",
		}},
		{files: many, want: []string{"Only the first 20 of 23 projects were set up. List the ones that matter under `setup`."}},
	} {
		outcome, err := plan(t, c.files, settings.Settings{}).Run(t.Context(), func(_ context.Context, step setup.Step, out io.Writer) (int, error) {
			if step.Label != "" {
				return c.exit, nil
			}
			_, err := io.WriteString(out, c.version)
			return 0, err
		}, unrecorded{}, nil)
		var got []string
		for _, fault := range outcome.Faults {
			got = append(got, fault.Cause)
		}
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%v: %v (-want +got):\n%s", c.files, err, diff)
		}
	}
}

func TestNoteKeepsTheEndOfALogInsideItsFence(t *testing.T) {
	t.Parallel()
	var tail setup.Tail
	for range 10_000 {
		fmt.Fprint(&tail, "\x1b[31mnoise é\x1b[0m\r\n")
	}
	fmt.Fprint(&tail, "```\r@everyone\x00")
	note := setup.Fault{Cause: "It failed.", Log: tail.String()}.Note()
	if want := "\n  noise é\n  ```\n  @everyone\n  ````"; !strings.HasSuffix(note, want) || len(note) > 2<<10 {
		t.Errorf("got %d bytes, want at most 2 KiB ending in %q:\n%s", len(note), want, note)
	}
}
