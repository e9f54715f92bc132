package e2e_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// editsOnce is a script whose first turn runs a command. The turns that continue
// it only answer, so what they publish is what was kept.
func editsOnce(steps ...model.Step) model.Script {
	done := answers("changed", "Add instead of subtracting", "The sum adds.")
	return inOrder(append(steps, done), []model.Step{done})
}

func TestTokenBudgetsStopATurnAndKeepItsWork(t *testing.T) {
	s := begin(t, scene{script: editsOnce(model.Shell(fixSum)), config: "limits: {tokens: {task: 100}}"})
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "budget of 100 tokens", "`limits.tokens.task`", "/agent retry")

	for config, key := range map[string]string{
		"{repository: {daily: 100}}":     "repository.daily",
		"{installation: {monthly: 100}}": "installation.monthly",
	} {
		s.restartWith("limits: {tokens: " + config + "}")
		s.command("/agent retry")
		s.awaitComment(s.issue, "`limits.tokens."+key+"`")
	}
	equal(t, "model calls past the budgets", len(s.Model.Requests()), 1)
	s.nothingPublished()

	s.restartWith("limits: {tokens: {task: unlimited}}")
	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
}

func TestUsageIsMoneyAndOutlivesItsTask(t *testing.T) {
	const settings = "agent: {model: '=priced'}\nprices: {'=Priced': {input: 1000, cached_input: 100, output: 10000}}\n"
	s := begin(t, scene{config: settings})
	s.fix()
	var used model.Usage
	for _, request := range s.Model.Requests() {
		used = model.Usage{Input: used.Input + request.Usage.Input, CachedInput: used.CachedInput + request.Usage.CachedInput, Output: used.Output + request.Usage.Output}
	}
	dollars := float64((used.Input-used.CachedInput)*1000+used.CachedInput*100+used.Output*10000) / 1e6
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), fmt.Sprintf(" tokens · $%d.", int(dollars+0.005)))
	id := s.tasks()[0].ID

	s.restartWith(settings + "tasks: {retention: 1ms}")
	s.until("the task to be forgotten", func() bool { return len(s.tasks()) == 0 })
	_, text := s.adminSends(http.MethodGet, "/api/usage.csv?repository=ACME/widgets", "")
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) != 2 {
		t.Fatalf("got %q, %v; want headings and one row", text, err)
	}
	equal(t, "the row", strings.Join(rows[1][1:], " "),
		fmt.Sprintf("acme/widgets maintainer %s '=priced implement %d %d %d %.6f", id, used.Input, used.CachedInput, used.Output, dollars))

	_, days := s.adminSends(http.MethodGet, "/api/usage?from="+rows[1][0], "")
	contains(t, "usage by day", days, `"repository":"acme/widgets"`, fmt.Sprintf(`"output":%d`, used.Output))
	status, _ := s.adminSends(http.MethodGet, "/api/usage.csv?from=yesterday", "")
	equal(t, "the status for a bad day", status, http.StatusBadRequest)
	equal(t, "the status without a token", s.knock("/api/usage.csv", ""), http.StatusUnauthorized)
}

func TestCommandsAreLimitedByTeamAndByHour(t *testing.T) {
	s := begin(t, scene{
		script: model.Always(replies("It subtracts.")),
		config: "limits: {tasks_per_user_per_hour: 1, teams: [absent, '@Acme/core']}",
		github: fakegithub.Options{Permissions: map[string]string{"members": "read"}},
	})
	colleague := s.repo.Collaborator("colleague", fakegithub.Write)
	s.GitHub.Join(s.GitHub.Team("core"), s.maintainer)
	s.issue.Comment(colleague, "/agent ask why")
	contains(t, "the refusal", s.awaitEnd(s.issue, 1), "colleague is in none of the teams", "`limits.teams`")
	equal(t, "tasks", len(s.tasks()), 0)

	s.command("/agent ask why")
	contains(t, "the first answer", s.awaitEnd(s.issue, 2), "It subtracts.")
	s.command("/agent ask why again")
	contains(t, "the second task", s.awaitEnd(s.issue, 3), "**Failed.**", "`limits.tasks_per_user_per_hour`")
	equal(t, "turns", len(s.turns()), 1)

	s.restartWith("limits: {tasks_per_user_per_hour: 2}")
	s.command("/agent retry")
	s.await("the second answer", func() bool { return strings.Contains(s.issue.BotComments()[2].Body(), "It subtracts.") })
}

func TestPausedWorkWaitsAndLosesNothing(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{script: editsOnce(model.Hold(gate), model.Shell(fixSum)), config: "limits: {paused: true}\ntasks: {poll: 100ms}"})
	other := s.repo.OpenIssue(s.maintainer, "Another", "")
	other.Comment(s.maintainer, "/agent fix this")
	s.command("/agent fix this")
	s.awaitComment(s.issue, "`limits.paused`")
	s.command("/agent status")
	contains(t, "the status", s.awaitComment(s.issue, "Tasks here"), "Waiting", "paused")
	s.awaitComment(other, "`limits.paused`")
	other.Comment(s.maintainer, "/agent stop")
	s.awaitComment(other, "**Stopped.**")
	equal(t, "model calls while paused", len(s.Model.Requests()), 0)

	// Without the setting the task goes on, until the switch cuts its turn short.
	s.restartWith("")
	s.awaitModel(1)
	_, answer := s.adminSends(http.MethodPut, "/api/pause", `{"paused": true}`)
	contains(t, "the switch", answer, `"paused":true`)
	close(gate)
	s.awaitComment(s.issue, "pause switch")
	equal(t, "model calls", len(s.Model.Requests()), 1)
	s.nothingPublished()

	status, _ := s.adminSends(http.MethodPut, "/api/pause", `{}`)
	equal(t, "the status for an empty request", status, http.StatusBadRequest)
	s.adminSends(http.MethodPut, "/api/pause", `{"paused": false}`)
	s.awaitComment(s.issue, "**Done.**")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
}

func TestSizeCapsKeepTheWork(t *testing.T) {
	const fills = fixSum + ` && seq 2000 | tee numbers.txt`
	s := begin(t, scene{
		script: editsOnce(model.Shell(fills), model.Shell(`head -c 40000000 /dev/zero > "$TMPDIR/ballast"`), model.Hold(nil)),
		config: "limits: {workspace_size: 32MiB, log_size: 1KiB}",
	})
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "grew past 32 MiB", "`limits.workspace_size`")
	id := s.tasks()[0].ID
	s.must(s.Terminate()()) // the database has one user at a time
	db, err := database.Open(t.Context(), s.DatabaseURL, s.DataDir)
	s.must(err)
	events, err := store.New(db).Events(t.Context(), id, 0, 100)
	db.Close()
	s.must(err)
	transcript := fmt.Sprint(events)
	contains(t, "the transcript", transcript, "seq 2000", "reached 1.0 KiB (limits.log_size)")
	lacks(t, "the transcript", transcript, "ballast")

	s.startWith("limits: {diff_size: 4KiB}")
	s.command("/agent retry")
	contains(t, "the status comment", s.awaitComment(s.issue, "`limits.diff_size`"), "larger than 4.0 KiB")
	s.nothingPublished()

	s.restartWith("")
	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	pull := s.onlyPull()
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	equal(t, "numbers.txt is pushed", slices.Contains(s.repo.Paths(pull.Branch), "numbers.txt"), true)
	equal(t, "turns", len(s.turns()), 2)
}

func TestWorkspaceCapStopsSetUp(t *testing.T) {
	s := begin(t, scene{settings: "setup: [{run: 'head -c 9000000 /dev/zero > ballast; sleep 600'}]\n", config: "limits: {workspace_size: 8MiB}"})
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "grew past 8.0 MiB", "`limits.workspace_size`")
	equal(t, "model calls", len(s.Model.Requests()), 0)
}

func TestTeamsHoldOnTheDashboard(t *testing.T) {
	s := begin(t, scene{
		config: "server: {public_url: '" + studioHome + "'}\nlimits: {paused: true, teams: [core]}",
		env:    []string{"GITHUB_OAUTH_CLIENT_ID=" + fakegithub.ClientID, "GITHUB_OAUTH_CLIENT_SECRET=" + fakegithub.ClientSecret},
		github: fakegithub.Options{Permissions: map[string]string{"members": "read"}},
	})
	s.GitHub.Join(s.GitHub.Team("core"), s.maintainer)
	s.command("/agent fix this")
	s.awaitComment(s.issue, "`limits.paused`")
	colleague, member := s.signInToStudio(s.repo.Collaborator("colleague", fakegithub.Write)), s.signInToStudio(s.maintainer)
	for _, action := range []string{"/stop", "/retry"} {
		path := "/api/tasks/" + s.tasks()[0].ID + action
		colleague.expect(path, "{}", http.StatusForbidden, "limits.teams")
		member.expect(path, "{}", http.StatusOK)
	}
}
