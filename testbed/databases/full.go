//go:build full

package databases

const withPostgres = true
