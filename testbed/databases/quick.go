//go:build !full

package databases

const withPostgres = false
