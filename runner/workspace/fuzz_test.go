package workspace

import (
	"path"
	"testing"
)

func FuzzGitmodules(f *testing.F) {
	f.Add([]byte("\ufeff[submodule \"a.b\"]\r\n\tpath = ./lib/\r\n\tURL = \"../lib.git\" # c\r\n[include]\npath = x\n"))
	f.Add([]byte("[submodule \"a\"]\npath\nurl = a\\\nb\\n"))
	manager := must(New(Options{DataDir: f.TempDir()}))(f)
	f.Cleanup(manager.Close)
	mirror := manager.Mirror(Remote{Key: "any"})
	ok(f, mirror.create())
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
