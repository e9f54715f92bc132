package mirror

import (
	"os"
	"testing"
	"time"
)

func TestOnlyIdleMirrorsAreSwept(t *testing.T) {
	t.Parallel()
	m := open(t, t.TempDir())
	use := func(key string, during func(dir string) error) {
		mirror := m.Of(Remote{Key: key})
		if err := mirror.shared(t.Context(), func() error { return during(mirror.dir) }); err != nil {
			t.Fatal(err)
		}
	}
	age := func(dir string) error { return os.Chtimes(dir, time.Time{}, time.Now().Add(-life-time.Hour)) }
	for _, key := range []string{"idle", "used again", "busy"} {
		use(key, age)
	}
	use("used again", func(string) error { return nil })
	use("busy", func(string) error { return m.Sweep(t.Context(), time.Now()) })
	if m.Has("idle") || !m.Has("used again") {
		t.Errorf("kept the idle mirror: %v, the one used again: %v", m.Has("idle"), m.Has("used again"))
	}
	use("busy", func(string) error { return m.Sweep(t.Context(), time.Now().AddDate(1, 0, 0)) })
	if !m.Has("busy") {
		t.Error("a mirror was swept while in use")
	}
}
