//go:build full

package fakegithub

import "github.com/moltenhub-app/moltenhub/testbed/fakegithub/schema"

type audit = schema.Audit
