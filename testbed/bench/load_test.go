package bench_test

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

const connections = 32

// delivery is a signed webhook, less its GUID, which the signature does not cover.
type delivery struct {
	wire    []byte
	matters bool
}

// fields are values by their paths in a payload.
type fields map[string]any

// examples are payloads that GitHub has sent, which are fuller than the fake's.
type examples struct {
	*rig
	repo *fakegithub.Repo
	all  gjson.Result
}

func (r *rig) examples(repo *fakegithub.Repo) examples {
	path, err := tools.Payloads()
	r.must(err)
	all, err := os.ReadFile(path)
	r.must(err)
	return examples{r, repo, gjson.ParseBytes(all)}
}

// delivery moves an example to the repository, sets some fields and signs it.
func (e examples) delivery(event, action string, set fields) delivery {
	var compact bytes.Buffer
	r := e.rig
	r.must(json.Compact(&compact, []byte(e.all.Get(fmt.Sprintf(`#(name==%q).examples.#(action==%q)`, event, action)).Raw)))
	body := strings.TrimSuffix(compact.String(), "}") + fmt.Sprintf(`,"installation":{"id":%d}}`, r.GitHub.InstallationID)
	set["repository.id"], set["repository.name"], set["repository.owner.login"] = e.repo.ID, e.repo.Name, r.GitHub.Org.Login
	for path, value := range set {
		old := gjson.Get(body, path)
		if old.Index == 0 {
			r.b.Fatalf("the example of %s has no %s", event, path)
		}
		text, err := json.Marshal(value)
		r.must(err)
		body = body[:old.Index] + string(text) + body[old.Index+len(old.Raw):]
	}
	signature := hmac.New(sha256.New, []byte(r.GitHub.WebhookSecret))
	signature.Write([]byte(body))
	return delivery{wire: fmt.Appendf(nil, "Host: localhost\r\nUser-Agent: GitHub-Hookshot/0\r\nAccept: */*\r\nContent-Type: application/json\r\n"+
		"X-GitHub-Event: %s\r\nX-Hub-Signature-256: sha256=%x\r\nContent-Length: %d\r\n\r\n%s", event, signature.Sum(nil), len(body), body)}
}

// send goes round the mix until count deliveries are answered, all with
// success. It returns the GUIDs of those that matter. It writes to the sockets
// itself, to leave the cores to the receiver.
func (r *rig) send(to receiver, mix []delivery, count int) (guids []string) {
	var taken atomic.Int64
	batch := rand.Text()
	senders := pool.NewWithResults[[]string]().WithErrors()
	for range connections {
		senders.Go(func() (guids []string, err error) {
			conn, err := new(net.Dialer).DialContext(r.b.Context(), "tcp", to.address)
			if err != nil {
				return nil, err
			}
			defer conn.Close()
			if err := conn.SetDeadline(time.Now().Add(stage.Patience)); err != nil {
				return nil, err
			}
			answers := bufio.NewReader(conn)
			for n := int(taken.Add(1)); n <= count; n = int(taken.Add(1)) {
				d, guid := mix[n%len(mix)], fmt.Sprint(batch, "-", n)
				if err := post(conn, answers, guid, d); err != nil {
					return nil, err
				}
				if d.matters {
					guids = append(guids, guid)
				}
			}
			return guids, nil
		})
	}
	lists, err := senders.Wait()
	r.must(err)
	return slices.Concat(lists...)
}

func post(conn net.Conn, answers *bufio.Reader, guid string, d delivery) error {
	request := net.Buffers{[]byte("POST " + hookPath + " HTTP/1.1\r\nX-GitHub-Delivery: " + guid + "\r\n"), d.wire}
	if _, err := request.WriteTo(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusAccepted {
		return fmt.Errorf("deliver a webhook: %s: %s", answer.Status, text)
	}
	return err
}
