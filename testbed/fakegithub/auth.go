package fakegithub

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

const (
	tokenLifetime = time.Hour
	jwtLifetime   = 10 * time.Minute
	suspended     = "This installation has been suspended"
	inaccessible  = "Resource not accessible by integration"
)

// A need is what a route asks of its caller: one of these, or permissions such
// as "issues=write", any one of which suffices.
const (
	needNothing = ""
	needJWT     = "jwt"
	needToken   = "token"
)

type token struct {
	user        *User   // the App's bot, or the owner of a personal token
	repos       []*Repo // nil: all of the installation's
	permissions map[string]string
	expires     time.Time // on the skewed clock
}

// AdvanceClock ages the installation tokens by d. Their holders are not told,
// and JWTs and timestamps keep to the real time, which the App shares.
func (s *Server) AdvanceClock(d time.Duration) {
	defer s.write()()
	s.skew += d
}

// Token returns a fresh installation token with all of the App's access.
func (s *Server) Token() string {
	defer s.write()()
	return s.mint(nil, s.installation.permissions)
}

// PersonalToken returns a token that acts as a person, within their role. Like
// any such token, it cannot write check runs.
func (s *Server) PersonalToken(owner *User) string {
	defer s.write()()
	secret := "ghp_" + (rand.Text() + rand.Text())[:36]
	s.tokens[secret] = &token{user: owner, expires: now().AddDate(1, 0, 0), permissions: map[string]string{
		"actions": "write", "contents": "write", "issues": "write", "pull_requests": "write", "workflows": "write",
		"checks": "read", "metadata": "read", "statuses": "read",
	}}
	return secret
}

// Tokens returns the tokens handed out so far, for tests that look for leaks.
func (s *Server) Tokens() []string {
	defer s.read()()
	return slices.Sorted(maps.Keys(s.tokens))
}

// mint alternates between GitHub's two formats: 40 characters, and about 520 with dots.
func (s *Server) mint(repos []*Repo, permissions map[string]string) string {
	secret := "ghs_" + (rand.Text() + rand.Text())[:36]
	if len(s.tokens)%2 == 0 {
		secret = fmt.Sprintf("ghs_%d_eyJ%s.eyJ%s.%s-_%s", s.AppID, rand.Text(), strings.Repeat(rand.Text(), 16), rand.Text(), rand.Text())
	}
	s.tokens[secret] = &token{user: s.Bot, repos: repos, permissions: permissions, expires: time.Now().Add(s.skew + tokenLifetime)}
	return secret
}

// liveToken returns nil if secret is unknown, revoked or expired.
func (s *Server) liveToken(secret string) *token {
	if t := s.tokens[secret]; t != nil && time.Now().Add(s.skew).Before(t.expires) {
		return t
	}
	return nil
}

func (t *token) revoke()          { t.expires = time.Time{} }
func (t *token) isPersonal() bool { return t != nil && t.user.Type == "User" }

func (s *Server) isSuspended(t *token) bool {
	return t != nil && !t.isPersonal() && s.installation.suspended != nil
}

func (t *token) covers(r *Repo) bool {
	if t.isPersonal() {
		return r.roles[t.user].legacy() != None
	}
	return t != nil && r.isInstalled() && (t.repos == nil || slices.Contains(t.repos, r))
}

func grants(permissions map[string]string, name, level string) bool {
	return permissions[name] == level || permissions[name] == "write"
}

// sees reports whether r exists for the token's holder. A nil token is the public.
func (t *token) sees(r *Repo) bool { return r != nil && (!r.private || t.covers(r)) }

// may reports whether the token has one of the permissions in need.
func (t *token) may(r *Repo, need string) bool {
	for permission := range strings.SplitSeq(need, "; ") {
		name, level, _ := strings.Cut(permission, "=")
		if permission == "contents=write" && t.isPersonal() && !r.roles[t.user].writes() {
			continue
		}
		if level == "read" && !r.private || t.covers(r) && grants(t.permissions, name, level) {
			return true
		}
	}
	return false
}

func (s *Server) verifyJWT(raw string) error {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(raw, &claims, func(*jwt.Token) (any, error) { return &s.key.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}))
	switch {
	case err != nil:
		return err
	case claims.Issuer != strconv.FormatInt(s.AppID, 10):
		return errors.New("'iss' is not this App")
	case claims.IssuedAt == nil || claims.ExpiresAt == nil:
		return errors.New("'iat' or 'exp' is missing")
	case time.Until(claims.ExpiresAt.Time) > jwtLifetime:
		return errors.New("'exp' is too far in the future")
	}
	return nil
}

// authorise finds the caller and the repository, and returns a refusal or nil.
func (c *call) authorise(need string) *reply {
	_, c.secret, _ = strings.Cut(c.Header.Get("Authorization"), " ")
	c.token = c.s.liveToken(c.secret)
	name := c.PathValue("repo")
	c.repo = c.s.findRepo(c.PathValue("owner"), name)
	switch {
	case need == needJWT:
		if err := c.s.verifyJWT(c.secret); err != nil {
			return new(refuse(http.StatusUnauthorized, "A JSON web token could not be decoded: "+err.Error()))
		}
		if name != "" && c.repo == nil {
			return new(notFound())
		}
	case c.token == nil && c.secret != "":
		return new(refuse(http.StatusUnauthorized, "Bad credentials"))
	case c.token == nil && (need == needToken || need != needNothing && c.Method != http.MethodGet):
		return new(refuse(http.StatusUnauthorized, "Requires authentication"))
	case c.s.isSuspended(c.token):
		return new(refuse(http.StatusForbidden, suspended))
	case name == "":
	case !c.token.sees(c.repo):
		return new(notFound())
	case !c.token.may(c.repo, need):
		c.header.Set("X-Accepted-GitHub-Permissions", need)
		return new(refuse(http.StatusForbidden, inaccessible))
	}
	return nil
}

type tokenInput struct {
	Repositories  []string          `json:"repositories"`
	RepositoryIDs []int64           `json:"repository_ids"`
	Permissions   map[string]string `json:"permissions"`
}

func createToken(c *call, in tokenInput) reply {
	s := c.s
	switch {
	case c.id("installation_id") != s.InstallationID || s.installation.deleted:
		return notFound()
	case s.installation.suspended != nil:
		return refuse(http.StatusForbidden, suspended)
	}
	var repos []*Repo
	for _, name := range in.Repositories {
		repos = append(repos, s.findRepo(s.Org.Login, name))
	}
	for _, id := range in.RepositoryIDs {
		repos = append(repos, find(s.repos, func(r *Repo) bool { return r.ID == id }))
	}
	if slices.ContainsFunc(repos, func(r *Repo) bool { return r == nil || r.removed }) {
		return unprocessable("There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	permissions := s.installation.permissions
	if len(in.Permissions) > 0 {
		for name, level := range in.Permissions {
			if !grants(permissions, name, level) {
				return unprocessable("The permissions requested are not granted to this installation.")
			}
		}
		permissions = in.Permissions
		permissions["metadata"] = "read"
	}
	return created(wire.Token{
		Token: s.mint(repos, permissions), ExpiresAt: now().Add(tokenLifetime),
		Permissions: permissions, RepositorySelection: "selected",
	})
}

func revokeToken(c *call) reply {
	c.token.revoke()
	return noContent()
}
