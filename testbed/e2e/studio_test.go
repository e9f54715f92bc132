package e2e_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strconv"
	"strings"
	"testing"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakespeech"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// studioUser calls Studio's API, wherever the server listens at the time.
type studioUser struct {
	*story
	client http.Client
	token  string
}

// studioReply is an answer of that API.
type studioReply struct {
	status    int
	text      string
	header    http.Header
	RequestID string `json:"request_id"`
}

func (u *studioUser) send(method, address, body string) studioReply {
	u.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = u.URL() + address
	}
	request, err := http.NewRequestWithContext(u.t.Context(), method, address, strings.NewReader(body))
	u.must(err)
	if u.token != "" {
		request.Header.Set("Authorization", "Bearer "+u.token)
	}
	response, err := u.client.Do(request)
	u.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	u.must(err)
	reply := studioReply{status: response.StatusCode, text: string(text), header: response.Header}
	_ = json.Unmarshal(text, &reply) // a page has no ID
	return reply
}

// expect posts a body, or without one gets, and checks the answer.
func (u *studioUser) expect(path, body string, status int, parts ...string) studioReply {
	u.t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	reply := u.send(method, path, body)
	what := fmt.Sprintf("%s with %.120q", path, body)
	equal(u.t, what, reply.status, status)
	contains(u.t, what, reply.text, parts...)
	return reply
}

// studioHome is the public URL in these stories. Nothing connects to it.
const studioHome = "http://moltenhub.test"

func (s *story) signInToStudio(user *fakegithub.User) *studioUser {
	s.t.Helper()
	u := &studioUser{story: s}
	u.client.Jar, _ = cookiejar.New(nil) // it cannot fail without options
	u.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.GitHub.SetCallbackURLs(studioHome + "/login/github/callback")
	s.GitHub.Visit(user)
	authorize := u.expect("/login/github", "", http.StatusSeeOther).header.Get("Location")
	back := u.expect(authorize, "", http.StatusFound).header.Get("Location")
	u.expect(strings.TrimPrefix(back, studioHome), "", http.StatusSeeOther)
	return u
}

func (s *story) awaitStudioTask(id string) (t api.Task) {
	s.t.Helper()
	s.until("the task to end", func() bool {
		s.must(s.Get(s.t.Context(), "/api/tasks/"+id, &t))
		return t.Status.Ended()
	})
	return t
}

func screenshotURI(s *story) string {
	var encoded bytes.Buffer
	s.must(png.Encode(&encoded, image.NewRGBA(image.Rect(0, 0, 64, 48))))
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes())
}

func TestStudioTakesATaskOnceAndOnlyFromWriters(t *testing.T) {
	s := begin(t, scene{
		config: "server: {public_url: '" + studioHome + "'}\nlimits: {tasks_per_user_per_hour: 1, teams: [core]}",
		env:    []string{"GITHUB_OAUTH_CLIENT_ID=" + fakegithub.ClientID, "GITHUB_OAUTH_CLIENT_SECRET=" + fakegithub.ClientSecret},
		github: fakegithub.Options{Permissions: map[string]string{"members": "read"}},
	})
	s.GitHub.Join(s.GitHub.Team("core"), s.maintainer)
	s.createRepo(fakegithub.RepoOptions{Name: "manual"}).Collaborator("maintainer", fakegithub.Read)
	admin, maintainer := &studioUser{story: s, token: s.AdminToken}, s.signInToStudio(s.maintainer)
	s.until("the repositories to be listed", func() bool {
		return strings.Contains(maintainer.expect("/api/github/repos", "", http.StatusOK).text, "acme/widgets")
	})
	const submit = "/api/local-prompt"
	file := func(more string) string {
		return fmt.Sprintf(`{"repo": "%s/acme/widgets", "prompt": "Make the sum add."%s}`, s.GitHub.WebURL, more)
	}

	(&studioUser{story: s}).expect(submit, file(""), http.StatusUnauthorized)
	s.signInToStudio(s.repo.Collaborator("reader", fakegithub.Read)).expect(submit, file(""), http.StatusForbidden, "write access")
	s.signInToStudio(s.repo.Collaborator("colleague", fakegithub.Write)).expect(submit, file(""), http.StatusForbidden, "limits.teams")
	maintainer.expect(submit, file(`, "repos": ["`+s.GitHub.WebURL+`/acme/manual"]`), http.StatusForbidden, "write access")
	for _, more := range []string{`"agentCommand": "codex"`, `"repos": ["` + t.TempDir() + `"]`, `"repos": ["` + s.Model.URL + `/other.git"]`} {
		maintainer.expect(submit, file(", "+more), http.StatusForbidden, "only the admin")
	}
	for body, cause := range map[string]string{
		"[]":                               "one JSON object",
		file(","):                          "plain JSON",
		file(`, "base_branch": "main"`):    "baseBranch",
		file(`, "libraryTaskName": "odd"`): "odd",
		file(`, "images": ["aGVsbG8="]`):   "image 1",
		file(`, "review": {"prNumber": 1, "prUrl": "` + s.GitHub.WebURL + `/acme/widgets/pull/2"}`): "different pull requests",
		strings.Replace(file(""), "widgets", "missing", 1):                                          "not installed",
	} {
		admin.expect(submit, body, http.StatusBadRequest, `"ok":false`, cause)
	}
	admin.expect(submit, strings.Repeat(" ", 16<<20+1), http.StatusRequestEntityTooLarge, "16 MiB")
	equal(t, "tasks after the refusals", len(s.tasks()), 0)

	order := file(`, "reviewers": ["@colleague"], "images": ["` + screenshotURI(s) + `"]`)
	order += strings.Repeat(" ", 2<<20) // more than any other route reads
	both := iter.Mapper[int, studioReply]{MaxGoroutines: 2}.Map(make([]int, 2), func(*int) studioReply { return maintainer.send(http.MethodPost, submit, order) })
	equal(t, "the statuses of two posts at once", [2]int{min(both[0].status, both[1].status), max(both[0].status, both[1].status)}, [2]int{202, 409})
	equal(t, "the task that both name", both[0].RequestID, both[1].RequestID)
	done := s.awaitStudioTask(both[0].RequestID)
	equal(t, "the task", fmt.Sprint(done.Status, " ", done.Source, " ", done.Requester), "done studio maintainer")
	equal(t, "the fix", s.repo.File(s.onlyPull().Branch, "sum.sh"), fixedSum)
	equal(t, "images shown to the model", s.turns()[0].Images, 1)

	s.Kill()
	s.start()
	admin.expect(submit, order, http.StatusConflict, `"duplicate":true`, `"state":"done"`, done.ID)
	maintainer.expect("/api/github/repos", "", http.StatusOK, `"recent":[{"repository":"acme/widgets"`, `"reviewers":["colleague"]`)

	second := maintainer.expect("/api/library/run", file(`, "libraryTaskName": "readme-upkeep"`), http.StatusAccepted, `"ok":true`)
	limited := s.awaitStudioTask(second.RequestID)
	contains(t, "the hour's second task", fmt.Sprintf("%s %#v", limited.Status, limited.Failure), "failed", "limits.tasks_per_user_per_hour")
	contains(t, "its instruction", limited.Instruction, "README", "Make the sum add.")
	maintainer.expect("/api/library", "", http.StatusOK, `"tasks":[{"name":"readme-upkeep"`, `"name":"code-review"`)
	equal(t, "turns", len(s.turns()), 1)
}

const dictated = "Make the sum add, please."

// startSpeech starts a speech server that knows no Latin, and returns the
// variables that lead to it.
func startSpeech(t *testing.T) (*fakespeech.Server, []string) {
	t.Helper()
	server, err := fakespeech.Start(func(r fakespeech.Recording) string {
		if r.Language == "la" {
			return fakespeech.Event("error", "not Latin: "+dictated)
		}
		return fakespeech.Event("transcript", " "+dictated)
	})
	check.OK(t, err)
	t.Cleanup(server.Close)
	return server, []string{"WHISPER_SPEECH_HOST=" + server.Host, "WHISPER_SPEECH_PORT=" + strconv.Itoa(server.Port)}
}

func TestDictationIsTranscribedAndNeverLogged(t *testing.T) {
	speech, env := startSpeech(t)
	s := begin(t, scene{script: model.Always(), config: "log_level: debug", env: append(env, "MOLTEN_HUB_DEFAULT_REPOSITORY=acme/widgets")})
	admin := &studioUser{story: s, token: s.AdminToken}
	const status, transcribe = "/api/speech/status", "/api/speech/transcribe"
	longest := strings.Repeat("ab", 120*16000)

	admin.expect("/", "", http.StatusOK, `id="studio"`, `value="acme/widgets"`)
	admin.expect(status, "", http.StatusOK, fmt.Sprintf(`{"enabled":true,"reachable":true,"host":"127.0.0.1","port":%d,"language":"en","rate":16000`, speech.Port))
	admin.expect(transcribe, longest, http.StatusOK, `"text":"`+dictated+`"`, `"seconds":120`)
	admin.expect(transcribe+"?language=auto", "ab", http.StatusOK)
	heard := speech.Heard()
	equal(t, "the recordings", fmt.Sprintf("%d %q %t %q", heard[0].Chunks, heard[0].Language, string(heard[0].Audio) == longest, heard[1].Language), `120 "en" true ""`)

	equal(t, "the status for no audio", admin.send(http.MethodPost, transcribe, "").status, http.StatusBadRequest)
	admin.expect(transcribe, "abc", http.StatusBadRequest, `"code":"invalid_audio"`)
	admin.expect(transcribe+"?language=english", "ab", http.StatusBadRequest, `"code":"invalid_language"`)
	admin.expect(transcribe, longest+"ab", http.StatusRequestEntityTooLarge, `"code":"audio_too_long"`)
	admin.expect(transcribe+"?language=la", "ab", http.StatusBadGateway, "not Latin")
	speech.Close()
	admin.expect(status, "", http.StatusOK, `"enabled":true,"reachable":false`)
	admin.expect(transcribe, "ab", http.StatusBadGateway, `"code":"speech_failed"`)

	s.restartWith("dashboard: {automatic: true}\nspeech: {disabled: true}")
	admin.expect(transcribe, "ab", http.StatusServiceUnavailable, `"code":"speech_disabled"`)
	lacks(t, "the automatic dashboard", admin.expect("/", "", http.StatusOK, "Tasks").text, "studio")
	contains(t, "the log", s.Log(), "a dictation failed")
	lacks(t, "the log", s.Log(), dictated)
}
