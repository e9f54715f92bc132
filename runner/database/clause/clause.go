// Package clause builds the WHERE clause of a query whose filters are optional.
package clause

import (
	"strconv"
	"strings"
)

// Where is conditions that must all hold. The zero Where always holds.
type Where struct {
	Args       []any
	conditions []string
}

// Add adds a condition, in which each ? stands for the next of args.
func (w *Where) Add(condition string, args ...any) {
	for _, arg := range args {
		w.Args = append(w.Args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(w.Args)), 1)
	}
	w.conditions = append(w.conditions, condition)
}

// Among keeps a column to the given ids: nil allows any, and an empty list none.
// They are spelled out, because there may be more than a query can have parameters.
func (w *Where) Among(column string, ids []int64) {
	switch {
	case ids == nil:
	case len(ids) == 0:
		w.Add("FALSE")
	default:
		var list []byte
		for _, id := range ids {
			list = strconv.AppendInt(append(list, ','), id, 10)
		}
		w.Add(column + " IN (" + string(list[1:]) + ")")
	}
}

// In keeps a column to a few values, of which there must be at least one.
func In[T ~string](w *Where, column string, values []T) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = string(value)
	}
	w.Add(column+" IN (?"+strings.Repeat(", ?", len(values)-1)+")", args...)
}

func (w Where) String() string {
	if len(w.conditions) == 0 {
		return "TRUE"
	}
	return strings.Join(w.conditions, " AND ")
}
