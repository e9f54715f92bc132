package gateway_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const (
	realKey   = "sk-dummy/0123456789"
	question  = `{"model":"m","input":"forty bytes long"}`
	usage     = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60},"output_tokens":7}`
	delta     = "data: {\"type\":\"response.output_text.delta\",\"delta\":\"12345678\"}\n\n"
	completed = "event: response.completed\ndata: {\"type\":\"response.completed\",\"response\":{" + usage + "}}\n\n"
)

var (
	reported  = charge{"m", gateway.Usage{Input: 100, CachedInput: 60, Output: 7}}
	estimated = charge{"m", gateway.Usage{Input: 10, Output: 2}}
)

type charge struct {
	Model string
	Usage gateway.Usage
}

type meter struct {
	refusal error
	charges chan charge
}

func newMeter() *meter { return &meter{charges: make(chan charge, 16)} }

func (m *meter) Admit(context.Context) error { return m.refusal }

func (m *meter) Record(ctx context.Context, model string, u gateway.Usage) {
	if ctx.Err() == nil { // as a database would
		m.charges <- charge{model, u}
	}
}

func (m *meter) soFar() (charges []charge) {
	for len(m.charges) > 0 {
		charges = append(charges, <-m.charges)
	}
	return charges
}

func provider(t *testing.T, handler http.HandlerFunc) gateway.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return gateway.Options{OpenAI: gateway.Provider{BaseURL: server.URL + "/v1/", APIKey: realKey + "\n"}}
}

func stream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

func (j *jail) ask(t *testing.T, body string, header ...string) reply {
	t.Helper()
	return do(t, http.DefaultClient, http.MethodPost, j.url+gateway.OpenAIPath+"/responses", body, header...)
}

func TestOnlyListedHeadersCrossAndTheKeyIsSwapped(t *testing.T) {
	t.Parallel()
	seen := make(chan *http.Request, 1)
	j := open(t, provider(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- r
		w.Header().Set("Openai-Organization", "operator")
		w.Header().Set("X-Request-Id", "for "+realKey)
		stream(w, ": "+realKey[:5])
		stream(w, realKey[5:]+"\n\n"+completed)
	}), gateway.Grant{Meter: newMeter()})

	got := j.ask(t, question, "Authorization", "Bearer placeholder", "Openai-Project", "other", "Session-Id", "s")
	r := await(t, seen)
	check.Same(t, "request", []string{r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Openai-Project"), r.Header.Get("Session-Id")},
		[]string{"/v1/responses", "Bearer " + realKey, "", "s"})
	stars := strings.Repeat("*", len(realKey))
	check.Same(t, "reply", []string{got.body, got.header.Get("Openai-Organization"), got.header.Get("X-Request-Id")},
		[]string{": " + stars + "\n\n" + completed, "", "for " + stars})
}

func TestRepliesAreMeteredAndClassified(t *testing.T) {
	t.Parallel()
	const sse, plain = "text/event-stream", "application/json"
	for name, test := range map[string]struct {
		status     int
		kind, body string
		charges    []charge
		failure    string
	}{
		"stream":      {200, sse, delta + completed + "data: [DONE]\n\n", []charge{reported}, ""},
		"CRLF":        {200, sse, strings.ReplaceAll(delta+completed, "\n", "\r\n"), []charge{reported}, ""},
		"split data":  {200, sse, strings.Replace(completed, `"response":`, "\ndata:\"response\":", 1), []charge{reported}, ""},
		"plain":       {200, plain, `{"error":null,` + usage + `}`, []charge{reported}, ""},
		"no usage":    {200, sse, delta + "data: {\"type\":\"response.completed\"}\n\n", []charge{estimated}, ""},
		"cut stream":  {200, sse, delta, []charge{estimated}, "502 cut_stream"},
		"cut plain":   {200, plain, `{"output`, []charge{estimated}, "502 cut_stream"},
		"incomplete":  {200, sse, `data: {"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},` + usage + "}}\n\n", []charge{reported}, "200 max_output_tokens"},
		"failed":      {200, sse, `data: {"type":"response.failed","response":{"error":{"code":"insufficient_quota"}}}` + "\n\n", nil, "200 insufficient_quota"},
		"rate limit":  {429, plain, `{"error":{"code":"rate_limit_exceeded","message":"sk-dummy\/0123456789"}}`, nil, "429 rate_limit_exceeded 3s"},
		"unknown key": {401, plain, `{"error":{"code":"invalid_api_key","message":"Incorrect key: sk-du***6789"}}`, nil, "401 invalid_api_key"},
		"not JSON":    {500, "text/html", "Bearer " + realKey, nil, "500 "},
		"redirect":    {307, plain, "", nil, "307 "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMeter()
			j := open(t, provider(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", test.kind)
				w.Header().Set("Location", "/elsewhere")
				w.Header().Set("Retry-After", "3")
				w.WriteHeader(test.status)
				fmt.Fprint(w, test.body)
			}), gateway.Grant{Meter: m})

			got := j.ask(t, question)
			check.Same(t, "status", got.status, test.status)
			check.Same(t, "charges", m.soFar(), test.charges)
			f := j.LastFailure()
			check.Same(t, "failed", f != nil, test.failure != "")
			if f != nil {
				check.Contains(t, fmt.Sprint(f.Status, " ", f.Code, " ", f.RetryAfter), test.failure)
				check.Same(t, "key shown", strings.Contains(got.body+f.Error(), "6789"), false)
			}
		})
	}
}

func TestHangingUpDoesNotEvadeTheMeter(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]charge{"the provider finishes": reported, "the session closes": estimated} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, finish := newMeter(), make(chan struct{})
			j := open(t, provider(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				stream(w, delta)
				select {
				case <-finish:
					stream(w, completed)
				case <-r.Context().Done():
				}
			}), gateway.Grant{Meter: m})
			returned := make(chan struct{})
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				defer close(returned)
				j.ServeHTTP(w, r)
			}))
			defer front.Close()

			client := http.Client{Timeout: time.Minute}
			response, err := client.Post(front.URL+gateway.OpenAIPath+"/responses", "", strings.NewReader(question))
			check.OK(t, err)
			check.Contains(t, check.Sure(bufio.NewReader(response.Body).ReadString('\n')), "12345678") // while the provider still holds the rest
			response.Body.Close()
			await(t, returned)

			if want == reported {
				close(finish)
				check.Same(t, "charge", await(t, m.charges), want)
			} else {
				j.Close()
				check.Same(t, "charges", m.soFar(), []charge{want})
			}
		})
	}
}

func TestRefusedCallsNeverReachTheProvider(t *testing.T) {
	t.Parallel()
	options := provider(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the provider got %s", r.URL) })
	refused := func(j *jail, body string, status int, code, message string) {
		t.Helper()
		got := j.ask(t, body)
		check.Same(t, "refusal", []any{got.status, j.LastFailure().Status, j.LastFailure().Code}, []any{status, status, code})
		check.Contains(t, got.body, message)
	}
	j := open(t, options, gateway.Grant{Meter: newMeter(), Network: policy("[example.test]")})
	for _, route := range []string{"GET /responses", "GET /models", "POST /files", "POST /responses/r/cancel", "POST /responses/../files"} {
		method, path, _ := strings.Cut(route, " ")
		check.Same(t, route, do(t, http.DefaultClient, method, j.url+gateway.OpenAIPath+path, question).status, 404)
	}
	check.Same(t, "failure after probes", j.LastFailure(), nil)
	refused(j, `{"tools":[{"type":"web_search"}]}`, 400, gateway.CodeRefused, "network.agent: public")
	refused(j, `{"background":true}`, 400, gateway.CodeRefused, "background")

	large := httptest.NewRequest(http.MethodPost, gateway.OpenAIPath+"/responses", nil)
	large.ContentLength = 51 << 20
	j.ServeHTTP(httptest.NewRecorder(), large)
	check.Same(t, "too large", j.LastFailure().Status, 413)

	spent := errors.New("the budget is spent")
	j = open(t, options, gateway.Grant{Meter: &meter{refusal: spent}})
	refused(j, question, 402, gateway.CodeNotAdmitted, spent.Error())
	check.Same(t, "cause kept", errors.Is(j.LastFailure(), spent), true)

	check.Same(t, "no meter", open(t, options, gateway.Grant{}).ask(t, question).status, 404)

	options.OpenAI.APIKey = ""
	refused(open(t, options, gateway.Grant{Meter: newMeter()}), question, 401, gateway.CodeMissingKey, "OPENAI_API_KEY")

	options.OpenAI = gateway.Provider{BaseURL: "http://model.example.test", APIKey: realKey}
	refused(open(t, options, gateway.Grant{Meter: newMeter()}), question, 502, gateway.CodeUnreachable, "did not answer")
}

func TestPublicAllowsProviderToolsAndSuccessClearsTheFailure(t *testing.T) {
	t.Parallel()
	j := open(t, provider(t, func(w http.ResponseWriter, _ *http.Request) { stream(w, completed) }),
		gateway.Grant{Meter: newMeter(), Network: policy("public")})
	check.Same(t, "bad body", j.ask(t, "{").status, 400)
	check.Same(t, "web search", j.ask(t, `{"tools":[{"type":"web_search"}]}`).status, 200)
	check.Same(t, "failure", j.LastFailure(), nil)
	check.Same(t, "compaction", do(t, http.DefaultClient, "POST", j.url+gateway.OpenAIPath+"/responses/compact", question).status, 200)
}
