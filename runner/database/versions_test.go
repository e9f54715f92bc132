package database_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

// specimen is a row with a value of the right type in every column of a table.
type specimen struct {
	table   string
	columns []string
	values  []any
}

// specimens makes a row for each table of an SQLite database. All texts are
// equal, so every reference finds its row.
func specimens(t *testing.T, db *database.DB) (all []specimen) {
	t.Helper()
	tables, err := database.Tables(db, t.Context())
	if err != nil || len(tables) == 0 {
		t.Fatalf("tables: %v, %v", tables, err)
	}
	samples := map[string]any{"TEXT": "it's \"é\"\t\\N\r\n", "BIGINT": int64(1) << 60, "BOOLEAN": true, "BYTEA": []byte{0, 0xff, '\\'}}
	for _, table := range tables {
		var columns string
		if err := db.QueryRowContext(t.Context(), `SELECT group_concat(name || ':' || type) FROM pragma_table_info($1)`, table).Scan(&columns); err != nil {
			t.Fatal(err)
		}
		s := specimen{table: table}
		for column := range strings.SplitSeq(columns, ",") {
			name, kind, _ := strings.Cut(column, ":")
			value, portable := samples[kind]
			if !portable {
				t.Fatalf("%s.%s is %s, which the two engines do not treat alike", table, name, kind)
			}
			if name == "position" { // every task has a first target
				value = 0
			}
			s.columns, s.values = append(s.columns, name), append(s.values, value)
		}
		all = append(all, s)
	}
	return all
}

func (s specimen) insert(t *testing.T, db *database.DB) {
	t.Helper()
	marks := make([]string, len(s.columns))
	for i := range marks {
		marks[i] = fmt.Sprint("$", i+1)
	}
	err := db.Write(t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(t.Context(), fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, s.table, strings.Join(s.columns, ", "), strings.Join(marks, ", ")), s.values...)
		return err
	})
	if err != nil {
		t.Fatalf("fill %s: %v", s.table, err)
	}
}

func (s specimen) expect(t *testing.T, db *database.DB) {
	t.Helper()
	tests := make([]string, len(s.columns))
	for i, column := range s.columns {
		tests[i] = fmt.Sprintf("%s = $%d", column, i+1)
	}
	var rows int
	err := db.QueryRowContext(t.Context(), fmt.Sprintf(`SELECT count(*) FROM %s WHERE %s`, s.table, strings.Join(tests, " AND ")), s.values...).Scan(&rows)
	if err != nil || rows != 1 {
		t.Errorf("%s has its row %d times: %v", s.table, rows, err)
	}
}

func TestEveryEarlierSchemaOpensWhole(t *testing.T) {
	t.Parallel()
	files, err := fs.Glob(os.DirFS("migrations"), "*.sql")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for n, name := range files {
		// A database that has passed a gap refuses the migration that later fills it.
		if prefix := fmt.Sprintf("%05d_", n+1); !strings.HasPrefix(name, prefix) {
			t.Fatalf("%s is where %s*.sql should be", name, prefix)
		}
	}
	for n, latest := range files[:len(files)-1] {
		t.Run(latest, func(t *testing.T) {
			t.Parallel()
			release := fstest.MapFS{}
			for _, name := range files[:n+1] {
				data, err := os.ReadFile("migrations/" + name)
				if err != nil {
					t.Fatal(err)
				}
				release[name] = &fstest.MapFile{Data: data}
			}
			rows := specimens(t, must(t)(database.OpenWith(t.Context(), "", t.TempDir(), release)))
			databases.EachURL(t, func(t *testing.T, url string) {
				dir := t.TempDir()
				db := must(t)(database.OpenWith(t.Context(), url, dir, release))
				for _, row := range rows {
					row.insert(t, db)
				}
				db.Close()
				db = must(t)(database.Open(t.Context(), url, dir))
				for _, row := range rows {
					row.expect(t, db)
				}
			})
		})
	}
}
