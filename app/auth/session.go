package auth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/github/webflow"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

const (
	sessionCookie = "moltenhub_session"
	adminLife     = 7 * 24 * time.Hour
	personLife    = 8 * time.Hour // that of the person's GitHub token
	checkTimeout  = time.Minute
)

// derive returns a key for one use of a secret. The admin token goes into it,
// so changing that token ends every session.
func (g *Gate) derive(use, secret string) []byte {
	mac := hmac.New(sha256.New, []byte(g.opts.AdminToken))
	mac.Write([]byte(use + ":" + secret))
	return mac.Sum(nil)
}

func (g *Gate) digest(secret string) string { return hex.EncodeToString(g.derive("digest", secret)) }

// same compares secrets in a time that tells nothing of either.
func (g *Gate) same(a, b string) bool { return hmac.Equal(g.derive("same", a), g.derive("same", b)) }

// seal returns the cipher for a session's GitHub token. Its key comes from the
// cookie, so the database and the settings together do not reveal the token.
func (g *Gate) seal(secret string) (cipher.AEAD, error) {
	block, err := aes.NewCipher(g.derive("seal", secret))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// begin starts a session for a person or, without a login, for the admin.
func (g *Gate) begin(w http.ResponseWriter, r *http.Request, login, token string) error {
	secret, life := rand.Text(), adminLife
	session := store.Session{Digest: g.digest(secret), Login: login}
	if login != "" {
		seal, err := g.seal(secret)
		if err != nil {
			return err
		}
		session.SealedToken, life = seal.Seal(nil, nil, []byte(token), nil), personLife
	}
	session.ExpiresAt = time.Now().Add(life)
	if err := g.opts.Store.Write(r.Context(), func(tx store.Tx) error { return tx.AddSession(r.Context(), session) }); err != nil {
		return err
	}
	g.setCookie(w, r, sessionCookie, secret, life)
	return nil
}

func (g *Gate) end(ctx context.Context, secret string) error {
	return g.opts.Store.Write(ctx, func(tx store.Tx) error { return tx.DeleteSession(ctx, g.digest(secret)) })
}

// setCookie sets a cookie, or with a negative life removes it. Lax lets it come
// along when a link on GitHub is followed.
func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https" || g.home.Scheme == "https" && strings.EqualFold(r.Host, g.home.Host),
	})
}

// identify returns the viewer behind a request, or errAnonymous.
func (g *Gate) identify(r *http.Request) (Viewer, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if !g.same(strings.TrimSpace(token), g.opts.AdminToken) {
			return Viewer{}, errAnonymous
		}
		return Viewer{Admin: true}, nil
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return Viewer{}, errAnonymous
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return g.resume(r.Context(), cookie.Value, 0) // nobody acts on remembered rights
	}
	return g.resume(r.Context(), cookie.Value, g.opts.Recheck)
}

// resume returns a session's viewer, with rights no older than maxAge.
func (g *Gate) resume(ctx context.Context, secret string, maxAge time.Duration) (Viewer, error) {
	session, err := g.opts.Store.Session(ctx, g.digest(secret))
	if errors.Is(err, store.ErrNotFound) {
		return Viewer{}, errAnonymous
	}
	if err != nil {
		return Viewer{}, err
	}
	if session.Login != "" && time.Since(session.CheckedAt) >= maxAge {
		// The check serves all of the session's requests, so it outlives this one.
		rights, err, _ := g.checking.Do(session.Digest, func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
			defer cancel()
			return g.check(ctx, secret, session)
		})
		if err != nil {
			return Viewer{}, err
		}
		session.Rights = rights.(map[int64]bool)
	}
	return Viewer{
		Admin: session.Login == "", Login: session.Login, rights: session.Rights,
		again: func(ctx context.Context) (Viewer, error) { return g.resume(ctx, secret, g.opts.Recheck) },
	}, nil
}

// check asks GitHub for a person's rights, and stores them.
func (g *Gate) check(ctx context.Context, secret string, session store.Session) (map[int64]bool, error) {
	if g.opts.GitHub == nil {
		return nil, errAnonymous
	}
	seal, err := g.seal(secret)
	if err != nil {
		return nil, err
	}
	token, err := seal.Open(nil, nil, session.SealedToken, nil)
	if err != nil {
		return nil, fmt.Errorf("open the session's token: %w", err)
	}
	asked := time.Now()
	rights, err := g.opts.GitHub.Rights(ctx, string(token))
	if errors.Is(err, webflow.ErrRevoked) {
		return nil, errors.Join(errAnonymous, g.end(ctx, secret))
	}
	if err != nil {
		return nil, err
	}
	return rights, g.opts.Store.Write(ctx, func(tx store.Tx) error { return tx.SetRights(ctx, session.Digest, rights, asked) })
}
