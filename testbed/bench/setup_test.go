package bench_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/registry"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// BenchmarkSetup times checkout and set-up, as `doctor --repo` reports them,
// with the repository's cache and without. The registry is on loopback, which
// favours the cold one. That includes filling the cache: for Go, compiling.
func BenchmarkSetup(b *testing.B) {
	for _, project := range []struct {
		name  string
		files func(*registry.Server) fakegithub.Files
	}{
		{"Go, 30 modules", goProject},
		{"npm, 300 packages of 20 files", npmProject},
	} {
		b.Run(project.name, func(b *testing.B) {
			reg, err := registry.Start(b.TempDir())
			if err != nil {
				b.Fatal(err)
			}
			defer reg.Close()
			r := newRig(b, stage.Options{Env: reg.Env(), Config: reg.Config() + "defaults: {verify: ['true'], env: {GOPROXY: " + registry.GoProxy + "}}\n"})
			repo, _ := r.repo(fakegithub.RepoOptions{Name: "project", Files: project.files(reg)})
			var warm, cold samples
			for range *rounds {
				cold = append(cold, r.setupTime(repo, "--cold"))
				warm = append(warm, r.setupTime(repo))
			}
			compare("set-up, warm", warm, "cold", cold)
		})
	}
}

func (r *rig) setupTime(repo *fakegithub.Repo, flags ...string) time.Duration {
	out, err := r.Command(r.b.Context(), append([]string{"doctor", "--repo", repo.FullName}, flags...)...).CombinedOutput()
	match := regexp.MustCompile(`ok +setup +done in (\S+)`).FindSubmatch(out)
	if match == nil {
		r.b.Fatalf("doctor: %v\n%s", err, out)
	}
	took, err := time.ParseDuration(string(match[1]))
	r.must(err)
	return took
}

// sources returns the files of a package, each with 50 lines in the format.
func sources(random *rand.Rand, count int, extension, head, format string) registry.Files {
	files := registry.Files{}
	for n := range count {
		var text strings.Builder
		for range 50 {
			fmt.Fprintf(&text, format, random.Uint64(), random.Uint32N(1000))
		}
		files[fmt.Sprintf("file%d.%s", n, extension)] = head + text.String()
	}
	return files
}

func goProject(reg *registry.Server) fakegithub.Files {
	random := rand.New(rand.NewPCG(*seed, 0))
	files := fakegithub.Files{"go.mod": "module example.com/project\n\ngo 1.21\n", "project.go": "package project\n"}
	for n := range 30 {
		module := fmt.Sprint("example.com/lib", n)
		files["go.sum"] += reg.AddGo(module, sources(random, 10, "go", "package lib\n", "func F%x(n int) int { return n * %d }\n"))
		files["go.mod"] += "require " + module + " v" + registry.Version + "\n"
		files["project.go"] += fmt.Sprintf("import _ %q\n", module)
	}
	return files
}

func npmProject(reg *registry.Server) fakegithub.Files {
	random := rand.New(rand.NewPCG(*seed, 0))
	packages := make([]registry.NpmPackage, 300)
	for n := range packages {
		packages[n] = reg.AddNpm(fmt.Sprint("lib", n), sources(random, 19, "js", "", "exports.f%x = n => n * %d\n"))
	}
	return registry.NpmProject("{}", packages...)
}
