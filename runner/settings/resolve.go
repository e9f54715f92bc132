package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// DefaultTimeout is the time that a command gets when it names none.
const DefaultTimeout = 30 * time.Minute

// Keys of the operator's config.yml, and the names that people guess for them.
var operatorKey = regexp.MustCompile(`^(server|github|data_dir|database_url|ceilings|agent\.timeout)$|` +
	`(^|[._])(sandbox|tier|budgets?|limits|tokens|endpoint|base_url|api_key|provider|openai|anthropic)(_|$)`)

// File is one layer of settings.
type File struct {
	Name string // for messages
	Data []byte // nil when the file is absent
}

// Default returns the settings of a repository that nobody has configured.
func Default() Settings {
	return Settings{
		Network:     Network{Setup: gateway.Network{Mode: gateway.Public}, Agent: gateway.Network{Mode: gateway.Packages}},
		Test:        Test{Timeout: DefaultTimeout, Repairs: 2},
		Checks:      Checks{Repairs: 3, Grace: time.Minute, Timeout: 6 * time.Hour},
		Review:      Review{Level: Off, MergeMethod: "squash"},
		PullRequest: PullRequest{TitlePrefix: "moltenhub-"},
	}
}

// Resolve lays the files over the operator's defaults, the later over the
// earlier. A fault in a file is a failure.User error. Defaults that break the
// operator's own ceilings are a failure.Infrastructure error, which a call
// with no files finds at start-up.
func Resolve(defaults Settings, c Ceilings, files ...File) (Settings, error) {
	defaults.Test.Repairs, defaults.Test.Timeout = min(defaults.Test.Repairs, c.Repairs), min(defaults.Test.Timeout, c.CommandTimeout)
	layers := bounded{Settings: defaults, ceilings: c}
	if err := layers.Normalize(); err != nil {
		return Settings{}, failure.New(failure.Infrastructure,
			sentence("The server's settings are invalid: defaults.%v", err),
			"The operator must change defaults or ceilings in config.yml.")
	}
	for _, file := range files {
		if err := yamlfile.Decode(file.Data, &layers); err != nil {
			return Settings{}, invalidFile(file, err)
		}
	}
	s := layers.Settings
	// Normalize has copied the other lists.
	s.Services, s.Env = slices.Clone(s.Services), maps.Clone(s.Env)
	for _, commands := range [][]Command{s.Setup, s.Verify} {
		for i := range commands {
			commands[i].Timeout = cmp.Or(commands[i].Timeout, min(DefaultTimeout, c.CommandTimeout))
		}
	}
	return s, nil
}

// bounded checks the ceilings during decoding, while the lines are known.
type bounded struct {
	Settings `yaml:",inline"`
	ceilings Ceilings
}

func (b *bounded) Normalize() error {
	if err := b.Settings.Normalize(); err != nil {
		return err
	}
	return b.ceilings.Check(b.Settings)
}

func invalidFile(file File, err error) error {
	if fault, ok := errors.AsType[*yamlfile.Error](err); ok && fault.Unknown && operatorKey.MatchString(fault.Key) {
		fault.Cause = "only the server's operator can set this"
	}
	return failure.New(failure.User, sentence("%s is invalid: %v", file.Name, err), "Correct the file on the default branch, then try again.")
}

func sentence(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
