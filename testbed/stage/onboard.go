package stage

import (
	"context"
	"regexp"
)

// Unconfigured is the [Options.Env] of a server that has no App, no model key
// and no admin token, and so shows its set-up page.
func Unconfigured() []string {
	return []string{"GITHUB_APP_INTEGRATION_ID=", "GITHUB_APP_WEBHOOK_SECRET=", "GITHUB_APP_PRIVATE_KEY=", "OPENAI_API_KEY=", "MOLTENHUB_ADMIN_TOKEN="}
}

var setupLink = regexp.MustCompile(`(http\S+/setup\?token=(\w+))\n`)

// SetupLink waits for the link that a server without an App prints, and takes
// the admin token from it.
func (s *Stage) SetupLink(ctx context.Context) (link string, err error) {
	err = Until(ctx, func() (bool, error) {
		if match := setupLink.FindStringSubmatch(s.Log()); match != nil {
			link, s.AdminToken = match[1], match[2]
		}
		return link != "", nil
	})
	return link, err
}
