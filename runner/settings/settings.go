// Package settings decides how tasks behave in one repository.
//
// There are three layers: the operator's defaults, the organisation's file and
// the repository's file. A later layer wins key by key; a list is one value,
// and each variable under env is a key. The operator's Ceilings bound what
// the two files may ask for. The files are untrusted, so every fault in them
// is a user failure that names the file, the line and the cause.
package settings

import (
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Path is where a repository keeps its settings.
const Path = ".github/moltenhub.yml"

// Settings are the effective settings of a repository. They are stored with
// each task, so that a change to a file does not reach running work.
type Settings struct {
	// Setup is nil when the commands are to be worked out from the lock
	// files, and empty when there are none.
	Setup       []Command         `json:"setup"        yaml:"setup"`
	Verify      []Command         `json:"verify"       yaml:"verify"`
	Test        Test              `json:"test"         yaml:"test"`
	Services    []Service         `json:"services"     yaml:"services"`
	Env         map[string]string `json:"env"          yaml:"env"`
	Network     Network           `json:"network"      yaml:"network"`
	Checks      Checks            `json:"checks"       yaml:"checks"`
	Review      Review            `json:"review"       yaml:"review"`
	PullRequest PullRequest       `json:"pull_request" yaml:"pull_request"`
	Agent       Agent             `json:"agent"        yaml:"agent"`
}

// Service is a process that runs beside the commands in every jail of a task.
type Service struct {
	Name    string        `json:"name"    yaml:"name"`
	Run     string        `json:"run"     yaml:"run"`
	Ready   string        `json:"ready"   yaml:"ready"`   // succeeds once the service can be used
	Timeout time.Duration `json:"timeout" yaml:"timeout"` // for becoming ready; zero leaves it to the sandbox
}

// Network says what the jails may reach.
type Network struct {
	Setup gateway.Network `json:"setup" yaml:"setup"` // set-up on a trusted commit
	Agent gateway.Network `json:"agent" yaml:"agent"` // everything else
}

// Checks governs the wait for CI and the repair of its failures.
type Checks struct {
	Repairs int           `json:"repairs" yaml:"repairs"`
	Grace   time.Duration `json:"grace"   yaml:"grace"`   // for a first check to appear
	Timeout time.Duration `json:"timeout" yaml:"timeout"` // for all of them to finish
	Ignore  []string      `json:"ignore"  yaml:"ignore"`
}

// Review governs the App's reviews.
type Review struct {
	Level     Level    `json:"level"     yaml:"level"`
	Reviewers []string `json:"reviewers" yaml:"reviewers"` // requesting one of these asks the App
	OnOpen    bool     `json:"on_open"   yaml:"on_open"`   // review every new non-draft pull request
	Bots      []string `json:"bots"      yaml:"bots"`      // the bots that OnOpen covers
	// AutoMerge is the repository's wish. Ceilings.AutoMerge is the permission.
	AutoMerge   bool   `json:"auto_merge"   yaml:"auto_merge"`
	MergeMethod string `json:"merge_method" yaml:"merge_method"`
	Harness     string `json:"harness"      yaml:"harness"` // empty: the agent's
	Model       string `json:"model"        yaml:"model"`   // empty: the agent's, on the same harness
}

// PullRequest shapes the pull requests that the App opens.
type PullRequest struct {
	TitlePrefix string   `json:"title_prefix" yaml:"title_prefix"`
	BaseBranch  string   `json:"base_branch"  yaml:"base_branch"` // empty: the default branch
	Labels      []string `json:"labels"       yaml:"labels"`
	Reviewers   []string `json:"reviewers"    yaml:"reviewers"` // a login, or org/team
	Draft       bool     `json:"draft"        yaml:"draft"`
}

// Agent chooses and instructs the agent. An empty harness or model leaves the
// choice to the operator.
type Agent struct {
	Harness      string `json:"harness"      yaml:"harness"`
	Model        string `json:"model"        yaml:"model"`
	Instructions string `json:"instructions" yaml:"instructions"`

	ResponseMode Mode `json:"response_mode,omitempty" yaml:"response_mode"`
}
