package settings

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

const (
	maxItems = 100      // in a list, or under env
	maxText  = 32 << 10 // bytes of a command, a variable or the instructions
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	modelName    = lazy(`^\w[\w.:/@\[\]-]{0,199}$`)
	accountName  = lazy(`^\w[\w-]{0,99}(/[\w.-]{1,100}|\[bot\])?$`)
	serviceName  = lazy(`^\w[\w .-]{0,59}$`)
	// What git check-ref-format refuses.
	badBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^@$`)
	// The jail finds its tools, its gateway and its model through these.
	reservedVariable = regexp.MustCompile(`(?i)^(PATH|HOME|TMPDIR|(YARN_)?(HTTPS?|ALL|NO|FTP)_PROXY|` +
		`SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(CURL|REQUESTS)_CA_BUNDLE|PIP_CERT|CARGO_HTTP_CAINFO|LD_(PRELOAD|AUDIT)|` +
		`GIT_(DIR|WORK_TREE|INDEX_FILE|\w*OBJECT_DIRECTOR\w+|SSL_CAINFO|CONFIG\w*)|(MOLTENHUB|OPENAI|CODEX|ANTHROPIC|CLAUDE|AUGMENT)_\w*)$`)
)

// Normalize puts the settings in their standard form and reports the first
// invalid one. yamlfile.Decode calls it.
func (s *Settings) Normalize() error {
	var r rules
	r.commands("setup", &s.Setup)
	r.commands("verify", &s.Verify)
	r.test(&s.Test)
	r.services(s.Services)
	r.env(s.Env)

	r.require(s.Checks.Repairs >= 0, "checks.repairs", "must not be negative")
	r.duration("checks.grace", s.Checks.Grace)
	r.require(s.Checks.Timeout > 0, "checks.timeout", "must be more than zero")
	r.each("checks.ignore", &s.Checks.Ignore, func(key string, name *string) { r.line(key, *name, 255) })

	choose(&r, "review.level", &s.Review.Level, Off, Low, Medium, High)
	r.each("review.reviewers", &s.Review.Reviewers, r.account)
	r.each("review.bots", &s.Review.Bots, r.account)
	choose(&r, "review.merge_method", &s.Review.MergeMethod, "squash", "merge", "rebase")
	r.harness("review.harness", &s.Review.Harness)
	r.model("review.model", &s.Review.Model)

	pull := &s.PullRequest
	r.line("pull_request.title_prefix", pull.TitlePrefix, 100)
	r.require(!badBranch.MatchString(pull.BaseBranch), "pull_request.base_branch", "%.60q is not a valid branch name", pull.BaseBranch)
	r.each("pull_request.labels", &pull.Labels, func(key string, label *string) { r.line(key, *label, 50) })
	r.each("pull_request.reviewers", &pull.Reviewers, r.account)

	r.harness("agent.harness", &s.Agent.Harness)
	r.model("agent.model", &s.Agent.Model)
	r.text("agent.instructions", s.Agent.Instructions)
	r.mode("agent.response_mode", &s.Agent.ResponseMode)
	return r.err
}

// rules keeps the first fault, so that checks read as a plain list.
type rules struct{ err error }

func (r *rules) require(ok bool, key, format string, args ...any) {
	if !ok && r.err == nil {
		r.err = yamlfile.Invalid(key, format, args...)
	}
}

func item(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

func choose[T ~string](r *rules, key string, word *T, choices ...T) {
	var err error
	*word, err = oneOf(string(*word), choices...)
	r.require(err == nil, key, "%v", err)
}

func (r *rules) count(key string, n int) {
	r.require(n <= maxItems, key, "has %d entries; the limit is %d", n, maxItems)
}

// each trims and checks the items of a list. It works on a copy, since the
// list may belong to defaults that other repositories share.
func (r *rules) each(key string, list *[]string, check func(key string, value *string)) {
	r.count(key, len(*list))
	*list = slices.Clone(*list)
	for i := range *list {
		value := &(*list)[i]
		*value = strings.TrimSpace(*value)
		r.require(*value != "", item(key, i), "the item is empty")
		check(item(key, i), value)
	}
}

func (r *rules) text(key, value string) {
	r.require(len(value) <= maxText, key, "is longer than %d KiB", maxText>>10)
	r.require(!strings.Contains(value, "\x00"), key, "holds a NUL character")
}

func (r *rules) line(key, value string, limit int) {
	r.require(utf8.RuneCountInString(value) <= limit, key, "is longer than %d characters", limit)
	r.require(!strings.ContainsFunc(value, unicode.IsControl), key, "must be one line of plain text")
}

func (r *rules) duration(key string, value time.Duration) {
	r.require(value >= 0, key, "must not be negative")
}

func (r *rules) account(key string, name *string) {
	*name = strings.TrimPrefix(*name, "@")
	r.require(accountName.MatchString(*name), key, "%.60q is not a login or an organisation/team", *name)
}

func (r *rules) model(key string, name *string) {
	*name = strings.TrimSpace(*name)
	r.require(*name == "" || modelName.MatchString(*name), key, "%.60q is not a model's name", *name)
}

func (r *rules) harness(key string, name *string) {
	if *name != "" {
		choose(r, key, name, "codex", "claude", "auggie")
	}
}

func (r *rules) script(key, run string) {
	r.require(strings.TrimSpace(run) != "", key, "a command to run is required")
	r.text(key, run)
}

func (r *rules) commands(key string, commands *[]Command) {
	r.count(key, len(*commands))
	*commands = slices.Clone(*commands)
	for i := range *commands {
		command, key := &(*commands)[i], item(key, i)
		r.script(key+".run", command.Run)
		r.duration(key+".timeout", command.Timeout)
		r.local(key+".dir", &command.Dir)
		r.each(key+".paths", &command.Paths, r.pattern)
	}
}

// local cleans a path within the repository, whose root becomes "".
func (r *rules) local(key string, name *string) {
	r.line(key, *name, 1000)
	r.require(!strings.Contains(*name, `\`), key, "%.60q has a backslash; separate directories with /", *name)
	clean := path.Clean(*name)
	r.require(filepath.IsLocal(clean), key, "%.60q must be relative to the repository's root, and stay inside it", *name)
	if *name = clean; clean == "." {
		*name = ""
	}
}

func (r *rules) pattern(key string, pattern *string) {
	r.require(!strings.HasPrefix(*pattern, "!"), key, "a pattern cannot exclude; list the paths that count")
	*pattern = strings.TrimPrefix(*pattern, "/")
	r.local(key, pattern)
	*pattern = cmp.Or(*pattern, "**")
	r.require(doublestar.ValidatePattern(*pattern), key, "%.60q is not a valid pattern", *pattern)
	// Each of these multiplies the time that a match can take.
	r.require(strings.Count(*pattern, "{") <= 2, key, "a pattern may have at most two {a,b} groups")
}

func (r *rules) services(services []Service) {
	r.count("services", len(services))
	names := map[string]bool{}
	for i, service := range services {
		key := item("services", i)
		r.require(serviceName.MatchString(service.Name), key+".name", "a short name of letters, digits and dashes is required")
		r.require(!names[service.Name], key+".name", "another service is already called %.60q", service.Name)
		names[service.Name] = true
		r.script(key+".run", service.Run)
		r.text(key+".ready", service.Ready)
		r.duration(key+".timeout", service.Timeout)
	}
}

func (r *rules) env(env map[string]string) {
	r.count("env", len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		key := "env." + name
		r.require(variableName.MatchString(name), key, "a variable's name is letters, digits and underscores, and does not start with a digit")
		r.require(!reservedVariable.MatchString(name), key, "the sandbox depends on this variable, so it cannot be set here")
		r.text(key, env[name])
	}
}
