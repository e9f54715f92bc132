package review

import (
	"slices"
	"strconv"
	"testing"
)

func TestClaims(t *testing.T) {
	t.Parallel()
	var l Ledger
	for n := range MaxPosted + 1 {
		l.Entries = append(l.Entries, Entry{Finding: Finding{ID: idPrefix + strconv.Itoa(n+1), Severity: Low}, State: Open})
	}
	l.Entries[MaxPosted].Severity = High
	first, second := Claim{"a", "1"}, Claim{"b", "1"}
	claim := func(c Claim, want int) []Entry {
		t.Helper()
		got := l.Claim(c, l.Open())
		if len(got) != want {
			t.Fatalf("%v took %d findings, want %d", c, len(got), want)
		}
		return got
	}
	if worst := claim(first, MaxPosted)[0]; worst.Severity != High {
		t.Errorf("the first to post is %+v, want the worst", worst)
	}
	claim(first, MaxPosted)
	claim(second, 1)
	l.Release(second, true)
	l.Release(first, false)
	claim(second, MaxPosted)
	l.Release(second, true)
	claim(first, 0)
}

func TestDismissals(t *testing.T) {
	t.Parallel()
	for order, want := range map[string][]string{
		"dismiss MH1":                            {"MH1"},
		"Dismiss mh2,MH3 and\r\nMH4, unlike MH5": {"mh2", "MH3", "MH4"},
		"do not dismiss MH1":                     nil,
		"dismiss the dialog, see MH1":            nil,
	} {
		if got := Dismissals(order); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", order, got, want)
		}
	}
}
