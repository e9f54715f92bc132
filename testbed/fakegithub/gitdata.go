package fakegithub

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/gitrepo"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// signing is a repository's rules on signatures.
type signing struct {
	required []string // the branches that take only signed commits
	shown    []string // those of them whose rule the App can read
	off      bool
}

// RequireSignatures makes a branch, which need not exist, refuse unsigned
// commits. Without a ruleset, only the refusal tells of the rule.
func (r *Repo) RequireSignatures(branch string, ruleset bool) {
	defer r.s.write()()
	r.signing.required = append(r.signing.required, branch)
	if ruleset {
		r.signing.shown = append(r.signing.shown, branch)
	}
}

// SetSigning says whether GitHub signs the App's commits. A private server may not.
func (r *Repo) SetSigning(on bool) {
	defer r.s.write()()
	r.signing.off = !on
}

// Signed reports whether a commit is signed.
func (r *Repo) Signed(sha string) bool {
	defer r.s.read()()
	signed, err := r.git.Signed(sha)
	r.s.check(err)
	return signed
}

func (r *Repo) signatureRules(branch string) []wire.Rule {
	if !slices.Contains(r.signing.shown, branch) {
		return []wire.Rule{}
	}
	return []wire.Rule{{Type: "required_signatures", RulesetID: r.ID, RulesetSource: r.FullName, RulesetSourceType: "Repository"}}
}

var skipInstruction = regexp.MustCompile(`\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|\n\n\nskip-checks: ?true$`)

// skipsCI reports whether a commit's message keeps workflows from starting.
func (r *Repo) skipsCI(sha string) bool {
	commit, _ := r.commit(sha)
	return skipInstruction.MatchString(commit.Message)
}

type blobInput struct {
	Content  *string `json:"content"`
	Encoding string  `json:"encoding"`
}

func createBlob(c *call, in blobInput) reply {
	if in.Content == nil {
		return invalid("Blob", "content", "")
	}
	content := *in.Content
	if in.Encoding == "base64" {
		decoded, err := base64.StdEncoding.DecodeString(content)
		if err != nil {
			return invalid("Blob", "content", "")
		}
		content = string(decoded)
	}
	sha, err := c.repo.git.Store("blob", content)
	c.s.check(err)
	return created(wire.Object{SHA: sha, URL: c.repo.api("/git/blobs/" + sha)})
}

type treeInput struct {
	Base    string `json:"base_tree"`
	Entries []struct {
		Path    string  `json:"path"`
		Mode    string  `json:"mode"`
		SHA     *string `json:"sha"`
		Content *string `json:"content"`
	} `json:"tree"`
}

func createTree(c *call, in treeInput) reply {
	r := c.repo
	if len(in.Entries) == 0 {
		return unprocessable("Invalid tree info")
	}
	var edits []gitrepo.TreeEdit
	for _, entry := range in.Entries {
		edit := gitrepo.TreeEdit{Mode: entry.Mode, Path: entry.Path}
		switch {
		case strings.HasPrefix(entry.Path, ".github/workflows/") && !c.token.may(r, "workflows=write"):
			return refuse(http.StatusForbidden, inaccessible)
		case !slices.Contains([]string{"100644", "100755", "120000", "160000"}, entry.Mode):
			return unprocessable("Must supply a valid tree.mode")
		case entry.SHA != nil && entry.Content != nil:
			return unprocessable("Must supply either tree.sha or tree.content. Request will be rejected if both are present.")
		case entry.SHA != nil:
			edit.SHA = *entry.SHA
		case entry.Content != nil:
			var err error
			edit.SHA, err = r.git.Store("blob", *entry.Content)
			c.s.check(err)
		default:
			if _, err := r.git.Read(in.Base + ":" + entry.Path); err != nil {
				return unprocessable("GitRPC::BadObjectState")
			}
		}
		edits = append(edits, edit)
	}
	sha, err := r.git.EditTree(in.Base, edits)
	if err != nil {
		return unprocessable("tree.sha is not a valid object")
	}
	return created(struct {
		wire.Object
		Entries   []struct{} `json:"tree"` // left out: nobody reads them
		Truncated bool       `json:"truncated"`
	}{wire.Object{SHA: sha, URL: r.api("/git/trees/" + sha)}, []struct{}{}, true})
}

type commitInput struct {
	Message   string          `json:"message"`
	Tree      string          `json:"tree"`
	Parents   []string        `json:"parents"`
	Author    json.RawMessage `json:"author"`
	Committer json.RawMessage `json:"committer"`
}

func createCommit(c *call, in commitInput) reply {
	r, by := c.repo, c.token.user
	if tree, _ := r.git.Read(in.Tree); tree.Type != "tree" {
		return unprocessable("Tree SHA does not exist")
	}
	for _, parent := range in.Parents {
		if _, found := r.commit(parent); !found {
			return unprocessable("Parent SHA does not exist or is not a commit object")
		}
	}
	signed := !r.signing.off && !c.token.isPersonal() && in.Author == nil && in.Committer == nil
	sha, err := r.git.StoreCommit(gitrepo.Draft{Parents: in.Parents, Tree: in.Tree, Message: in.Message, Name: by.Login, Email: by.email()}, signed)
	c.s.check(err)
	full := r.commitJSON(sha)
	if signed {
		full.Commit.Verification = wire.Verification{Verified: true, Reason: "valid"}
	}
	return created(struct {
		wire.GitCommit
		SHA     string        `json:"sha"`
		NodeID  string        `json:"node_id"`
		HTMLURL string        `json:"html_url"`
		Parents []wire.Object `json:"parents"`
	}{full.Commit, sha, full.NodeID, full.HTMLURL, full.Parents})
}
