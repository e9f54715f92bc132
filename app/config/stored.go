package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/github/webflow"
)

// StoredFile is the file of the data directory that holds [Stored] for a
// lone server. Nodes keep it sealed in their database.
const StoredFile = "credentials.json"

// Stored is what the set-up page was given. The settings file and the
// environment win over it.
type Stored struct {
	App       webflow.Credentials `json:"app,omitzero"`
	WebURL    string              `json:"web_url,omitempty"`
	PublicURL string              `json:"public_url,omitempty"`
	// Keys are the model keys, by the variable that each stands in for.
	Keys map[string]string `json:"keys,omitempty"`
	// Registrations are keyed by the state that GitHub sends back, which keeps
	// a link from planting someone else's App.
	Registrations map[string]Registration `json:"registrations,omitempty"`
	// AdminToken is that of nodes. A lone server's has a file of its own.
	AdminToken string `json:"admin_token,omitempty"`
}

// Registration is an App's creation that has left for GitHub and not come back.
type Registration struct {
	WebURL    string    `json:"web_url"`
	PublicURL string    `json:"public_url"`
	Expires   time.Time `json:"expires"`
}

// apply calls change, for which the maps are never nil.
func (s *Stored) apply(change func(*Stored)) {
	if s.Keys == nil {
		s.Keys = map[string]string{}
	}
	if s.Registrations == nil {
		s.Registrations = map[string]Registration{}
	}
	change(s)
}

// ReadStoredFile returns the stored values of a lone server.
func ReadStoredFile(dataDir string) (stored Stored, err error) {
	file := filepath.Join(dataDir, StoredFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return stored, fmt.Errorf("read %s: %w", file, err)
	}
	return stored, nil
}

// Store changes the stored values of a lone server. The file is replaced whole,
// and only its owner can read it.
func Store(dataDir string, change func(*Stored)) error {
	stored, err := ReadStoredFile(dataDir)
	if err != nil {
		return err
	}
	stored.apply(change)
	draft, err := os.CreateTemp(dataDir, StoredFile+".*")
	if err != nil {
		return fmt.Errorf("store the credentials: %w", err)
	}
	defer os.Remove(draft.Name())
	encoder := json.NewEncoder(draft)
	encoder.SetIndent("", "  ")
	if err = errors.Join(encoder.Encode(stored), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), filepath.Join(dataDir, StoredFile))
	}
	if err != nil {
		return fmt.Errorf("store the credentials: %w", err)
	}
	return nil
}

// FillFromStored gives the settings that are not set their stored values,
// unless those are in a shared database.
func (c *Config) FillFromStored() error {
	if c.DatabaseURL != "" {
		return nil
	}
	stored, err := ReadStoredFile(c.DataDir)
	if err != nil {
		return err
	}
	c.fill(stored)
	return nil
}

func (c *Config) fill(stored Stored) {
	c.Stored = stored
	c.fillKeys(stored.Keys)
	app, oauth := &c.GitHub.App, &c.GitHub.OAuth
	if stored.App.ID == 0 || app.IntegrationID != 0 && app.IntegrationID != stored.App.ID {
		return // nothing of one App suits another
	}
	app.IntegrationID = stored.App.ID
	app.PrivateKey, app.WebhookSecret = cmp.Or(app.PrivateKey, stored.App.PrivateKey), cmp.Or(app.WebhookSecret, stored.App.WebhookSecret)
	oauth.ClientID, oauth.ClientSecret = cmp.Or(oauth.ClientID, stored.App.ClientID), cmp.Or(oauth.ClientSecret, stored.App.ClientSecret)
	c.Server.PublicURL = cmp.Or(c.Server.PublicURL, stored.PublicURL)
	if c.OnGitHubCom() {
		c.GitHub.WebURL = cmp.Or(stored.WebURL, c.GitHub.WebURL)
	}
}

// OnGitHubCom reports whether github.web_url is at its default.
func (c *Config) OnGitHubCom() bool {
	return c.GitHub.WebURL == "" || c.GitHub.WebURL == Default().GitHub.WebURL
}
