package tools

import "path/filepath"

// Probot returns the script of a Probot app with an empty handler.
func Probot() (string, error) {
	_, err := installed("probot", "probot")
	return filepath.Join(Root(), "testbed", "tools", "probot", "app.js"), err
}

// Payloads returns the path of a JSON list of events, each with payloads that GitHub has sent.
func Payloads() (string, error) {
	return installed("probot", "@octokit/webhooks-examples/api.github.com/index.json")
}
