//go:build race

package e2e_test

// The race detector has to be in the binary to see the server's races.
var buildFlags = []string{"-race"}
