package taskfile_test

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/taskfile"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"repo":"git@github.com:acme/widgets.git","prompt":"fix","targetSubdir":"a/./b","baseBranch":"main","labels":["x"],"reviewers":["@a"]}`))
	f.Add([]byte("\ufeff{ // a comment\r\n\"repos\":[\"a\",\"b\",],\"libraryTaskName\":\"x\",\"review\":{\"prNumber\":1}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := taskfile.Parse(data)
		if err == nil && (len(file.Repos) > taskfile.MaxRepos || file.TargetSubdir != "" && !filepath.IsLocal(file.TargetSubdir)) {
			t.Errorf("%q is accepted as %+v", data, file)
		}
		if strict, strictErr := taskfile.ParseStrict(data); strictErr == nil && (err != nil || !cmp.Equal(file, strict)) {
			t.Errorf("%q is %+v in a request, but %+v, %v in a file", data, strict, file, err)
		}
	})
}
