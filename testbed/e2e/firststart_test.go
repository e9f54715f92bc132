package e2e_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

func TestLoginAndDoctorReachAServerThatHasNoAppYet(t *testing.T) {
	s := begin(t, scene{env: stage.Unconfigured(), database: onSQLite})
	_, err := s.SetupLink(t.Context())
	s.must(err)
	address, err := url.Parse(s.URL())
	s.must(err)
	port := "MOLTENHUB_PORT=" + address.Port()

	s.importLogin(time.Hour, port)
	s.invoke([]string{port}, "doctor").expect(0, "in use by a server", "codex is signed in")
}
