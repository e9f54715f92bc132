package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const maxRanked = 20

// tally is what was used, and what came of it, in some part of a period.
type tally struct {
	Name                 string // a day or a repository
	Tokens               int64
	Cost                 spend.Cost
	Merged, Closed, Open int64
}

// Pulls returns how many pull requests were opened.
func (t tally) Pulls() int64 { return t.Merged + t.Closed + t.Open }

// MergeRate leaves out the pull requests that are still open.
func (t tally) MergeRate() string {
	if t.Merged+t.Closed == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(t.Merged)/float64(t.Merged+t.Closed))
}

func (t *tally) use(day spend.Day) {
	t.Tokens, t.Cost = t.Tokens+day.Usage.Input+day.Usage.Output, t.Cost.Add(day.Cost)
}

func (t *tally) count(c store.PullCount) {
	switch c.State {
	case task.Merged:
		t.Merged += c.Pulls
	case task.Closed:
		t.Closed += c.Pulls
	default:
		t.Open += c.Pulls
	}
}

// period is the usage page's figures.
type period struct {
	Query url.Values
	Total tally
	Days  []tally // every one, in order
	Repos []tally // the most tokens first
}

func (d *Dashboard) usage(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	days, err := board.Number(query, "days", 30, 1, 366)
	if err != nil {
		return err
	}
	start := time.Now().UTC().AddDate(0, 0, 1-int(days))
	used, err := d.Board.Usage(r.Context(), start, query.Get("repository"))
	if err != nil {
		return err
	}
	pulls, err := d.Board.Pulls(r.Context(), start, query.Get("repository"))
	if err != nil {
		return err
	}
	p := sum(start, int(days), used, pulls)
	p.Query = query
	return ui.Render(w, r, http.StatusOK, usagePage(p))
}

func sum(start time.Time, days int, used []spend.Day, pulls []store.PullCount) period {
	p := period{Days: make([]tally, days)}
	byDay, byRepo := map[string]*tally{}, map[string]tally{}
	for i := range p.Days {
		p.Days[i].Name = start.AddDate(0, 0, i).Format(time.DateOnly)
		byDay[p.Days[i].Name] = &p.Days[i]
	}
	for _, entry := range used {
		if day := byDay[entry.Day]; day != nil { // midnight may just have passed
			repo := byRepo[entry.Repository]
			day.use(entry)
			repo.use(entry)
			p.Total.use(entry)
			repo.Name = entry.Repository
			byRepo[entry.Repository] = repo
		}
	}
	for _, c := range pulls {
		if day := byDay[c.Day]; day != nil {
			day.count(c)
			p.Total.count(c)
		}
	}
	p.Repos = slices.SortedFunc(maps.Values(byRepo), func(a, b tally) int {
		return cmp.Or(cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Name, b.Name))
	})
	return p
}

// peak returns the greatest of a figure among tallies.
func peak(tallies []tally, figure func(tally) int64) (most int64) {
	for _, t := range tallies {
		most = max(most, figure(t))
	}
	return most
}

func tokensOf(t tally) int64 { return t.Tokens }

// percent returns a length in a chart that is 100 across.
func percent(part, whole int64) string {
	return strconv.FormatFloat(100*float64(part)/float64(max(whole, 1)), 'f', 2, 64)
}
