package e2e_test

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // the server must refuse it
	"crypto/sha256"
	"fmt"
	"hash"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

func TestWebhookNeedsASHA256SignatureAndAModestSize(t *testing.T) {
	s := begin(t, scene{})
	s.GitHub.Webhooks.Drop()
	s.command("/agent help")
	s.await("the delivery", s.GitHub.Webhooks.Idle)
	payload := string(s.GitHub.Webhooks.Deliveries("issue_comment")[0].Payload)
	sign := func(name string, digest func() hash.Hash, secret string) string {
		mac := hmac.New(digest, []byte(secret))
		mac.Write([]byte(payload))
		return fmt.Sprintf("%s=%x", name, mac.Sum(nil))
	}
	deliver := func(body, header, signature string) int {
		return s.statusOf(http.MethodPost, "/api/github/hook", strings.NewReader(body), http.Header{
			"Content-Type": {"application/json"}, "X-Github-Event": {"issue_comment"}, "X-Github-Delivery": {"one"}, header: {signature},
		})
	}
	const modern, legacy = "X-Hub-Signature-256", "X-Hub-Signature"
	good, weak := sign("sha256", sha256.New, s.GitHub.WebhookSecret), sign("sha1", sha1.New, s.GitHub.WebhookSecret)
	equal(t, "no signature", deliver(payload, modern, ""), http.StatusBadRequest)
	equal(t, "another secret", deliver(payload, modern, sign("sha256", sha256.New, "another")), http.StatusBadRequest)
	equal(t, "an altered body", deliver(payload+" ", modern, good), http.StatusBadRequest)
	equal(t, "SHA-1", deliver(payload, legacy, weak), http.StatusBadRequest)
	equal(t, "SHA-1 in the SHA-256 header", deliver(payload, modern, weak), http.StatusBadRequest)
	equal(t, "the refused delivery", s.knock("/api/deliveries/one", "Bearer "+s.AdminToken), http.StatusNotFound)
	equal(t, "the right signature", deliver(payload, modern, good), http.StatusOK)
	s.awaitComment(s.issue, "`/agent stop`")

	// The body is never sent, so the answer cannot have waited for it.
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL(), "http://"))
	s.must(err)
	defer conn.Close()
	s.must(conn.SetDeadline(time.Now().Add(stage.Patience)))
	fmt.Fprintf(conn, "POST /api/github/hook HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s: %s\r\n\r\n", 25<<20+1, modern, good)
	line, err := bufio.NewReader(conn).ReadString('\n')
	s.must(err)
	contains(t, "the answer to a large body", line, " 413 ")
}

func TestAPINeedsTheAdminTokenWhichIsMadeOnFirstStart(t *testing.T) {
	s := begin(t, scene{env: []string{"MOLTENHUB_ADMIN_TOKEN="}})
	file := filepath.Join(s.DataDir, "admin-token")
	stored, err := os.ReadFile(file)
	s.must(err)
	info, err := os.Stat(file)
	s.must(err)
	equal(t, "the token's mode", info.Mode().Perm(), 0o600)
	token := strings.TrimSpace(string(stored))
	s.must(s.Terminate()())
	s.start()

	equal(t, "/healthz", s.knock("/healthz", ""), http.StatusOK)
	equal(t, "/readyz", s.knock("/readyz", ""), http.StatusOK)
	for path, status := range map[string]int{
		"/api/tasks": http.StatusOK, "/api/tasks/none": http.StatusNotFound, "/api/tasks/none/patch": http.StatusNotFound, "/api/deliveries/none": http.StatusNotFound,
	} {
		for _, wrong := range []string{"", "Bearer ", "Bearer x" + token, token} {
			equal(t, path+" without the token", s.knock(path, wrong), http.StatusUnauthorized)
		}
		equal(t, path, s.knock(path, "Bearer "+token), status)
	}
	lacks(t, "the log", s.Log(), token)
}

func TestServerRefusesToStart(t *testing.T) {
	for name, c := range map[string]struct {
		scene
		says string
	}{
		"empty secret": {scene{env: []string{"GITHUB_APP_WEBHOOK_SECRET= "}}, "webhook_secret"},
		"no App":       {scene{env: []string{"GITHUB_APP_INTEGRATION_ID=", "GITHUB_APP_PRIVATE_KEY="}}, "no GitHub App"},
		"unknown key":  {scene{config: "server:\n  prot: 80\n"}, "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			c.noServer = true
			got := begin(t, c.scene).invoke(nil, "serve")
			got.expect(10, c.says)
		})
	}
}
