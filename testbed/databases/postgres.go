package databases

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"testing"
)

// PostgresURL creates an empty PostgreSQL database, which lasts until the test
// ends, and returns its URL. A plain `make test` must not reach it.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	s := administer(tb, `CREATE DATABASE `+name)
	tb.Cleanup(func() { administer(tb, `DROP DATABASE `+name+` WITH (FORCE)`) })
	return s.url(name)
}

// Outage cuts every connection to a database from PostgresURL, and has new ones
// refused until restore is called. Other databases are not affected.
func Outage(tb testing.TB, databaseURL string) (restore func()) {
	tb.Helper()
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		tb.Fatal(err)
	}
	name := strings.TrimPrefix(parsed.Path, "/")
	administer(tb, `ALTER DATABASE `+name+` ALLOW_CONNECTIONS false`)
	administer(tb, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1`, name)
	return func() { administer(tb, `ALTER DATABASE `+name+` ALLOW_CONNECTIONS true`) }
}

func administer(tb testing.TB, statement string, args ...any) *Server {
	tb.Helper()
	s, err := sharedServer()
	if err != nil {
		tb.Fatalf("start PostgreSQL: %v", err)
	}
	// The test's own context has ended by the time its clean-ups run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tb.Context()), patience)
	defer cancel()
	if err := s.exec(ctx, statement, args...); err != nil {
		tb.Fatalf("%s: %v", statement, err)
	}
	return s
}
