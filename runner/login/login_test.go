package login_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/vault"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

const secretKey = "the key that these nodes share"

// world is a database and an issuer.
type world struct {
	*testing.T
	db       *database.DB
	provider *model.Server
}

func each(t *testing.T, test func(w world)) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		provider := model.Start("unused", nil)
		t.Cleanup(provider.Close)
		test(world{t, db, provider})
	})
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) node(issuer, key string) *login.Keeper {
	v, err := vault.New(key, "")
	w.must(err)
	return login.New(login.Config{Issuer: issuer, BaseURL: w.provider.Subscription.URL}, w.db, v)
}

func (w world) signIn(goodFor time.Duration) (*login.Keeper, login.Tokens) {
	k := w.node(w.provider.Root, secretKey)
	tokens, err := login.ParseAuthFile(w.provider.Subscription.AuthFile(goodFor))
	w.must(errors.Join(err, k.Save(w.Context(), tokens)))
	return k, tokens
}

func TestNodesShareOneRefresh(t *testing.T) {
	each(t, func(w world) {
		_, old := w.signIn(-time.Second)
		for round, refused := 1, ""; round <= 2; round++ {
			all, err := iter.Mapper[int, gateway.Access]{MaxGoroutines: 16}.MapErr(make([]int, 16), func(*int) (gateway.Access, error) {
				return w.node(w.provider.Root, secretKey).Access(w.Context(), refused)
			})
			w.must(err)
			for _, access := range all {
				if access != all[0] || access.Token == old.Access || access.Token == refused || access.Account != model.Account {
					w.Fatalf("round %d: got %+v beside %+v", round, access, all[0])
				}
			}
			if got := w.provider.Subscription.Refreshes(); got != round {
				w.Fatalf("%d refreshes in %d rounds", got, round)
			}
			refused = all[0].Token
		}
		var sealed []byte
		w.must(w.db.QueryRowContext(w.Context(), `SELECT sealed FROM logins`).Scan(&sealed))
		for _, token := range w.provider.Subscription.Tokens() {
			if bytes.Contains(sealed, []byte(token)) {
				w.Error("the database holds a token in the clear")
			}
		}
	})
}

func TestRejectionLastsUntilAFreshLogin(t *testing.T) {
	each(t, func(w world) {
		k, old := w.signIn(-time.Second)
		w.provider.Subscription.Revoke()
		for range 2 {
			if _, err := k.Access(w.Context(), ""); !errors.Is(err, login.ErrRejected) || w.provider.Subscription.Refreshes() != 1 {
				w.Fatalf("got %v after %d refreshes; want a rejection after one", err, w.provider.Subscription.Refreshes())
			}
		}
		_, fresh := w.signIn(time.Hour)
		_ = k.Reject(w.Context(), old.Access) // a call that began before the sign-in
		if access, err := k.Access(w.Context(), ""); err != nil || access.Token != fresh.Access {
			w.Errorf("got %+v, %v; want the fresh token", access, err)
		}
		status, err := w.node(w.provider.Root, "a key that another node has").Status(w.Context())
		if err != nil || status.Rejection == nil || !strings.Contains(status.Rejection.Next, vault.KeyVariable) {
			w.Errorf("with another key: got %+v, %v", status, err)
		}
	})
}

func TestOutagesDoNotEndTheLogin(t *testing.T) {
	each(t, func(w world) {
		down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
		defer down.Close()
		k, ending := w.signIn(4 * time.Minute)
		cutOff := w.node(down.URL, secretKey)
		if access, err := cutOff.Access(w.Context(), ""); err != nil || access.Token != ending.Access {
			w.Errorf("got %+v, %v; want the token that is still good", access, err)
		}
		if _, err := cutOff.Access(w.Context(), ending.Access); !failure.Is(err, failure.Transient) {
			w.Errorf("got %v, want a transient failure", err)
		}
		// An owner has died with the lease, which ends by itself.
		w.must(w.db.Write(w.Context(), func(tx *database.Tx) error {
			_, err := tx.ExecContext(w.Context(), `UPDATE logins SET lease_until = $1`, time.Now().Add(100*time.Millisecond).UnixMilli())
			return err
		}))
		if access, err := k.Access(w.Context(), ending.Access); err != nil || access.Token == ending.Access {
			w.Errorf("got %+v, %v; want a new token", access, err)
		}
	})
}

// approver enters the code that a CLI prints.
type approver struct{ *model.Subscription }

func (a approver) Write(p []byte) (int, error) {
	a.Approve(string(regexp.MustCompile(`[A-Z2-7]{4}-[A-Z2-7]{5}`).Find(p)))
	return len(p), nil
}

func TestCodexsOwnLoginIsImported(t *testing.T) {
	each(t, func(w world) {
		bin, err := tools.AgentBin()
		w.must(err)
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		home := w.TempDir()
		codex := exec.CommandContext(ctx, filepath.Join(bin, "codex"), "login", "--device-auth", "--experimental_issuer", w.provider.Root)
		codex.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CODEX_HOME=" + home}
		codex.Stdout, codex.Stderr = approver{w.provider.Subscription}, approver{w.provider.Subscription}
		w.must(codex.Run())

		data, err := os.ReadFile(filepath.Join(home, "auth.json"))
		w.must(err)
		tokens, err := login.ParseAuthFile(data)
		k := w.node(w.provider.Root, secretKey)
		w.must(errors.Join(err, k.Save(ctx, tokens)))
		if access, err := k.Access(ctx, tokens.Access); err != nil || access.Token == tokens.Access || access.Account != model.Account {
			w.Errorf("got %+v, %v; want a renewed token", access, err)
		}
	})
}

func TestOtherFilesAreRefused(t *testing.T) {
	t.Parallel()
	for file, says := range map[string]string{
		`secret`:                      "not the JSON",
		`{"OPENAI_API_KEY":"secret"}`: "set OPENAI_API_KEY",
		`{"tokens":{"access_token":"secret\n","refresh_token":"b","account_id":"c"}}`: "damaged",
	} {
		if _, err := login.ParseAuthFile([]byte(file)); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want an error that says %q", file, err, says)
		}
	}
}
