package spend_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

var (
	noon    = time.Date(2030, 3, 2, 12, 0, 0, 0, time.UTC)
	widgets = task.Repo{ID: 1, Installation: 9, Owner: "acme", Name: "widgets"}
	gadgets = task.Repo{ID: 2, Installation: 9, Owner: "acme", Name: "gadgets"}
	call    = gateway.Usage{Input: 3e6, CachedInput: 2e6, Output: 1e6}
)

func taskIn(id string, where task.Location) *task.Task {
	return task.New(id, task.Request{Order: task.Order{Requester: "007"}, Targets: []task.Location{where}}, noon)
}

func record(t *testing.T, s *store.Store, by *task.Task, model string, at time.Time) {
	t.Helper()
	check.OK(t, s.Write(t.Context(), func(tx store.Tx) error { return tx.AddUsage(t.Context(), by, model, call, at) }))
}

func prices(text string) (spend.Prices, error) {
	var file struct {
		Prices spend.Prices `yaml:"prices"`
	}
	err := yamlfile.Decode([]byte("prices: "+text), &file)
	return file.Prices, err
}

func TestLedgerByPeriodAndRepository(t *testing.T) {
	t.Parallel()
	known, err := prices("{Large: {input: 1, cached_input: 0.25, output: 10}, small: {input: 1, output: 0}, unknown: }")
	check.OK(t, err)
	databases.Each(t, func(t *testing.T, db *database.DB) {
		s, a := store.New(db), taskIn("a", task.Location{GitHub: widgets})
		local := taskIn("c", task.Location{URL: "/srv/one"})
		for _, daysAgo := range []int{0, 1, 2} { // the last is in February
			record(t, s, a, "large", noon.AddDate(0, 0, -daysAgo))
		}
		record(t, s, a, "small", noon)
		record(t, s, taskIn("b", task.Location{GitHub: gadgets}), "unknown", noon)
		record(t, s, local, "large", noon.AddDate(0, 0, -1))
		record(t, s, taskIn("d", task.Location{URL: "/srv/two"}), "large", noon.AddDate(0, 0, -1))

		for by, want := range map[*task.Task]limits.Budgets{
			a:     {Task: 16e6, Repository: limits.Periods{Daily: 8e6, Monthly: 12e6}, Installation: limits.Periods{Daily: 12e6, Monthly: 16e6}},
			local: {Task: 4e6, Repository: limits.Periods{Monthly: 4e6}, Installation: limits.Periods{Monthly: 8e6}},
		} {
			if got, err := s.Used(t.Context(), by, noon); err != nil || got != want {
				t.Errorf("task %s has used %+v, %v; want %+v", by.ID, got, err, want)
			}
		}

		days, err := spend.New(s, known).Days(t.Context(), spend.Query{From: noon, To: noon})
		want := []spend.Day{
			{Day: "2030-03-02", Repository: "acme/gadgets", Total: spend.Total{Usage: call, Cost: spend.Cost{Unpriced: true}}},
			{Day: "2030-03-02", Repository: "acme/widgets", Total: spend.Total{Usage: call.Add(call), Cost: spend.Cost{Dollars: 11.5 + 3, Priced: true}}},
		}
		if diff := cmp.Diff(want, days); err != nil || diff != "" {
			t.Errorf("days: %v (-want +got):\n%s", err, diff)
		}
	})
}

func TestCellsStayText(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		s := store.New(db)
		for model, want := range map[string]string{
			"gpt-5": "gpt-5", `a,"b"`: `a,"b"`, "=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "-2": "'-2", "a; =1": "a;' =1", "1e5": "'1e5",
		} {
			record(t, s, taskIn(model, task.Location{GitHub: widgets}), model, noon)
			var out strings.Builder
			check.OK(t, spend.New(s, nil).WriteCSV(t.Context(), &out, spend.Query{Task: model}))
			rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
			if err != nil || len(rows) != 2 || rows[1][2] != "'007" || rows[1][4] != want || rows[1][9] != "" {
				t.Errorf("%q: got %q, %v; want the model as %q, and no cost", model, rows, err, want)
			}
		}
	})
}

func TestAllowanceRenewsWithTheHour(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		for _, try := range []struct {
			id    string
			after time.Duration
			want  bool
		}{{"a", 0, true}, {"a", time.Minute, true}, {"b", 59 * time.Minute, false}, {"b", time.Hour, true}} {
			var got bool
			err := store.New(db).Write(t.Context(), func(tx store.Tx) (err error) {
				got, err = tx.Admit(t.Context(), taskIn(try.id, task.Location{}), 1, noon.Add(try.after))
				return err
			})
			if err != nil || got != try.want {
				t.Errorf("%+v: got %t, %v", try, got, err)
			}
		}
	})
}

func TestIncompletePricesAreRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"{m: {input: 1}}", "{m: {input: -1, output: 1}}", "{m: {input: .nan, output: 1}}", "{m: {}}"} {
		if _, err := prices(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestCostInWords(t *testing.T) {
	t.Parallel()
	for cost, want := range map[spend.Cost]string{
		{Unpriced: true}:                           "",
		{Priced: true}:                             "$0.00",
		{Dollars: 0.001, Priced: true}:             "under $0.01",
		{Dollars: 1234.567, Priced: true}:          "$1,234.57",
		{Dollars: 2, Priced: true, Unpriced: true}: "at least $2.00",
	} {
		if got := cost.String(); got != want {
			t.Errorf("%+v: got %q, want %q", cost, got, want)
		}
	}
}
