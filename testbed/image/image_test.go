//go:build image

package image

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

func TestDoctorPassesWithComposesOptions(t *testing.T) {
	service := compose(t)["moltenhub"]
	options := []string{"--network", "none", "--env", "OPENAI_API_KEY=dummy"}
	_, out, err := run(t, service, options, "doctor")
	t.Log("\n" + out)
	if err != nil {
		t.Errorf("doctor: %v", err)
	}

	service.SecurityOpt = slices.DeleteFunc(service.SecurityOpt, func(option string) bool { return strings.HasPrefix(option, "systempaths") })
	if _, out, err = run(t, service, options, "doctor"); err == nil {
		t.Error("doctor passes with /proc masked, so that relaxation can go")
	}
	contains(t, out, "systempaths=unconfined")
}

func TestAgentsAreThePinnedOnes(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(tools.Root(), "testbed", "tools", "agents", "package.json"))
	if err != nil {
		t.Fatal(err)
	}
	var pinned struct{ Dependencies map[string]string }
	if err := json.Unmarshal(data, &pinned); err != nil {
		t.Fatal(err)
	}
	for name, version := range pinned.Dependencies {
		program := strings.TrimSuffix(filepath.Base(name), "-code")
		_, out, err := run(t, compose(t)["moltenhub"], []string{"--network", "none", "--entrypoint", program}, "--version")
		if err != nil {
			t.Errorf("%s: %v", program, err)
		}
		contains(t, out, version)
	}
}

func TestFirstStartPrintsALinkForTheHost(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	service := compose(t, "MOLTENHUB_PORT="+port)["moltenhub"]
	options := append(configured(t, map[string]string{"config.json": `{"repo": "r", "prompt": "p"}`}), "--detach", "--publish", published(service)[0])
	name, out, err := run(t, service, options, service.Command...)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	var link string
	for end := time.Now().Add(patience / 5); link == ""; time.Sleep(200 * time.Millisecond) {
		if out, err = engine("logs", name); err != nil || time.Now().After(end) {
			t.Fatalf("no link: %v\n%s", err, out)
		}
		link = regexp.MustCompile(`http://\S+token=\w+`).FindString(out)
	}
	contains(t, out, "passing over the task")
	jar, _ := cookiejar.New(nil)
	response, err := (&http.Client{Jar: jar, Timeout: patience}).Get(link)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	equal(t, "the link's status", response.StatusCode, http.StatusOK)
	contains(t, string(page), "<form")

	check, _ := engine("inspect", "--format", "{{index .Config.Healthcheck.Test 1}}", name)
	out, _ = engine("exec", name, "sh", "-c", check+"id -u")
	contains(t, out, `{"ok":true}`, "1000\n")

	if out, err = engine("stop", "--time", "60", name); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	out, _ = engine("inspect", "--format", "{{.State.ExitCode}}", name)
	equal(t, "exit code after SIGTERM", out, "0\n")
}

// Each prints a word that is not in its own text.
var toolchains = map[string]string{
	"go-42":     `echo 'package main; func main() { print("go-", 6*7) }' >m.go && go run m.go`,
	"gcc-42":    `echo 'int main() { return 6*7; }' >m.c && gcc m.c -o m; ./m; echo gcc-$?`,
	"python-42": `python -m venv v && v/bin/python -c 'print(f"python-{6*7}")'`,
	"git-42":    `git -c a.b=git-$((6*7)) config a.b`,
	"page-42": `node -e '(async () => {
		const browser = await require("playwright").chromium.launch(), page = await browser.newPage();
		await page.setContent("<button onclick=\"this.append(6*7)\">page-</button>");
		await page.click("button");
		await page.screenshot({path: "page.png"});
		console.log(await page.innerText("button"));
		await browser.close();
	})()'`,
	"1 passed": `echo 'const {test, expect} = require("@playwright/test");
		test("text has width", async ({page}) => {
			await page.setContent("<span>text</span>");
			expect((await page.locator("span").boundingBox()).width).toBeGreaterThan(10);
		})' >a.spec.js && playwright test`,
}

func TestTaskFileRunsAnAgentWithEveryToolchain(t *testing.T) {
	var steps []model.Step
	for _, command := range toolchains {
		steps = append(steps, model.Shell(`cd "$(mktemp -d)" && `+command))
	}
	steps = append(steps, model.Shell("echo done >note.txt"),
		model.Answer(map[string]string{"outcome": "changed", "title": "Add a note", "summary": "Adds a note."}))
	provider := model.Start("dummy", model.Always(steps...))
	defer provider.Close()

	options := append(configured(t, map[string]string{"config.json": `{"repo": "/workspace/repo", "prompt": "Add a note."}`}),
		"--network", "host", "--env", "OPENAI_API_KEY=dummy", "--env", "OPENAI_BASE_URL="+provider.URL, "--entrypoint", "sh")
	_, out, err := run(t, compose(t)["moltenhub"], options, "-ec", `
		git init -q -b main /workspace/repo && cd /workspace/repo && echo hello >README.md && git add .
		git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm Begin
		moltenhub start
		git log --all --name-only`)
	requests := provider.Requests()
	if err != nil || len(requests) == 0 {
		t.Fatalf("%v\n%s", err, out)
	}
	contains(t, out, "status=completed", "note.txt")
	for word := range toolchains {
		contains(t, strings.Join(requests[len(requests)-1].Outputs, "\n"), word)
	}
}
