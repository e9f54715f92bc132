package vault_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/vault"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestSecretOpensOnlyAsItWasSealed(t *testing.T) {
	t.Parallel()
	one, err1 := vault.New("the first key of the two", "")
	other, err2 := vault.New("the second key of the two", "")
	check.OK(t, errors.Join(err1, err2))
	sealed := one.Seal("login", []byte("a refresh token"))
	if got, err := one.Open("login", sealed); err != nil || string(got) != "a refresh token" || bytes.Contains(sealed, got) {
		t.Errorf("got %q, %v from %q", got, err, sealed)
	}
	for name, open := range map[string]func() ([]byte, error){
		"another key":     func() ([]byte, error) { return other.Open("login", sealed) },
		"another purpose": func() ([]byte, error) { return one.Open("hub", sealed) },
		"cut short":       func() ([]byte, error) { return one.Open("login", sealed[:3]) },
	} {
		if _, err := open(); !errors.Is(err, vault.ErrWrongKey) {
			t.Errorf("%s: got %v, want ErrWrongKey", name, err)
		}
	}
}

func TestFirstStartsAgreeOnAPrivateKey(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	vaults, err := iter.MapErr(make([]int, 8), func(*int) (*vault.Vault, error) { return vault.New("", dir) })
	check.OK(t, err)
	for _, v := range vaults {
		if _, err := v.Open("login", vaults[0].Seal("login", nil)); err != nil {
			t.Error(err)
		}
	}
	if info, err := os.Stat(filepath.Join(dir, vault.KeyFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want a file of mode 0600", info, err)
	}
}

func TestShortKeyIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := vault.New("hunter2", t.TempDir()); err == nil || !strings.Contains(err.Error(), vault.KeyVariable) {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}
