package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moltenhub-app/moltenhub/runner/setup"
)

// In a workspace's own directory, which no jail sees.
const (
	fittingsFile = ".moltenhub-setup.json"
	cacheWrites  = ".moltenhub-cache"
)

// fittings are what set-up has decided about a site's jails.
type fittings struct {
	Cached bool     // the jails have a cache
	Layers []string // of the shared caches, under the site's own writes
	Hosts  []string // that the packages policy allows
	Venvs  []string
	Env    []string

	// These vary between the jails of a site, and are not kept.
	focus   int      // the target whose variables and services apply
	down    []string // services that are left out
	trusted bool     // the jail is for set-up, and holds only trusted commits
	draft   string   // where cache writes go if they are to be shared
}

type fittingsRecord struct {
	Fittings *fittings
	Faults   *[]setup.Fault
}

// keep writes down the outcome of set-up, for later steps and processes.
func (s *Site) keep() error {
	data, err := json.Marshal(fittingsRecord{&s.fittings, &s.Faults})
	if err == nil {
		err = os.WriteFile(filepath.Join(s.Dir(), fittingsFile), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("record the set-up: %w", err)
	}
	return nil
}

// load reads what keep wrote. A site that needed no set-up has no record.
func (s *Site) load() error {
	data, err := os.ReadFile(filepath.Join(s.Dir(), fittingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, &fittingsRecord{&s.fittings, &s.Faults})
}
