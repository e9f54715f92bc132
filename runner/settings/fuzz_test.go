package settings_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

func FuzzResolve(f *testing.F) {
	f.Add([]byte("setup: [make, {run: x, dir: a, timeout: 1m}]\r\nenv: {A: 1}\r\nnetwork: {agent: [example.com, '*.example.org:8080']}\r\n"))
	f.Add([]byte("\ufeffchecks: &a {repairs: 2, grace: 5s, ignore: [x]}\nreview:\n  level: HIGH\n  <<: {auto_merge: false}\nservices:\n  - name: db\n    run: |\n      x\nverify: *a\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := settings.Resolve(settings.Default(), settings.DefaultCeilings(), settings.File{Name: settings.Path, Data: data})
		if err != nil && !failure.Is(err, failure.User) {
			t.Errorf("%q is not blamed on the file: %v", data, err)
		}
		if err == nil && (got.Checks.Repairs < 0 || got.Checks.Grace < 0) {
			t.Errorf("%q is accepted as %+v", data, got.Checks)
		}
	})
}
