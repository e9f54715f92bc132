package image

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// compose loads the Compose file with these variables and no others.
func compose(t *testing.T, variables ...string) types.Services {
	t.Helper()
	options, err := cli.NewProjectOptions([]string{filepath.Join(tools.Root(), "docker-compose.yml")},
		cli.WithEnv(variables), cli.WithDefaultProfiles(), cli.WithoutEnvironmentResolution)
	if err != nil {
		t.Fatal(err)
	}
	project, err := options.LoadProject(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return project.Services
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func published(service types.ServiceConfig) (ports []string) {
	for _, port := range service.Ports {
		ports = append(ports, fmt.Sprintf("%s:%s:%d", port.HostIP, port.Published, port.Target))
	}
	return ports
}

func TestDefaultIsOneServerOnLoopback(t *testing.T) {
	t.Parallel()
	services := compose(t)
	server := services["moltenhub"]
	equal(t, "services", len(services), 1)
	equal(t, "ports", published(server), []string{"127.0.0.1:7777:7777"})
	equal(t, "database", *server.Environment["MOLTENHUB_DATABASE_URL"], "")
	if got, grace := time.Duration(*server.StopGracePeriod), config.Default().Server.ShutdownGrace; got < grace+30*time.Second {
		t.Errorf("stop_grace_period is %v, too close to server.shutdown_grace of %v", got, grace)
	}

	moved := compose(t, "MOLTENHUB_PORT=8080")["moltenhub"]
	equal(t, "another port", append(published(moved), *moved.Environment["MOLTENHUB_PORT"]), []string{"127.0.0.1:8080:8080", "8080"})
}

func TestProfiles(t *testing.T) {
	t.Parallel()
	services := compose(t, "COMPOSE_PROFILES=cluster,speech", "POSTGRES_PASSWORD=p@ss/word", "MOLTENHUB_SECRET_KEY=key")
	equal(t, "services", len(services), 4)
	for name, service := range services {
		equal(t, name+" drops", service.CapDrop, []string{"ALL"})
		if len(service.CapAdd) > 0 || service.Privileged || !slices.Contains(service.SecurityOpt, "no-new-privileges:true") {
			t.Errorf("%s has or can gain privileges", name)
		}
		if name != "moltenhub" && len(service.Ports) > 0 {
			t.Errorf("%s publishes %v", name, published(service))
		}
	}
	first, node := services["moltenhub"], services["node"]
	equal(t, "a node's variables", node.Environment, first.Environment)
	equal(t, "a node's security options", node.SecurityOpt, first.SecurityOpt)
	equal(t, "database", *node.Environment["MOLTENHUB_DATABASE_URL"], "postgres://moltenhub@postgres/moltenhub")
	equal(t, "password", node.Environment["PGPASSWORD"], services["postgres"].Environment["POSTGRES_PASSWORD"])
	equal(t, "secret key", *node.Environment["MOLTENHUB_SECRET_KEY"], "key")
	equal(t, "speech logs", services[*first.Environment["WHISPER_SPEECH_HOST"]].Logging.Driver, "none")
}

func TestExampleVariablesLoad(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile(filepath.Join(tools.Root(), ".env.example"))
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^#([A-Z_]+=)`).ReplaceAllString(string(example), "$1")
	variables, err := dotenv.Parse(strings.NewReader(uncommented))
	if err != nil {
		t.Fatal(err)
	}
	server := compose(t, types.Mapping(variables).Values()...)["moltenhub"]
	equal(t, "ports", published(server), published(compose(t)["moltenhub"]))
	equal(t, "extra packages", *server.Build.Args["EXTRA_APT"], variables["EXTRA_APT"])
}
