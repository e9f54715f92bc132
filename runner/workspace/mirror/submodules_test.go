package mirror

import (
	"path"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func FuzzGitmodules(f *testing.F) {
	f.Add([]byte("\ufeff[submodule \"a.b\"]\r\n\tpath = ./lib/\r\n\tURL = \"../lib.git\" # c\r\n[include]\npath = x\n"))
	f.Add([]byte("[submodule \"a\"]\npath\nurl = a\\\nb\\n"))
	mirror := open(f, f.TempDir()).Of(Remote{Key: "any"})
	check.OK(f, mirror.create())
	f.Fuzz(func(t *testing.T, file []byte) {
		urls, err := mirror.parseSubmodules(t.Context(), file)
		if err != nil {
			t.Errorf("%q fails the checkout: %v", file, err)
		}
		for dir := range urls {
			if dir != path.Clean(dir) {
				t.Errorf("%q gives the path %q, which no tree has", file, dir)
			}
		}
	})
}

func TestGitmodulesIsOnlyEverText(t *testing.T) {
	t.Parallel()
	const commit = "1111111111111111111111111111111111111111"
	for name, c := range map[string]struct{ file, url string }{
		"with a mark and CRLF": {`\357\273\277[Submodule "x.y"]\r\n\tPath = lib/\r\n\tURL = ../lib\r\n`, "../lib"},
		"with an include":      {`[submodule "x"]\npath = lib\n[include]\npath = '"$PWD"'/more\n`, ""},
		"malformed":            {`[submodule`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, `printf '`+c.file+`' > .gitmodules; printf '[submodule "x"]\nurl = ../secret\n' > more; mkdir lib
				git update-index --add --cacheinfo 160000,`+commit+`,lib`)
			check.Equal(t, check.Must(f.mirror.Gitlinks(f.ctx, f.Head))(t), []Gitlink{{"lib", commit, c.url}})
		})
	}
}
