package workspace

import (
	"os"
	"testing"
	"time"
)

func TestOnlyIdleMirrorsAreSwept(t *testing.T) {
	t.Parallel()
	m, err := New(Options{DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	use := func(key string, during func(dir string) error) {
		mirror := m.Mirror(Remote{Key: key})
		if err := mirror.shared(t.Context(), func() error { return during(mirror.dir) }); err != nil {
			t.Fatal(err)
		}
	}
	age := func(dir string) error { return os.Chtimes(dir, time.Time{}, time.Now().Add(-mirrorLife-time.Hour)) }
	for _, key := range []string{"idle", "used again", "busy"} {
		use(key, age)
	}
	use("used again", func(string) error { return nil })
	use("busy", func(string) error { return m.SweepMirrors(t.Context(), time.Now()) })
	if m.HasMirror("idle") || !m.HasMirror("used again") {
		t.Errorf("kept the idle mirror: %v, the one used again: %v", m.HasMirror("idle"), m.HasMirror("used again"))
	}
	use("busy", func(string) error { return m.SweepMirrors(t.Context(), time.Now().AddDate(1, 0, 0)) })
	if !m.HasMirror("busy") {
		t.Error("a mirror was swept while in use")
	}
}
