// Package vault seals the secrets that the server keeps in its database, so
// that a copy of the database alone gives none of them away.
//
// A sealed value is bound to a purpose, such as "login/codex", and opens only
// under the same one: moving it to another row does not make it another secret.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// KeyVariable holds the key. Every node that shares a database needs the same one.
	KeyVariable = "MOLTENHUB_SECRET_KEY"
	// KeyFile holds the key, in the data directory, when the variable is not set.
	KeyFile = "secret-key"

	minKey = 16
)

// ErrWrongKey means that a value was sealed with another key or purpose, or has been changed.
var ErrWrongKey = errors.New("the secret was stored with another key; check " + KeyVariable)

// Vault seals and opens secrets. It is safe for concurrent use.
type Vault struct{ aead cipher.AEAD }

// New returns the vault for key or, if that is empty, for the key in dataDir,
// which it makes on first use.
func New(key, dataDir string) (*Vault, error) {
	source := KeyVariable
	if key == "" {
		source = filepath.Join(dataDir, KeyFile)
		var err error
		if key, err = storedKey(source); err != nil {
			return nil, fmt.Errorf("keep the secret key: %w", err)
		}
	}
	if key = strings.TrimSpace(key); len(key) < minKey {
		return nil, fmt.Errorf("%s must hold at least %d characters; `openssl rand -hex 32` makes a good key", source, minKey)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "moltenhub vault", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Vault{aead}, err
}

// Seal encrypts secret for one purpose.
func (v *Vault) Seal(purpose string, secret []byte) []byte {
	return v.aead.Seal(nil, nil, secret, []byte(purpose))
}

// Open returns what Seal was given, or [ErrWrongKey].
func (v *Vault) Open(purpose string, sealed []byte) ([]byte, error) {
	secret, err := v.aead.Open(nil, nil, sealed, []byte(purpose))
	if err != nil {
		return nil, ErrWrongKey
	}
	return secret, nil
}

func storedKey(file string) (string, error) {
	key, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(file); err == nil {
			key, err = os.ReadFile(file)
		}
	}
	return string(key), err
}

// createKey links a finished file into place, so that processes which start
// together all read the same whole key.
func createKey(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), KeyFile+"-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), file); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
