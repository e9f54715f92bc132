package fleet

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moltenhub-app/moltenhub/runner/database/clause"
)

const fullName = `LOWER(owner || '/' || name)`

// Named returns the repository called "owner/name", in any letter case.
func (f *Fleet) Named(ctx context.Context, name string) (Repo, error) {
	if !searchable(name) {
		return Repo{}, ErrNotFound
	}
	repos, err := read(ctx, f.db, `WHERE `+fullName+` = $1`, strings.ToLower(name))
	if err != nil {
		return Repo{}, err
	}
	if len(repos) == 0 {
		return Repo{}, ErrNotFound
	}
	return repos[0], nil
}

// Search asks for a page of repositories, by full name.
type Search struct {
	Repos []int64 // nil for any
	Text  string  // a part of the full name
	After string  // the full name that ended the page before
	Limit int
}

// Search returns a page of repositories.
func (f *Fleet) Search(ctx context.Context, s Search) ([]Repo, error) {
	if !searchable(s.Text) || !searchable(s.After) {
		return nil, nil
	}
	var where clause.Where
	where.Among("id", s.Repos)
	literal := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(strings.ToLower(s.Text))
	where.Add(fullName+` LIKE ? ESCAPE '!' AND `+fullName+` > ?`, "%"+literal+"%", strings.ToLower(s.After))
	return read(ctx, f.db, fmt.Sprintf(`WHERE %s ORDER BY %s LIMIT %d`, where, fullName, s.Limit), where.Args...)
}

// searchable rules out what no name holds and a database would refuse.
func searchable(text string) bool {
	const longest = 256
	return len(text) <= longest && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
