package studio

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/library"
)

// library lists the library's tasks: the most used first, and then by name.
func (s *Studio) library(w http.ResponseWriter, r *http.Request) error {
	uses, err := s.Store.LibraryUses(r.Context())
	if err != nil {
		return err
	}
	tasks := slices.SortedStableFunc(slices.Values(s.Library.All()), func(a, b library.Task) int { return cmp.Compare(uses[b.Name], uses[a.Name]) })
	return auth.Respond(w, http.StatusOK, struct {
		OK    bool           `json:"ok"`
		Tasks []library.Task `json:"tasks"`
	}{true, tasks})
}
