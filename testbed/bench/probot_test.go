package bench_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

const hookPath = "/api/github/hook"

// receiver is a process that takes webhooks.
type receiver struct {
	address string
	pid     int
}

func (r *rig) receiver() receiver {
	address, err := url.Parse(r.URL())
	r.must(err)
	return receiver{address.Host, r.PID()}
}

// startProbot starts Probot as the rig's App, in production mode. It is spared
// the line that it would log for each request.
func (r *rig) startProbot() (probot receiver, stop func()) {
	script, err := tools.Probot()
	r.must(err)
	api, err := url.Parse(r.GitHub.APIURL)
	r.must(err)
	// Probot takes port 0 to mean 3000.
	spare, err := new(net.ListenConfig).Listen(r.b.Context(), "tcp", "127.0.0.1:0")
	r.must(err)
	r.must(spare.Close())
	address := spare.Addr().(*net.TCPAddr)

	node := exec.CommandContext(r.b.Context(), "node", script)
	node.Dir, node.Stderr = r.b.TempDir(), os.Stderr
	node.Env = []string{
		"NODE_ENV=production", "LOG_LEVEL=warn",
		"HOST=127.0.0.1", "PORT=" + strconv.Itoa(address.Port), "WEBHOOK_PATH=" + hookPath,
		"GHE_PROTOCOL=http", "GHE_HOST=" + api.Host,
		fmt.Sprint("APP_ID=", r.GitHub.AppID), "PRIVATE_KEY=" + r.GitHub.PrivateKey, "WEBHOOK_SECRET=" + r.GitHub.WebhookSecret,
	}
	r.must(node.Start())
	r.must(stage.Until(r.b.Context(), func() (bool, error) {
		conn, err := new(net.Dialer).DialContext(r.b.Context(), "tcp", address.String())
		return err == nil && conn.Close() == nil, nil
	}))
	return receiver{address.String(), node.Process.Pid}, func() {
		r.must(node.Process.Signal(syscall.SIGKILL))
		_ = node.Wait() // it reports the signal
	}
}
