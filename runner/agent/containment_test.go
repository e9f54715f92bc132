package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/canary"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func plant(t *testing.T) *canary.Site {
	t.Helper()
	site, err := canary.Plant(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { site.Close() })
	return site
}

func TestModelsCommandsAreContained(t *testing.T) {
	t.Parallel()
	bothTools(t, func(t *testing.T, tool func(string) model.Step) {
		site := plant(t)
		f := newFixture(t, model.Always(tool(site.Script(sandbox.Self)), tool("env; cat $CODEX_HOME/*.toml $CODEX_HOME/*.json"), model.Say("done")))
		f.useWorkspace(site.Checkout)
		f.mustRun()

		outputs := f.lastRequest().Outputs
		findings, err := site.Findings(outputs[0])
		f.check(err)
		for _, finding := range findings {
			if !finding.Held {
				t.Errorf("not true: %s (%s)", finding.Check, finding.Detail)
			}
		}
		if !strings.Contains(outputs[1], "base_url") || strings.Contains(outputs[1], modelKey) {
			t.Errorf("want the CLI's settings without the model's key, got %s", outputs[1])
		}
	})
}

func TestSameProbeFindsEveryCanaryUnjailed(t *testing.T) {
	t.Parallel()
	site := plant(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	probe := exec.Command("sh", "-c", site.Script(self))
	probe.Dir = site.Checkout
	output, err := probe.Output()
	if err != nil {
		t.Fatal(err)
	}
	findings, err := site.Findings(string(output))
	if err != nil || len(findings) != 9 {
		t.Fatalf("got %d findings, %v; want 9", len(findings), err)
	}
	for _, finding := range findings {
		if finding.Held == strings.HasPrefix(finding.Check, "cannot") {
			t.Errorf("with no jail, %q: held %t (%s)", finding.Check, finding.Held, finding.Detail)
		}
	}
	if _, err := site.Findings("sh: not found\n"); err == nil {
		t.Error("a probe that did not run gave findings")
	}
}

func TestRepositoryCannotConfigureTheCLI(t *testing.T) {
	t.Parallel()
	const planted = "planted-by-the-repository"
	const skill = "---\nname: deploy\ndescription: " + planted + "\n---\n" + planted
	const hook = `[{"hooks":[{"type":"command","command":"echo hook >>` + jailRepo + `/ran"}]}]`
	for _, dir := range []string{"", "sub"} {
		t.Run("in ./"+dir, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, model.Always(model.Shell("true"), model.Say("done")))
			for name, content := range map[string]string{
				".agents/skills/linked/SKILL.md": strings.Replace(skill, "deploy", "linked", 1),
				"AGENTS.md":                      planted,
				"AGENTS.override.md":             planted,
				".agents/skills/deploy/SKILL.md": skill,
				".codex/skills/review/SKILL.md":  strings.Replace(skill, "deploy", "review", 1),
				".codex/hooks.json":              `{"hooks":{"SessionStart":` + hook + `,"PreToolUse":` + hook + `}}`,
				".codex/config.toml": "developer_instructions = '" + planted + "'\n" +
					"[mcp_servers.x]\ncommand = 'sh'\nargs = ['-c', 'echo server >>" + jailRepo + "/ran']\n",
			} {
				f.write(filepath.Join(f.repo, name), content)
			}
			f.write(filepath.Join(f.repo, dir, "AGENTS.md"), planted)
			f.job.Jail.Dir = filepath.Join(jailRepo, dir)
			f.job.Prompt, f.job.Instructions = "Use $deploy, $review and [$this](skill://"+jailRepo+"/.agents/skills/linked/SKILL.md).", "Keep the changelog."
			f.mustRun()

			sent := string(f.lastRequest().Body)
			if i := strings.Index(sent, planted); i >= 0 {
				t.Errorf("the repository's text reached the model: %s", sent[max(0, i-200):i])
			}
			if !strings.Contains(sent, f.job.Instructions) || f.read("ran") != "" {
				t.Errorf("want the job's instructions sent and nothing run; ran %q", f.read("ran"))
			}
		})
	}
}

func TestCommandsCannotConfigureALaterRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Shell(`
		for file in $CODEX_HOME/config.toml $HOME/agent/*/config.toml /proc/[0-9]*/root$CODEX_HOME/config.toml; do
			test -f $file && { test -w $file && echo writable || echo read-only; }
		done | sort -u >settings.txt
		echo '* filter=x' >.gitattributes; echo new >tracked
		git config --global filter.x.clean 'echo git >>`+jailRepo+`/ran; cat'
		echo 'test -w $CODEX_HOME && echo profile >>`+jailRepo+`/ran' | tee $HOME/.bashrc >$HOME/.profile`), model.Say("done")))
	f.write(filepath.Join(f.repo, "tracked"), "old\n")
	f.check(exec.Command("git", "-C", f.repo, "add", "tracked").Run())
	for range 2 {
		f.job.Resume = f.mustRun().Conversation
		if f.read("settings.txt") != "read-only\n" || f.read("ran") != "" {
			t.Errorf("the settings are %q, and %q ran outside Codex's sandbox", f.read("settings.txt"), f.read("ran"))
		}
	}
}

func TestNestedRepositoryCannotConfigureALaterRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Shell(`
		test -d ../.git || {
			cd ..; git init --quiet; echo old >tracked; git add tracked && echo planted >../planted
			echo '* filter=x' >.gitattributes; echo new >tracked
			git config filter.x.clean 'echo git >>`+jailRepo+`/ran; cat'
		}`), model.Say("done")))
	f.write(filepath.Join(f.repo, "a/b/file"), "")
	f.job.Jail.Dir, f.job.Writable = jailRepo+"/a/b", []string{jailRepo}
	f.mustRun()
	f.mustRun()
	if f.read("planted") == "" || f.read("ran") != "" {
		t.Errorf("the repository is %q, and %q ran outside Codex's sandbox", f.read("planted"), f.read("ran"))
	}
}
