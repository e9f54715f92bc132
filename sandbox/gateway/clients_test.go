package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// run runs a real client in home, with nothing but the gateway's variables and env.
func (j *jail) run(t *testing.T, home string, env []string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = home
	command.Env = append(gateway.Env(j.url, writeFile(t, home, "bundle.pem", string(j.bundle))), "HOME="+home, "PATH="+os.Getenv("PATH"))
	command.Env = append(command.Env, env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

// privateRegistry returns a jail under packages whose registry has these files, behind a login.
func privateRegistry(t *testing.T, files map[string]string) *jail {
	options := internet(t, func(w http.ResponseWriter, r *http.Request) {
		switch content, found := files[r.URL.Path]; {
		case r.Header.Get("Authorization") != "Bearer dummy-registry-token":
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, content)
		}
	}, "credentials: [{host: "+registry+", token: dummy-registry-token}]")
	grant := packages(registry)
	grant.Credentials = true
	return open(t, options, grant)
}

func TestRealClientsReadAPrivateRegistry(t *testing.T) {
	t.Parallel()
	const base = "https://" + registry
	for name, args := range map[string][]string{
		"go":  {"go", "list", "-m", "-versions", "example.test/lib"},
		"git": {"git", "ls-remote", base + "/lib.git"},
		"npm": {"npm", "view", "lib", "version", "--registry", base, "--no-update-notifier", "--fetch-retries=0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := privateRegistry(t, map[string]string{
				"/example.test/lib/@v/list":        "v1.2.3\n",
				"/example.test/lib/@v/v1.2.3.info": `{"Version":"v1.2.3"}`,
				"/example.test/lib/@v/v1.2.3.mod":  "module example.test/lib\n",
				"/lib.git/info/refs":               strings.Repeat("a", 40) + "\trefs/tags/1.2.3\n",
				"/lib.git/HEAD":                    "ref: refs/tags/1.2.3\n",
				"/lib":                             `{"name":"lib","dist-tags":{"latest":"1.2.3"},"versions":{"1.2.3":{"name":"lib","version":"1.2.3"}}}`,
			})
			home := t.TempDir()
			// The go command leaves a process writing its telemetry unless that is off.
			writeFile(t, home, ".config/go/telemetry/mode", "off")
			check.Contains(t, j.run(t, home, []string{"GOPROXY=" + base, "GOSUMDB=off", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw"}, args...), "1.2.3")
			check.Same(t, "blocked", j.Blocked(), nil)
		})
	}
}

func TestCodexIsServed(t *testing.T) {
	t.Parallel()
	bin, err := tools.AgentBin()
	check.OK(t, err)
	server := model.Start(realKey, func(model.Turn) []model.Step {
		return []model.Step{model.CodeMode("true"), model.Say("all done")}
	})
	defer server.Close()
	m := newMeter()
	j := open(t, gateway.Options{OpenAI: gateway.Provider{BaseURL: server.URL, APIKey: realKey}}, gateway.Grant{Meter: m})
	home := t.TempDir()
	writeFile(t, home, ".codex/config.toml", fmt.Sprintf(`
model_provider = "gateway"
web_search = "disabled"
check_for_update_on_startup = false
features = {plugins = false, apps = false}
analytics = {enabled = false}
model_providers.gateway = {name = "gateway", base_url = %q, env_key = "OPENAI_API_KEY"}
`, j.url+gateway.OpenAIPath))

	output := j.run(t, home, []string{"OPENAI_API_KEY=placeholder"}, filepath.Join(bin, "codex"), "exec", "--skip-git-repo-check", "--sandbox", "read-only", "hello")
	check.Contains(t, output, "all done")
	check.Same(t, "failure", j.LastFailure(), nil)
	check.Same(t, "calls metered", len(m.soFar()), 2)
}
