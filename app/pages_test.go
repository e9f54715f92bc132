package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// markup would be live if any page took it for HTML, Markdown, a link or a stream's field.
const markup = `javascript:alert(1)"><script>alert(1)</script><img src=x onerror=alert(1)> [a](javascript:alert(1)) ![b](https://elsewhere.example/b)` +
	"\r\revent: end\n\n<iframe>"

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	running, failed := s.furnish("widgets", markup), s.furnish("gadgets", markup)
	s.fail(failed.task, markup)
	filters := "?" + url.Values{"repository": {markup}, "requester": {markup}, "name": {markup}, "next": {markup}}.Encode()
	admin := s.admin()
	admin.header.Set("Accept", "text/html")

	for _, route := range s.table {
		for _, h := range []holdings{running, failed} {
			method, path, _ := h.request(t, route)
			for _, query := range []string{"", filters} {
				if method != http.MethodGet || route.For == auth.AdminOnly {
					continue
				}
				a := admin.get(path + query)
				if kind := a.Header.Get("Content-Type"); strings.HasPrefix(kind, "text/html") || kind == "text/event-stream" {
					a.lacks("<script>", "<img src=x", `<img src="http`, "<iframe", `="javascript:alert(1)"`, `href="javascript:`)
				} else if a.Header.Get("X-Content-Type-Options") != "nosniff" {
					t.Errorf("a browser may take %s for HTML", path)
				}
			}
		}
	}
	admin.get("/tasks/"+failed.task.ID).want(http.StatusOK, "&lt;script&gt;alert(1)&lt;/script&gt;", "Next step", "Proof", "Checks", "Findings", "Tier 2")
	admin.get("/live/tasks/"+running.task.ID).want(http.StatusOK, "data: event: end").lacks("\nevent: end", "\r")
}

func TestTasksAreFilteredAndPaged(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		s := newSite(t, db)
		widgets, gadgets := s.install("widgets", nil), s.install("gadgets", nil)
		reader := s.person(widgets.Collaborator("reader", fakegithub.Read))
		now := time.Now()
		for _, made := range []struct {
			name   string
			repos  []*fakegithub.Repo
			change func(*task.Task)
		}{
			{"a", []*fakegithub.Repo{widgets}, func(t *task.Task) { t.UpdatedAt = now.Add(time.Second) }},
			{"b", []*fakegithub.Repo{gadgets}, func(t *task.Task) { t.Status = task.Failed }},
			{"c", []*fakegithub.Repo{widgets}, func(t *task.Task) { t.Kind, t.Status = task.Ask, task.Done }},
			{"d", []*fakegithub.Repo{widgets, gadgets}, func(t *task.Task) { t.Status = task.Waiting }},
			{"e", []*fakegithub.Repo{widgets, gadgets}, func(t *task.Task) { t.Orders[0].Requester = "Visitor" }},
			{"f", []*fakegithub.Repo{widgets}, func(*task.Task) {}},
		} {
			t := s.newTask(made.name, made.repos...)
			t.UpdatedAt = now // a tie must not lose a task between pages
			made.change(t)
			s.save(t)
		}
		inAPI := func(v *visitor, query string) (names string) {
			for after := ""; ; {
				var page struct {
					Tasks []struct{ Instruction string }
					Next  string
				}
				s.must(json.Unmarshal([]byte(v.get("/api/tasks?limit=1&after="+after+"&"+query).want(http.StatusOK).text), &page))
				for _, t := range page.Tasks {
					names += t.Instruction
				}
				if after = page.Next; after == "" {
					return names
				}
			}
		}
		onPages := func(v *visitor, query string) (names string) {
			for address := "/?limit=2&" + query; address != ""; {
				page := v.get(address).want(http.StatusOK).text
				for _, card := range strings.Split(page, `class="title"`)[1:] {
					names += between(card, ">", "<")
				}
				address = strings.ReplaceAll(between(page, `rel="next" href="`, `"`), "&amp;", "&")
			}
			return names
		}
		for query, want := range map[string][]string{
			"":                                   {"fedcba", "afedcb", "fca", "afc"},
			"status=active":                      {"feda", "afed", "fa", "af"},
			"status=FAILED":                      {"b", "b", "", ""},
			"kind=ask&repository=ACME/Widgets":   {"c", "c", "c", "c"},
			"requester=@visitor":                 {"e", "e", "", ""},
			"repository=acme/nothing":            {"", "", "", ""},
			"requester=%00%ff&repository=%00%ff": {"", "", "", ""},
		} {
			got := []string{inAPI(s.admin(), query), onPages(s.admin(), query), inAPI(reader, query), onPages(reader, query)}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%q, for the admin and a reader (-want +got):\n%s", query, diff)
			}
		}
		for query, complaint := range map[string]string{"status=busy": "status must be one of", "limit=101": "from 1 to 100", "after=x": "after must be", "after=1-%00": "after must be"} {
			reader.get("/api/tasks?"+query).want(http.StatusBadRequest, complaint)
		}
		reader.get("/api/tasks/%00").want(http.StatusNotFound)
	})
}

func between(text, start, end string) string {
	_, rest, _ := strings.Cut(text, start)
	inside, _, _ := strings.Cut(rest, end)
	return inside
}

func TestDeliveriesSayWhyNothingHappened(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	h := s.furnish("widgets", "ordinary")
	reader := s.person(h.repo.Collaborator("reader", fakegithub.Read))
	live := reader.get("/live/deliveries?state=ignored").want(http.StatusOK, "issue_comment", "acme/widgets #1", "maintainer", "/agent").lacks(h.guid)
	h.repo.Issues()[0].Comment(s.github.User("reader"), "Another remark.")
	live.readUntil("<span>reader</span>")

	var all, paged []string
	list := func(query string, into *[]string) (next string) {
		var page struct {
			Deliveries []struct{ GUID string }
			Next       string
		}
		s.must(json.Unmarshal([]byte(reader.get("/api/deliveries?"+query).text), &page))
		for _, d := range page.Deliveries {
			*into = append(*into, d.GUID)
		}
		return page.Next
	}
	list("", &all)
	for next := list("limit=1", &paged); next != ""; {
		next = list("limit=1&after="+next, &paged)
	}
	if !slices.Equal(all, paged) || slices.Index(all, h.guid) != 1 {
		t.Errorf("the list is %v and its pages %v; want the stored %s second", all, paged, h.guid)
	}
}

func TestAHugeTranscriptComesInParts(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	running := s.newTask("ordinary", s.install("widgets", nil))
	s.save(running)
	events := make([]store.Event, 1000)
	for i := range events {
		events[i] = store.Event{Kind: store.Output, Text: fmt.Sprintf("start-%d.%s\n\x1b[31mend-%d.", i+1, strings.Repeat("x", 4<<10), i+1)}
	}
	s.say(running, events...)
	admin, page := s.admin(), "/tasks/"+running.ID

	if a := admin.get(page).want(http.StatusOK, "end-901.", "end-1000.", "transcript?after=800").lacks("end-900.", "start-1000.", "[31m"); len(a.text) > 300<<10 {
		t.Errorf("the page has %d bytes", len(a.text))
	}
	admin.get(page+"/transcript?after=100").want(http.StatusOK, "start-101.", "end-200.", "transcript?after=200", `data-stream=""`).lacks("end-100.", "end-201.")
	admin.get(page+"/transcript.txt").want(http.StatusOK, "start-1.", "end-500.", "end-1000.")
	admin.get("/api"+page+"/events?after=999").want(http.StatusOK, `"seq":1000`).lacks(`"seq":999`)
	admin.get("/live"+page).want(http.StatusOK, "end-501.").lacks("end-500.")

	resumed := admin.get("/live"+page+"?after=999").want(http.StatusOK, "id: 1000\n").lacks("end-999.")
	s.say(running, store.Event{Kind: store.Command, Text: "make check"})
	resumed.readUntil("make check")
	s.stopped()
	resumed.readToEnd()
	admin.get("/readyz").want(http.StatusServiceUnavailable)
}

func TestAHugeDiffIsCut(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	running := s.newTask("ordinary", s.install("widgets", nil))
	s.save(running)
	patch := "diff --git a/small b/small\n--- a/small\n+++ b/small\n@@ -7,2 +7,2 @@\n same\n-old\n+new\n" +
		"diff --git a/big b/big\nnew file mode 100644\n--- /dev/null\n+++ b/big\n@@ -0,0 +1,9000 @@\n" + strings.Repeat("+line\n", 9000)
	s.must(s.Store.Write(t.Context(), func(tx store.Tx) error {
		return tx.AddDiff(t.Context(), running.ID, store.Diff{SHA: "abc", Patch: patch})
	}))

	s.admin().get("/tasks/"+running.ID+"/diff").
		want(http.StatusOK, "<td>8</td><td></td><td>-old</td>", "<td></td><td>8</td><td>+new</td>", "+9000", "too large").lacks("<td>3000</td>")
}

func TestMergeRate(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	repo := s.install("widgets", nil)
	// The last is a retried task, which takes its merged pull request for open.
	for _, pull := range []task.Pull{
		{Number: 2, Own: true, State: task.Merged}, {Number: 3, Own: true, State: task.Merged}, {Number: 4, Own: true, State: task.Closed},
		{Number: 5, Own: true}, {Number: 6, State: task.Merged}, {Number: 2, Own: true},
	} {
		made := s.newTask("ordinary", repo)
		made.Primary().Pull = pull
		s.save(made)
	}
	s.exec(`DELETE FROM tasks`)
	s.admin().get("/usage").want(http.StatusOK, "<b>67%</b>", "2 merged", "1 closed", "1 open")
	s.admin().get("/usage?days=0").want(http.StatusBadRequest, "from 1 to 366")
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		s := newSite(t, db)
		h := s.furnish("widgets", "ordinary")
		s.admin().get("/tasks/" + h.task.ID)
		s.stranger().get("/chosen/by/the/client")
		s.admin().get("/metrics").want(http.StatusOK,
			`moltenhub_tasks{status="running"} 1`, `moltenhub_tasks{status="failed"} 0`, `moltenhub_tokens_today{kind="output"} 234`,
			"moltenhub_pending_deliveries 1", "moltenhub_oldest_queued_task_seconds 0", "go_goroutines",
			`_count{code="200",route="POST /api/github/hook"} 1`, `_count{code="200",route="GET /tasks/{id}"} 1`, `_count{code="401",route="/"} 1`,
		).lacks("widgets", h.task.ID, "chosen")
	})
}
