//go:build full

package e2e_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/browser"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// pasteScreenshot pastes a picture wherever the focus is.
const pasteScreenshot = `(() => {
	const canvas = Object.assign(document.createElement("canvas"), {width: 320, height: 200});
	const pen = Object.assign(canvas.getContext("2d"), {fillStyle: "#e8590c", font: "48px sans-serif"});
	pen.fillText("2 + 3 = -1", 40, 116);
	canvas.toBlob((blob) => {
		const clipboardData = new DataTransfer();
		clipboardData.items.add(new File([blob], "sum.png", {type: blob.type}));
		document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
	});
	return true;
})()`

func TestStudioAndDictationInABrowser(t *testing.T) {
	speech, env := startSpeech(t)
	s := begin(t, scene{env: env})
	s.repo.Collaborator("colleague", fakegithub.Write)
	b := browser.Start(t)
	holds := func(condition string) {
		t.Helper()
		s.until(condition, func() bool { return browser.Eval[bool](b, "Boolean("+condition+")") })
	}
	value := func(name string) string {
		return browser.Eval[string](b, `document.querySelector("#studio [name=`+name+`]").value`)
	}
	admin := &studioUser{story: s, token: s.AdminToken}
	s.until("the repositories to be listed", func() bool { return strings.Contains(admin.expect("/api/github/repos", "", 200).text, "acme/widgets") })

	b.Open(s.URL() + "/?token=" + s.AdminToken)
	b.Await("Dictate")
	holds(`document.querySelector("#studio-repos [value='acme/widgets']")`)
	lookAt(t, b, "empty")

	// The form is filled in from the keyboard.
	holds(`document.querySelector("#studio summary").focus() ?? true`)
	b.Press("\tacme/widgets")
	holds(`document.querySelector("#studio-branches [value=main]")`)
	b.Press("\t\t\t\t@colleague\tCo\tSee the picture.")
	holds(pasteScreenshot)
	holds(`document.querySelector("[aria-label='Remove sum.png']")`)

	b.Click("Dictate")
	b.Await("Listening")
	// The microphone beeps twice a second.
	holds(`performance.now() - (window.listening ??= performance.now()) > 2000`)
	lookAt(t, b, "listening")
	b.Click("Start task")
	b.Await("Finish dictating first.")
	b.Click("Stop")
	s.until("the transcript", func() bool { return value("prompt") == "See the picture. "+dictated })
	equal(t, "the recording has sound", len(bytes.Trim(speech.Heard()[0].Audio, "\x00")) > 0, true)

	b.Press("\t\t\t\t\t\r") // past the picture and three buttons
	b.Await("The task has started.")
	holds(`document.querySelector("#cards .card")`)
	equal(t, "the fix", s.repo.File(s.onlyPull().Branch, "sum.sh"), fixedSum)
	contains(t, "the prompt", s.turns()[0].Prompt, "See the picture. "+dictated)
	equal(t, "images", s.turns()[0].Images, 1)
	equal(t, "the prompt afterwards", value("prompt"), "")
	s.awaitStudioTask(s.tasks()[0].ID)

	b.Open(s.URL())
	holds(`document.querySelector("#studio-recent button")`)
	equal(t, "what is remembered", value("repos")+" "+value("reviewers")+" "+value("agentHarness"), "acme/widgets colleague codex")
	holds(`document.querySelector("#studio [value=readme-upkeep]")`)
	b.Fill("libraryTaskName", "readme-upkeep")
	b.Click("JSON")
	raw := value("json")
	contains(t, "the JSON", raw, `"libraryTaskName": "readme-upkeep"`, s.GitHub.WebURL+"/acme/widgets")
	b.Fill("json", strings.Replace(raw, "agentHarness", "agent_harness", 1))
	b.Click("Start task")
	b.Await(`write "agentHarness"`)
	lookAt(t, b, "raw")
	b.Fill("json", raw)
	b.Click("Start task")
	b.Await("The task has started.")
	holds(`document.querySelector("#studio [name=libraryTaskName]").options[1].value === "readme-upkeep"`)
	b.Click("JSON")
	b.Click("Start task")
	b.Await("The same task")
	lookAt(t, b, "duplicate")
	b.Click("Start another")
	s.until("a third task", func() bool { return len(s.tasks()) == 3 })

	speech.Close()
	b.Click("Studio")
	holds(`localStorage.studio === "closed"`)
	b.Open(s.URL())
	b.Await("Start a task here")
	lacks(t, "the closed panel", b.Text(), "Start task")
	lookAt(t, b, "closed")
	b.Click("Studio")
	holds(`performance.getEntriesByType("resource").some(({name}) => name.endsWith("/api/speech/status"))`)
	b.Await("Start task")
	lacks(t, "the panel without a speech server", b.Text(), "Dictate")
}
