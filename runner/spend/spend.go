// Package spend reads the usage ledger as money.
//
// The ledger holds tokens. Prices are applied when it is read, so a price that
// is given or corrected later holds for the past too.
package spend

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Prices is the prices section of the operator's settings, by model.
type Prices map[string]Price

// Price is in US dollars for a million tokens.
type Price struct {
	Input       *float64 `yaml:"input"`
	CachedInput *float64 `yaml:"cached_input"` // default: Input
	Output      *float64 `yaml:"output"`
}

// Normalize implements yamlfile.Normalizer.
func (p *Price) Normalize() error {
	if p.CachedInput == nil {
		p.CachedInput = p.Input
	}
	keys := []string{"input", "cached_input", "output"}
	for i, price := range []*float64{p.Input, p.CachedInput, p.Output} {
		if price == nil || *price < 0 || math.IsNaN(*price) || math.IsInf(*price, 0) {
			return yamlfile.Invalid(keys[i], "must be the dollars for a million tokens, zero or more")
		}
	}
	return nil
}

// Cost is money, as far as prices are known.
type Cost struct {
	Dollars float64 `json:"dollars"`
	// Priced and Unpriced say whether there is usage with and without a price.
	Priced   bool `json:"priced"`
	Unpriced bool `json:"unpriced"`
}

// Add returns the sum of c and other.
func (c Cost) Add(other Cost) Cost {
	return Cost{c.Dollars + other.Dollars, c.Priced || other.Priced, c.Unpriced || other.Unpriced}
}

// String words the cost for people. It is empty if nothing has a price.
func (c Cost) String() string {
	amount := "$" + humanize.FormatFloat("#,###.##", c.Dollars)
	switch {
	case !c.Priced:
		return ""
	case c.Unpriced:
		return "at least " + amount
	case c.Dollars > 0 && c.Dollars < 0.005:
		return "under $0.01"
	}
	return amount
}

// Ledger is the usage ledger with prices.
type Ledger struct {
	store  *store.Store
	prices Prices
}

// New returns the ledger in s. The prices must have been normalized.
func New(s *store.Store, prices Prices) *Ledger {
	l := &Ledger{store: s, prices: Prices{}}
	for model, price := range prices {
		if price != (Price{}) { // a key without a value gives no price
			l.prices[strings.ToLower(model)] = price
		}
	}
	return l
}

func (l *Ledger) cost(model string, u gateway.Usage) Cost {
	p, ok := l.prices[strings.ToLower(model)]
	if !ok {
		return Cost{Unpriced: true}
	}
	perMillion := float64(u.Input-u.CachedInput)*(*p.Input) + float64(u.CachedInput)*(*p.CachedInput) + float64(u.Output)*(*p.Output)
	return Cost{Dollars: perMillion / 1e6, Priced: true}
}

// Query picks entries of the ledger.
type Query = store.UsageQuery

// Total is a sum of entries.
type Total struct {
	Usage gateway.Usage `json:"usage"`
	Cost  Cost          `json:"cost"`
}

func (l *Ledger) add(t Total, e store.UsageEntry) Total {
	return Total{t.Usage.Add(e.Usage), t.Cost.Add(l.cost(e.Model, e.Usage))}
}

// Total sums the matching entries.
func (l *Ledger) Total(ctx context.Context, q Query) (Total, error) {
	entries, err := l.store.UsageEntries(ctx, q)
	var total Total
	for _, e := range entries {
		total = l.add(total, e)
	}
	return total, err
}

// Day is what one repository used on one day.
type Day struct {
	Day        string `json:"day"` // UTC, as 2006-01-02
	Repository string `json:"repository"`
	Total
}

// Days sums the matching entries by day and repository, in that order.
func (l *Ledger) Days(ctx context.Context, q Query) ([]Day, error) {
	entries, err := l.store.UsageEntries(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("sum usage by day: %w", err)
	}
	days := []Day{}
	for i, e := range entries {
		if i == 0 || e.Day != entries[i-1].Day || e.Repository != entries[i-1].Repository {
			days = append(days, Day{Day: e.Day, Repository: e.Repository})
		}
		last := &days[len(days)-1]
		last.Total = l.add(last.Total, e)
	}
	return days, nil
}
