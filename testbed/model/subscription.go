package model

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Account is the ID of the one ChatGPT account.
const Account = "account-0001"

// Subscription is a ChatGPT account: its issuer, which is at Server.Root, and the
// back end that takes its tokens. As with the real one, a refresh token is good once.
type Subscription struct {
	URL string // of the back end

	mu        sync.Mutex
	access    map[string]time.Time // until when each token is good
	refresh   map[string]bool      // whether each token is unused
	devices   map[string]bool      // whether each user code is approved
	refreshes int
}

type tokens struct {
	ID      string `json:"id_token"`
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	Account string `json:"account_id,omitempty"`
}

func newSubscription(mux *http.ServeMux) *Subscription {
	s := &Subscription{access: map[string]time.Time{}, refresh: map[string]bool{}, devices: map[string]bool{}}
	for route, handle := range map[string]func(http.ResponseWriter, grant){
		"/api/accounts/deviceauth/usercode": s.beginDevice, "/api/accounts/deviceauth/token": s.pollDevice, "/oauth/token": s.exchange,
	} {
		mux.HandleFunc("POST "+route, func(w http.ResponseWriter, r *http.Request) {
			g := readGrant(r)
			s.mu.Lock()
			defer s.mu.Unlock()
			handle(w, g)
		})
	}
	return s
}

// AuthFile signs in, and returns the auth.json that Codex would write.
func (s *Subscription) AuthFile(goodFor time.Duration) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	issued := s.issue(goodFor)
	issued.Account = Account
	return fmt.Appendf(nil, `{"auth_mode":"chatgpt","OPENAI_API_KEY":null,"tokens":%s}`, encode(issued))
}

// Approve enters a device's code as its owner would, and reports whether it is known.
func (s *Subscription) Approve(code string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.devices[code]
	if known {
		s.devices[code] = true
	}
	return known
}

// Expire ends every access token ahead of its time.
func (s *Subscription) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for token := range s.access {
		s.access[token] = time.Time{}
	}
}

// Revoke ends every login.
func (s *Subscription) Revoke() {
	s.Expire()
	s.mu.Lock()
	defer s.mu.Unlock()
	for token := range s.refresh {
		s.refresh[token] = false
	}
}

// Refreshes counts the attempts to refresh, refused ones included.
func (s *Subscription) Refreshes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refreshes
}

// Tokens returns every token that was issued.
func (s *Subscription) Tokens() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(s.access)), maps.Keys(s.refresh))
}

func (s *Subscription) issue(goodFor time.Duration) tokens {
	until := time.Now().Add(goodFor)
	jwt := func() string {
		claims := fmt.Sprintf(`{"exp":%d,"jti":%q,"email":"operator@example.test","https://api.openai.com/auth":{"chatgpt_account_id":%q,"chatgpt_plan_type":"pro"}}`, until.Unix(), rand.Text(), Account)
		part := base64.RawURLEncoding.EncodeToString
		return part([]byte(`{"alg":"RS256"}`)) + "." + part([]byte(claims)) + "." + part([]byte(rand.Text()))
	}
	issued := tokens{ID: jwt(), Access: jwt(), Refresh: "rt_" + rand.Text()}
	s.access[issued.Access], s.refresh[issued.Refresh] = until, true
	return issued
}

// grant is a request to the issuer, which takes JSON or a form.
type grant map[string]string

func readGrant(r *http.Request) grant {
	g := grant{}
	if r.Header.Get("Content-Type") == "application/json" {
		_ = json.NewDecoder(r.Body).Decode(&g) // what is missing is refused
	} else if r.ParseForm() == nil {
		for name := range r.PostForm {
			g[name] = r.PostForm.Get(name)
		}
	}
	return g
}

const codexClient = "app_EMoamEEZ73f0CkXaXp7hrann"

func (s *Subscription) beginDevice(w http.ResponseWriter, g grant) {
	if g["client_id"] != codexClient {
		responses{}.refuse(w, refusal{http.StatusBadRequest, "invalid_client", "Unknown client."})
		return
	}
	code := rand.Text()[:4] + "-" + rand.Text()[:5]
	s.devices[code] = false
	writeJSON(w, http.StatusOK, map[string]string{"device_auth_id": "device-" + code, "user_code": code, "interval": "1"})
}

func (s *Subscription) pollDevice(w http.ResponseWriter, g grant) {
	code := g["user_code"]
	if !s.devices[code] || g["device_auth_id"] != "device-"+code {
		responses{}.refuse(w, refusal{http.StatusForbidden, "deviceauth_authorization_pending", "Not approved yet."})
		return
	}
	writeJSON(w, http.StatusOK, map[string]string{"authorization_code": code, "code_challenge": "challenge", "code_verifier": "verifier-" + code})
}

func (s *Subscription) exchange(w http.ResponseWriter, g grant) {
	good, code := false, "invalid_grant"
	switch g["grant_type"] {
	case "authorization_code":
		good = s.devices[g["code"]] && g["code_verifier"] == "verifier-"+g["code"] && g["redirect_uri"] != ""
		delete(s.devices, g["code"])
	case "refresh_token":
		s.refreshes++
		good, code = s.refresh[g["refresh_token"]], "refresh_token_reused"
		s.refresh[g["refresh_token"]] = false
	}
	if !good || g["client_id"] != codexClient {
		responses{}.refuse(w, refusal{http.StatusUnauthorized, code, "Sign in again."})
		return
	}
	writeJSON(w, http.StatusOK, s.issue(time.Hour))
}

// subscribed is the Responses API as the subscription's back end serves it.
type subscribed struct {
	responses
	*Subscription
}

func (s subscribed) admits(header http.Header, _ string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for token, until := range s.access {
		if bears(header, token) {
			return time.Now().Before(until) && header.Get("Chatgpt-Account-Id") == Account
		}
	}
	return false
}
