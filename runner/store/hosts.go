package store

import (
	"context"
	"database/sql"
)

// PackageHosts returns, sorted, the hosts that a repository's trusted set-up has used.
func (r Reader) PackageHosts(ctx context.Context, repo string) ([]string, error) {
	return collect(ctx, r, "package hosts", func(rows *sql.Rows) (host string, err error) {
		err = rows.Scan(&host)
		return host, err
	}, `SELECT host FROM package_hosts WHERE repo = $1 ORDER BY host`, repo)
}

// AddPackageHosts adds to a repository's package hosts.
func (tx Tx) AddPackageHosts(ctx context.Context, repo string, hosts []string) error {
	for _, host := range hosts {
		err := tx.exec(ctx, "add package host", `INSERT INTO package_hosts (repo, host) VALUES ($1, $2) ON CONFLICT DO NOTHING`, repo, host)
		if err != nil {
			return err
		}
	}
	return nil
}

// ForgetPackageHosts deletes a repository's package hosts.
func (tx Tx) ForgetPackageHosts(ctx context.Context, repo string) error {
	return tx.exec(ctx, "forget package hosts", `DELETE FROM package_hosts WHERE repo = $1`, repo)
}
