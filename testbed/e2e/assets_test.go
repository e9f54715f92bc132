package e2e_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// picture returns a small image in the format of an extension.
func (s *story) picture(format string) string {
	s.t.Helper()
	var out bytes.Buffer
	square := image.NewGray(image.Rect(0, 0, 32, 32))
	switch format {
	case "gif":
		s.must(gif.Encode(&out, square, nil))
	case "jpeg":
		s.must(jpeg.Encode(&out, square, nil))
	default:
		s.must(png.Encode(&out, square))
	}
	return out.String()
}

// withSubmodules adds to files a .gitmodules and its entries, from triples of
// a path, an address and a commit.
func withSubmodules(files fakegithub.Files, modules ...[3]string) fakegithub.Files {
	for _, m := range modules {
		files[".gitmodules"] += fmt.Sprintf("[submodule %q]\r\n\tpath = %s\r\n\turl = %s\r\n", m[0], m[0], m[1])
		files[m[0]] = "Subproject commit " + m[2]
	}
	return files
}

const lfsRule = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

func TestSubmodules(t *testing.T) {
	const look = `grep -r "text of" . --exclude-dir=.git; cat deps/lib/font.bin; echo "status:[$(git status --short)]"; echo edit > deps/lib/lib.txt; `
	s := begin(t, scene{
		config: "assets: {private_submodules: {ACME/widgets: [acme/lib, acme/spare]}}",
		script: func(turn model.Turn) []model.Step {
			if strings.Contains(turn.Prompt, "what is there") {
				return []model.Step{model.Shell(look), model.Answer(map[string]string{"answer": "I have looked."})}
			}
			return edits(look+fixSum, "Add")
		},
	})
	create := func(name string, public bool, files fakegithub.Files) (*fakegithub.Repo, string) {
		files[name+".txt"] = "text of " + name + "\n"
		repo := s.createRepo(fakegithub.RepoOptions{Name: name, Public: public, Files: files})
		return repo, repo.Head("main")
	}
	_, inner := create("inner", true, fakegithub.Files{})
	vault, secret := create("vault", false, fakegithub.Files{})
	_, spare := create("spare", false, fakegithub.Files{})
	lib, pinned := create("lib", false, withSubmodules(fakegithub.Files{".gitattributes": lfsRule, "font.bin": fakegithub.LFSPointer("glyphs\n")},
		[3]string{"inner", "../inner.git", inner}, [3]string{"vault", "../vault", secret}))
	lib.PushLFS("glyphs\n")
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Files: withSubmodules(fakegithub.Files{},
		[3]string{"deps/lib", "git@127.0.0.1:acme/lib.git", pinned},
		[3]string{"local", vault.Dir, secret},
		[3]string{"elsewhere", s.Model.URL + "/acme/inner.git", inner},
		[3]string{"lost", s.GitHub.WebURL + "/acme/inner", strings.Repeat("1", 40)})})

	pull := s.fix()
	contains(t, "the checkout", s.printed(), "./deps/lib/lib.txt:text of lib", "./deps/lib/inner/inner.txt:text of inner", "glyphs", "status:[]")
	lacks(t, "the checkout", s.printed(), "text of vault")
	for what, text := range map[string]string{"the status comment": s.awaitEnd(s.issue, 1), "the prompt": s.turns()[0].Prompt} {
		contains(t, what, text, "`elsewhere`, `local`: The address is not that of a repository on this GitHub.",
			"`deps/lib/vault`: `acme/vault` is not public.", "`lost`: The remote no longer has a commit")
	}
	contains(t, "the prompt", s.turns()[0].Prompt, "Edits inside them are never committed")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "Edits inside submodules are not committed: `deps/lib/lib.txt`.")
	equal(t, "the change", s.localGit("-C", s.repo.Dir, "diff", "--name-only", "main", pull.Head()), "sum.sh\n")
	equal(t, "requests for the repository that is not allowed", s.GitHub.Traffic.Count("GET /acme/vault.git/info/refs"), 0)

	// A fork asks for a repository that the operator allows and the default
	// branch does not use, and for an unreleased commit of one that it does.
	unreleased := lib.Push(s.maintainer, "next", fakegithub.Commit{Files: fakegithub.Files{"next.txt": "text of next\n"}})
	fork := s.repo.OpenPull(s.repo.Collaborator("reader", fakegithub.Read), fakegithub.PullOptions{Fork: true, Files: withSubmodules(fakegithub.Files{},
		[3]string{"deps/lib", "../lib", pinned}, [3]string{"next", "../lib", unreleased}, [3]string{"spare", "../spare", spare})})
	fork.Comment(s.maintainer, "/agent ask what is there")
	contains(t, "the answer", s.awaitEnd(fork.Issue, 1), "`spare`: The default branch does not use `acme/spare`.", "`next`: A fork gets a private submodule only at")
	contains(t, "the fork's checkout", s.printed(), "text of lib")
	lacks(t, "the fork's checkout", s.printed(), "text of spare", "text of next")
}

func TestLFS(t *testing.T) {
	const (
		kept, before, after, added = "weights\n", "first cut\n", "second cut\n", "new sound\n"
		look                       = `cat data/kept.bin data/edited.bin; echo "status:[$(git status --short)]"; `
	)
	huge := strings.Repeat("x", 2000)
	s := begin(t, scene{
		config: "assets: {lfs_file_size: 1KiB}",
		script: inOrder(
			edits(look+`touch data/kept.bin; echo second cut > data/edited.bin; echo new sound > data/added.bin; echo plain > plain.bin`, "Recut"),
			edits(look+fixSum, "Add")),
	})
	s.repo.PushLFS(kept, before, huge)
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Files: fakegithub.Files{
		"data/.gitattributes": lfsRule, ".lfsconfig": "[lfs]\n\turl = " + s.GitHub.WebURL + "/trap\n",
		"data/kept.bin": fakegithub.LFSPointer(kept), "data/edited.bin": fakegithub.LFSPointer(before),
		"data/huge.bin": fakegithub.LFSPointer(huge), "data/lost.bin": fakegithub.LFSPointer("never pushed"),
		"example.txt": fakegithub.LFSPointer("an example that LFS does not track"),
	}})

	s.GitHub.Traffic.On(fakegithub.LFSUpload).Fail(1, http.StatusForbidden)
	s.command("/agent recut")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "`data/added.bin` could not be uploaded, so nothing was pushed.")
	equal(t, "the branches after a refused upload", len(s.repo.Branches()), 1)
	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	pull := s.onlyPull()
	contains(t, "the checkout", s.printed(), kept+before+"status:[]")
	for what, text := range map[string]string{"the status comment": s.awaitEnd(s.issue, 1), "the prompt": s.turns()[0].Prompt} {
		contains(t, what, text, "`data/huge.bin`: The operator's `assets.lfs_file_size`", "`data/lost.bin`: The LFS server does not have the content.")
		lacks(t, what, text, "example.txt")
	}
	equal(t, "the change", s.localGit("-C", s.repo.Dir, "diff", "--name-only", "main", pull.Head()), "data/added.bin\ndata/edited.bin\nplain.bin\n")
	equal(t, "the file that LFS does not track", pull.File("plain.bin"), "plain\n")
	for path, content := range map[string]string{"data/added.bin": added, "data/edited.bin": after} {
		equal(t, path, pull.File(path), fakegithub.LFSPointer(content))
		equal(t, "the upload of "+path, s.repo.HasLFS(content), true)
	}

	pull.Comment(s.maintainer, "/agent now fix the sum")
	contains(t, "the follow-up", s.awaitEnd(pull.Issue, 1), "**Done.**")
	contains(t, "the second checkout", s.printed(), kept+after+"status:[]")
	equal(t, "downloads, of four objects in two checkouts", s.GitHub.Traffic.Count(fakegithub.LFSDownload), 4)
}

func TestAssetsOfATaskFileOffGitHub(t *testing.T) {
	s := begin(t, scene{noServer: true, script: model.Always(edits(`echo raw > new.bin; `+fixSum, "Add")...),
		repo: fakegithub.RepoOptions{Files: fakegithub.Files{".gitattributes": lfsRule, "old.bin": fakegithub.LFSPointer("old")}}})
	dir := t.TempDir() + "/project"
	s.localGit("clone", "-q", "--bare", s.repo.Dir, dir)
	images := fmt.Sprintf(`"images": [{"name": "../sketch", "dataBase64": %q}]`, base64.StdEncoding.EncodeToString([]byte(s.picture("jpeg"))))
	out, err := s.Command(t.Context(), s.runArgs(dir, images)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	equal(t, "the images that the model saw", s.turns()[0].Images, 1)
	contains(t, "the prompt", s.turns()[0].Prompt, "`../sketch`, saved as `/task/.moltenhub-attachments/image-1.jpg`")
	contains(t, "the output", string(out), "old.bin", "new.bin", "LFS content is uploaded only to GitHub")
	equal(t, "the change", s.localGit("-C", dir, "diff", "--name-only", "main", "moltenhub-fix-the-sum"), "sum.sh\n")
}

func TestAttachments(t *testing.T) {
	release := make(chan struct{})
	s := begin(t, scene{script: inOrder(
		[]model.Step{model.Hold(nil)},
		append([]model.Step{model.Hold(release)}, edits(`ln -sf /task/repo/sum.sh /task/.moltenhub-attachments/image-4.png; `+fixSum, "Add")...),
		edits(`ls -l /task/.moltenhub-attachments; echo more > more.txt`, "Add more"))})
	shown := func(address string) string { return "\n\n![A picture](" + address + ")\n\n" }
	var (
		animation, photo = s.repo.Upload(s.picture("gif")), s.repo.Upload(s.picture("jpeg"))
		text, hidden     = s.repo.Upload("<svg></svg>"), s.repo.Upload(s.picture("png"))
		dead             = s.GitHub.WebURL + "/user-attachments/assets/00000000-0000-4000-8000-000000000000"
		log              = s.GitHub.WebURL + "/user-attachments/files/1/build.log"
		foreign          = s.Model.URL + "/badge.png"
	)
	s.issue = s.repo.OpenIssue(s.maintainer, "Sum subtracts",
		shown(animation)+shown(dead)+shown(text)+shown(foreign)+"[build.log]("+log+")\n\n<!--"+shown(hidden)+"-->")
	s.issue.Comment(s.repo.Collaborator("reader", fakegithub.Read), shown(hidden))
	s.issue.Comment(s.maintainer, `<img width="400" alt="Image" src="`+photo+`" />`)
	s.command("/agent fix this" + shown(s.repo.Upload(s.picture("png"))))

	// The images outlive their signed addresses and the first workspace.
	s.until("the first turn", func() bool { return len(s.turns()) == 1 })
	s.Kill()
	s.must(os.RemoveAll(s.DataDir + "/workspaces"))
	downloads := s.GitHub.Traffic.Requests("GET /1/*")
	s.start()
	s.until("the turn to be taken again", func() bool { return len(s.turns()) == 2 })
	equal(t, "downloads after the restart", s.GitHub.Traffic.Count("GET /1/*"), len(downloads))

	s.command("/agent and match this" + shown(s.repo.Upload(s.picture("png"))))
	s.until("the order to join", func() bool { return s.GitHub.Traffic.Count("POST /repos/*/*/issues/comments/*/reactions") == 2 })
	close(release)
	status := s.awaitComment(s.issue, "**Done.**")

	var images []int
	for _, turn := range s.turns() {
		images = append(images, turn.Images)
	}
	equal(t, "the images of each turn", fmt.Sprint(images), "[3 3 1]")
	contains(t, "the files", s.printed(), "image-1.png", "image-2.png", "image-3.jpg", "image-4.png")
	lacks(t, "the files", s.printed(), "->")
	for what, said := range map[string]string{"the status comment": status, "the prompt": s.turns()[0].Prompt} {
		contains(t, what, said, dead+"`: GitHub answered with status 404", text+"`: it is not a PNG, JPEG, GIF or WebP image",
			foreign+"`: it was not uploaded to GitHub", log+"`: it is not shown as an image")
		lacks(t, what, said+s.Log(), "jwt=")
	}
	for _, request := range slices.Concat(downloads, s.GitHub.Traffic.Requests("GET /user-attachments/*/*")) {
		equal(t, "the credentials sent to "+request.Path, request.Header.Get("Authorization"), "")
		lacks(t, "a download", request.Path, hidden[len(hidden)-36:])
	}
}

func TestScreenshots(t *testing.T) {
	const dir = ".moltenhub/pr-comment-screenshots"
	s := begin(t, scene{script: inOrder(
		edits(`cp sample "`+dir+`/after (1).PNG"; echo text > `+dir+`/broken.png; echo notes > `+dir+`/notes.txt; `+fixSum, "Add"),
		edits(`cp sample `+dir+`/old.png; echo >> `+dir+`/old.png`, "Show it again"))})
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Files: fakegithub.Files{".gitignore": ".moltenhub/\n", "sample": s.picture("png"), dir + "/old.png": s.picture("png")}})

	pull := s.fix()
	address := func(name string) string {
		return fmt.Sprintf("(<%s/acme/widgets/blob/%s/%s/%s?raw=true>)", s.GitHub.WebURL, pull.Head(), dir, name)
	}
	gallery := s.awaitComment(pull.Issue, "**Screenshots**")
	contains(t, "the comment", gallery, address("after%20%281%29.PNG"), "`broken.png`: it is not an image")
	lacks(t, "the comment", gallery, "old.png")
	equal(t, "the screenshot", pull.File(dir+"/after (1).PNG"), s.picture("png"))
	equal(t, "an ignored file that is no screenshot", pull.File(dir+"/notes.txt"), "")

	s.command("/agent show it again")
	s.awaitEnd(s.issue, 2)
	galleries := slices.DeleteFunc(pull.BotComments(), func(c *fakegithub.Comment) bool { return !strings.Contains(c.Body(), "**Screenshots**") })
	if len(galleries) != 1 {
		t.Fatalf("there are %d comments with screenshots, want 1", len(galleries))
	}
	contains(t, "the updated comment", galleries[0].Body(), address("after%20%281%29.PNG"), address("old.png"))
}

func TestARepositoryWithoutAssetsPaysNothing(t *testing.T) {
	git, gitErr := exec.LookPath("git")
	agents, err := tools.AgentBin()
	dir := t.TempDir()
	logger := fmt.Sprintf("#!/bin/sh\n{ echo \"$*\" >> '%s/calls'; } 2>/dev/null\nexec '%s' \"$@\"\n", dir, git)
	check.OK(t, errors.Join(gitErr, err, os.WriteFile(dir+"/git", []byte(logger), 0o700)))
	s := begin(t, scene{env: []string{"PATH=" + dir + ":" + agents + ":" + os.Getenv("PATH")},
		repo: fakegithub.RepoOptions{Files: fakegithub.Files{".gitattributes": "* text=auto\n"}}})
	s.issue.Comment(s.maintainer, "See [the guide]("+s.GitHub.WebURL+"/acme/widgets/wiki).")
	pull := s.fix()

	calls, err := os.ReadFile(dir + "/calls")
	s.must(err)
	contains(t, "the server's git calls", string(calls), "commit-tree")
	lacks(t, "the server's git calls", string(calls), "check-attr", "ls-tree -r -d", "config --file", "hash-object")
	equal(t, "the server's looks at the edits", strings.Count(string(calls), "--raw --no-renames --ignore-submodules=none"), 1)
	for _, request := range slices.Concat(s.GitHub.Traffic.Requests("GET /repos/*/*/issues/*"), s.GitHub.Traffic.Requests("GET /repos/*/*/issues/*/comments")) {
		lacks(t, "the media type of "+request.Path, request.Header.Get("Accept"), "full")
	}
	equal(t, "LFS requests", s.GitHub.Traffic.Count(fakegithub.LFSBatch), 0)
	equal(t, "comments on the pull request", len(pull.BotComments()), 0)
	lacks(t, "the prompt", s.turns()[0].Prompt, "# Images", "# About your files")
}
