package spend

import (
	"context"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
)

// WriteCSV writes the matching entries under a row of headings. The cost of a
// model without a price is empty. Nothing is written if the ledger cannot be read.
func (l *Ledger) WriteCSV(ctx context.Context, w io.Writer, q Query) error {
	entries, err := l.store.UsageEntries(ctx, q)
	if err != nil {
		return err
	}
	rows := [][]string{{"day", "repository", "requester", "task", "model", "step", "input_tokens", "cached_input_tokens", "output_tokens", "cost_usd"}}
	for _, e := range entries {
		dollars := ""
		if cost := l.cost(e.Model, e.Usage); cost.Priced {
			dollars = strconv.FormatFloat(cost.Dollars, 'f', 6, 64)
		}
		rows = append(rows, []string{
			e.Day, text(e.Repository), text(e.Requester), text(e.Task), text(e.Model), text(e.Step),
			strconv.FormatInt(e.Input, 10), strconv.FormatInt(e.CachedInput, 10), strconv.FormatInt(e.Output, 10), dollars,
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

var (
	// Where the list separator is a semicolon or a tab, a cell starts after one too.
	formula = regexp.MustCompile(`(^|[;\t\r\n])([\s\pZ"]*[=+\-@＝＋－＠])`)
	numeric = regexp.MustCompile(`^[\d.][\d.,/:eE+-]*$`)
)

// text keeps a spreadsheet from taking a cell for a formula, a number or a date.
func text(cell string) string {
	if numeric.MatchString(cell) {
		return "'" + cell
	}
	return formula.ReplaceAllString(cell, "$1'$2")
}
