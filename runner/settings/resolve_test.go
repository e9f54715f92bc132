package settings

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func file(text string) File { return File{Name: Path, Data: []byte(text)} }

func resolve(files ...File) (Settings, error) { return Resolve(Default(), DefaultCeilings(), files...) }

func TestEveryKey(t *testing.T) {
	t.Parallel()
	want := Settings{
		Setup: []Command{
			{Run: "go mod download", Timeout: DefaultTimeout},
			{Run: "npm ci", Dir: "web", Paths: []string{"web", "*.json"}, Timeout: 10 * time.Minute},
		},
		Verify: []Command{{Run: "go test ./...", Timeout: DefaultTimeout}},
		Test: Test{
			Runner: Jest, Run: `bundle exec rspec -f RspecJunitFormatter -o "$TEST_REPORT" "$TEST_FILE"`,
			Dir: "api", Paths: []string{"api/spec"}, Timeout: 5 * time.Minute, Repairs: 1,
		},
		Services: []Service{{"database", `postgres -D "$TMPDIR/db"`, "pg_isready", 90 * time.Second}},
		Env:      map[string]string{"PGPORT": "5432", "GREETING": "café"},
		Network:  Network{gateway.Network{Mode: gateway.Public}, gateway.Network{Mode: gateway.Listed, Hosts: []string{"api.example.com"}}},
		Checks:   Checks{2, 2 * time.Minute, time.Hour, []string{"coverage"}},
		// The default ceilings do not permit auto-merge; wishing for it is no error.
		Review:      Review{Medium, []string{"example/robots"}, true, []string{"dependabot[bot]"}, true, "rebase", "codex", "large"},
		PullRequest: PullRequest{"[agent] ", "release/1.0", []string{"automated"}, []string{"maintainer"}, true},
		Agent:       Agent{"claude", "small", "Keep changes small.\nAdd a test.\n", ""},
	}
	got := check.Sure(resolve(File{Data: check.Sure(os.ReadFile("testdata/moltenhub.yml"))}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("settings (-want +got):\n%s", diff)
	}
}

func TestStoredSettingsAreTheSame(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "setup: []", string(check.Sure(os.ReadFile("testdata/moltenhub.yml")))} {
		want := check.Sure(resolve(file(text)))
		var got Settings
		check.OK(t, json.Unmarshal(check.Sure(json.Marshal(want)), &got))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("stored settings (-want +got):\n%s", diff)
		}
		if detect := got.Setup == nil; detect != (text == "") {
			t.Errorf("set-up is detected = %v for %q", detect, text)
		}
	}
}

func TestLayers(t *testing.T) {
	t.Parallel()
	operator := func() Settings {
		s := Default()
		s.Env, s.Verify, s.Checks.Repairs = map[string]string{"A": "operator", "B": "operator"}, []Command{{Run: "make"}}, 5
		return s
	}
	defaults := operator()
	got := check.Sure(Resolve(defaults, DefaultCeilings(),
		file("env: {B: org, C: org}\nreview: {level: high, on_open: true}\nchecks: {ignore: [a, b]}\nsetup: [make deps]"),
		File{Name: "absent"},
		file("env: {C: repo}\nreview: {on_open: false}\nchecks: {ignore: [c]}\nsetup: []\nverify:")))

	want := operator()
	want.Env = map[string]string{"A": "operator", "B": "org", "C": "repo"}
	want.Review.Level, want.Checks.Ignore, want.Setup, want.Verify[0].Timeout = High, []string{"c"}, []Command{}, DefaultTimeout
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("settings (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(operator(), defaults); diff != "" {
		t.Errorf("the shared defaults changed:\n%s", diff)
	}
}

func TestSpellingsOfTheSameThing(t *testing.T) {
	t.Parallel()
	for written, plain := range map[string]string{
		"review: {level: off}":                          "",
		"Review: {Level: HIGH, merge_method: Rebase}":   "review: {level: high, merge_method: rebase}",
		"agent: {harness: Codex}":                       "agent: {harness: codex}",
		"network: {agent: NONE}":                        "network: {agent: none}",
		"pull_request: {reviewers: ['@maintainer']}":    "pull_request: {reviewers: [maintainer]}",
		"verify: [{run: a, dir: ./b/, paths: [/c/]}]":   "verify: [{run: a, dir: b, paths: [c]}]",
		"verify: [{run: a, dir: ., paths: ['./*.go']}]": "verify: [{run: a, paths: ['*.go']}]",
	} {
		if diff := cmp.Diff(check.Sure(resolve(file(plain))), check.Sure(resolve(file(written)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", written, diff)
		}
	}
}

func TestInvalidFiles(t *testing.T) {
	t.Parallel()
	const operators, reserved = ": only the server's operator can set this.", ": the sandbox depends on this variable"
	for text, want := range map[string]string{
		"review:\n  levek: low":                        "line 2: review.levek: unknown key; did you mean level?",
		"pull-request: {}":                             "line 1: pull-request: unknown key; did you mean pull_request?",
		"review:\nlevel: low":                          "line 2: level: unknown key; did you mean to indent it under review?",
		"agent:\n  base_url: x":                        "line 2: agent.base_url" + operators,
		"agent:\n  model_endpoint: x":                  "line 2: agent.model_endpoint" + operators,
		"sandbox: {tier: 4}":                           "line 1: sandbox" + operators,
		"tier: 4":                                      "line 1: tier" + operators,
		"budgets: {task: 9}":                           "line 1: budgets" + operators,
		"ceilings: {auto_merge: true}":                 "line 1: ceilings" + operators,
		"env:\n  A: b\n  PATH: /x":                     "line 3: env.PATH" + reserved,
		"env: {HOME: /x}":                              "env.HOME" + reserved,
		"env: {YARN_HTTPS_PROXY: x}":                   "env.YARN_HTTPS_PROXY" + reserved,
		"env: {PIP_CERT: x}":                           "env.PIP_CERT" + reserved,
		"env: {https_proxy: x}":                        "env.https_proxy" + reserved,
		"env: {OPENAI_BASE_URL: x}":                    "env.OPENAI_BASE_URL" + reserved,
		"env: {ANTHROPIC_API_KEY: x}":                  "env.ANTHROPIC_API_KEY" + reserved,
		"env: {A=B: x}":                                "env.A=B: a variable's name is",
		`env: {A: "\0"}`:                               "env.A: holds a NUL",
		"\nreview: {level: max}":                       `line 2: review.level: "max" is not one of: off, low, medium, high.`,
		"review: {merge_method: fast}":                 `"fast" is not one of: squash, merge, rebase`,
		"review: {reviewers: ['a, b']}":                `review.reviewers[0]: "a, b" is not a login`,
		"agent: {harness: other}":                      `agent.harness: "other" is not one of`,
		"agent: {model: --flag}":                       `agent.model: "--flag" is not a model's name`,
		"checks:\n\n  repairs: -1":                     "line 3: checks.repairs: must not be negative",
		"checks: {timeout: 0s}":                        "checks.timeout: must be more than zero",
		"checks: {grace: 60}":                          "checks.grace: expected a duration with its unit",
		"setup:\n- a\n- dir: b":                        "line 3: setup[1].run: a command to run is required",
		"setup:\n- run: a\n  dir: ../b":                `line 3: setup[0].dir: "../b" must be relative`,
		"setup:\n- run: a\n  dir: /b":                  `line 3: setup[0].dir: "/b" must be relative`,
		"setup:\n- run: a\n  paths:\n  - b\n  - '[c'":  `line 5: setup[0].paths[1]: "[c" is not a valid pattern`,
		"setup: [{run: a, paths: ['!b']}]":             "a pattern cannot exclude",
		"services: [{run: a}]":                         "services[0].name: a short name",
		"services:\n- {name: a, run: b}\n- {name: a}":  "line 3: services[1].name: another service",
		"pull_request: {base_branch: a..b}":            `"a..b" is not a valid branch name`,
		`pull_request: {title_prefix: "a\nb"}`:         "must be one line",
		"network:\n  agent: open":                      `line 2: network.agent: unknown network "open"`,
		"network:\n  agent:\n  - a.example\n  - b c":   `line 4: network.agent: "b c" is not a host`,
		"network:\n  agent: public":                    "line 2: network.agent: public is not allowed on this server, where ceilings.network.agent is packages or a list of hosts.",
		"verify: [" + strings.Repeat("a,", 101) + "]":  "verify: has 101 entries; the limit is 100",
		"verify: [" + strings.Repeat("a", 40000) + "]": "verify[0].run: is longer than 32 KiB",
	} {
		_, err := resolve(File{Name: "valid", Data: []byte("checks: {repairs: 1}")}, file(text))
		if !failure.Is(err, failure.User) {
			t.Errorf("%.60q: got %v, want a user failure", text, err)
		} else if cause := failure.Of(err).Cause; !strings.HasPrefix(cause, Path+" is invalid: line ") || !strings.Contains(cause, want) {
			t.Errorf("%.60q: got %q, want %q", text, cause, want)
		}
	}
}

type operatorFile struct {
	Defaults Settings `yaml:"defaults"`
	Ceilings Ceilings `yaml:"ceilings"`
}

func readOperator(text string) (operatorFile, error) {
	config := operatorFile{Default(), DefaultCeilings()}
	err := yamlfile.Decode([]byte(text), &config)
	return config, err
}

func TestCeilings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ ceiling, form, allowed, refused string }{
		{"repairs: 4", "checks: {repairs: ?}", "4", "5"},
		{"review_level: Medium", "review: {level: ?}", "medium", "high"},
		{"models: [small]", "agent: {model: ?}", "small", "large"},
		{"models: [small]", "review: {model: ?}", "small", "large"},
		{"harnesses: [Codex]", "agent: {harness: ?}", "codex", "claude"},
		{"command_timeout: 5m", "setup: [{run: a, timeout: ?}]", "5m", "6m"},
		{"command_timeout: 5m", "verify: [{run: a, timeout: ?}]", "5m", "6m"},
		{"command_timeout: 5m", "services: [{name: a, run: a, timeout: ?}]", "5m", "6m"},
		{"checks_timeout: 7h", "checks: {timeout: ?}", "7h", "8h"},
		{"checks_timeout: 7h", "checks: {grace: ?}", "7h", "8h"},
		{"network: {agent: Hosts}", "network: {agent: ?}", "[a.example]", "public"},
		{"network: {agent: packages}", "network: {agent: ?}", "none", "[a.example]"},
		{"network: {agent: ['*.a.example']}", "network: {agent: ?}", "[x.a.example]", "[b.example]"},
		{"network: {setup: none}", "network: {setup: ?}", "none", "packages"},
	} {
		config := check.Sure(readOperator("defaults: {network: {setup: none}}\nceilings:\n  " + c.ceiling))
		try := func(value string) error {
			_, err := Resolve(config.Defaults, config.Ceilings, file(strings.Replace(c.form, "?", value, 1)))
			return err
		}
		if err := try(c.allowed); err != nil {
			t.Errorf("%s refuses %s: %v", c.ceiling, c.allowed, err)
		}
		if err := try(c.refused); !failure.Is(err, failure.User) || !strings.Contains(err.Error(), "where ceilings.") {
			t.Errorf("%s with %s: got %v, want a refusal that names the ceiling", c.ceiling, c.refused, err)
		}
	}
}

func TestOperatorFile(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"defaults:\n  review:\n    level: max":  `line 3: defaults.review.level: "max" is not one of`,
		"ceilings:\n  repairs: -1":              "line 2: ceilings.repairs: must not be negative",
		"ceilings:\n  network:\n    agent: all": `line 3: ceilings.network.agent: "all" is not one of: none, packages, hosts, public`,
	} {
		if _, err := readOperator(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}

	config := check.Sure(readOperator("ceilings: {repairs: 1}"))
	if _, err := Resolve(config.Defaults, config.Ceilings); !failure.Is(err, failure.Infrastructure) || !strings.Contains(err.Error(), "defaults.checks.repairs: 3") {
		t.Errorf("defaults above the ceilings: got %v", err)
	}
	config = check.Sure(readOperator("ceilings: {command_timeout: 1m}"))
	if got := check.Sure(Resolve(config.Defaults, config.Ceilings, file("setup: [a]"))).Setup[0].Timeout; got != time.Minute {
		t.Errorf("default timeout under a ceiling of 1m = %v", got)
	}
}

func TestPasses(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]int{"off": 0, "Low": 1, "MEDIUM": 3, "high": 6} {
		if got := check.Sure(ParseLevel(word)).Passes(); got != want {
			t.Errorf("%q allows %d passes, want %d", word, got, want)
		}
	}
}

func TestTouches(t *testing.T) {
	t.Parallel()
	command := Command{Paths: []string{"web", "*.json", "api/**/*.{go,sql}"}}
	for path, want := range map[string]bool{
		"web/src/a.ts": true, "website/a.ts": false, "a.json": true, "docs/a.json": false,
		"api/a.go": true, "api/db/é x.sql": true, "api/a.md": false,
	} {
		if got := command.Touches([]string{"README.md", path}); got != want {
			t.Errorf("Touches(%q) = %v, want %v", path, got, want)
		}
	}
	if !(Command{}).Touches(nil) || command.Touches(nil) {
		t.Error("with no change, only a command without paths should apply")
	}
}
