package git

import (
	"crypto/tls"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// Reasons that callers act on. They are found with errors.Is.
var (
	ErrMoved    = errors.New("the branch is not where it was expected")
	ErrNoCommit = errors.New("the remote does not have the commit")
	ErrWorkflow = errors.New("the push changes a workflow file")
	ErrUnsigned = errors.New("the branch requires signed commits")
	ErrDiskFull = errors.New("the disk is full")
)

// A rule recognises one failure. Git's exit status is the same for all of
// them, so its words, in the C locale, are all there is to go by.
type rule struct {
	words       *regexp.Regexp
	reason      error
	kind        failure.Kind
	cause, next string
}

func words(pattern string) *regexp.Regexp { return regexp.MustCompile("(?im)" + pattern) }

var localRules = []rule{
	{words(`No space left on device|Disk quota exceeded|Out of diskspace`), ErrDiskFull, failure.Infrastructure,
		"The server's disk is full.", "Ask the operator to free some space, then retry."},
	{words(`git: (command )?not found`), nil, failure.Infrastructure,
		"Git is not installed on the server.", installGit},
	{words(`^error: invalid path '|File name too long`), nil, failure.User,
		"The commit has a path that git cannot check out safely.", "Remove or rename that path, then retry."},
	{words(`refusing to merge unrelated histories`), nil, failure.User,
		"The two branches have no history in common.", "Recreate the branch from its base, then retry."},
}

const (
	untrustedCause, untrustedNext     = "The remote's TLS certificate is not trusted.", "Ask the operator to set SSL_CERT_FILE to the issuing authority's certificate."
	unreachableCause, unreachableNext = "The git remote could not be reached, or broke off.", "Retry in a few minutes."
)

// The first match wins, so specific refusals come before general ones.
var remoteRules = []rule{
	{words(`refusing to allow .* workflow`), ErrWorkflow, failure.Credentials,
		"The push was refused because it changes a workflow file.", "Grant the Workflows write permission, or make that change by hand."},
	{words(`Unable to determine if workflow`), nil, failure.Transient,
		"GitHub ran out of time to check whether the push changes a workflow file.", "Retry, or grant the Workflows write permission, which spares that check."},
	{words(`GH001|exceeds .*(file size limit|maximum allowed size)|(error:|HTTP) 413`), nil, failure.User,
		"The push was refused because a file is too large.", "Keep large files out of the change, for example with .gitignore, then retry."},
	{words(`must have verified signatures`), ErrUnsigned, failure.User,
		"The push was refused because the branch requires signed commits.", "Exempt the App from that rule, then retry."},
	{words(`GH009|push cannot contain secrets`), nil, failure.User,
		"The push was refused because the change appears to contain a secret.", "Retry, and ask for the secret to be left out."},
	{words(`GH006|GH013|protected branch|repository rule violations`), nil, failure.User,
		"The push was refused by a branch protection rule.", "Allow the App to push to this branch, or use another branch."},
	{words(`exists; cannot create|\((directory file|refname) conflict\)`), nil, failure.User,
		"The branch name clashes with an existing branch.", "Rename or delete the branch that shares its prefix, then retry."},
	{words(`\((stale info|fetch first|non-fast-forward|incorrect old value provided|reference already exists)\)|cannot lock ref 'refs/heads/.*(but expected|already exists|unable to resolve)`), ErrMoved, failure.User,
		"Someone else changed the branch in the meantime.", "Retry to work from the new head."},
	{words(`branch is currently checked out`), nil, failure.User,
		"The branch is checked out in the repository being pushed to.", "Switch that repository to another branch, then retry."},
	{words(`\(.*hook declined\)`), nil, failure.User,
		"The push was refused by a hook on the remote.", "Look up the hook's message in the log, then retry."},
	{words(`repository was archived`), nil, failure.User,
		"The repository is archived.", "Unarchive it, then retry."},
	{words(`Authentication failed|could not read (Username|Password)|Invalid username or|(error:|HTTP) 40[13]|Permission denied \(|Permission to .* denied|access .*not granted`), nil, failure.Credentials,
		"The remote refused the credentials.", "Check that the App, `GH_TOKEN` or the key may read and write this repository's contents, then retry."},
	{words(`Host key verification failed`), nil, failure.Credentials,
		"The remote's ssh host key is not trusted.", "Connect to it once with ssh to check and accept the key, then retry."},
	{words(`repository .*not found|does not appear to be a git repository|(error:|HTTP) (404|30\d)|is this a git repository|transport '.*' not allowed|strange (host|path)name|protocol '.*' is not supported`), nil, failure.User,
		"The repository was not found.", "Check its address and that the App or key has access to it."},
	{words(`not our ref|unadvertised object|missing necessary objects`), ErrNoCommit, failure.User,
		"The remote no longer has a commit that this task needs.", "Start the task again from the current branch."},
	{words(`mismatched algorithms`), nil, failure.User,
		"The repository uses SHA-256 object names, which are not supported.", "Use a SHA-1 repository."},
	{words(`certificate (problem|verification failed|subject name)|error setting certificate|SSL CA cert`), nil, failure.Infrastructure,
		untrustedCause, untrustedNext},
	{words(`unable to access '|^HTTP (408|429|5\d\d)|Could not resolve|Connection (refused|reset|closed|timed out)|Network is unreachable|RPC failed|early EOF|unexpected disconnect|hung up unexpectedly|Internal Server Error|expected flush|bytes of body are still expected|\((failed to update ref|failure)\)`), nil, failure.Transient,
		unreachableCause, unreachableNext},
}

var damage = words(`corrupt|is empty$|too small|/objects/pack/pack-[0-9a-f]+\.|bad (object|tree|config|ref)|broken|inflate|does not match index|unable to (read|unpack|parse)|cannot read object|could not (read|parse) [0-9a-f]{40}|invalid object|missing (blob|tree|commit|object)|not a git repository: |requires a git repository|unresolved deltas|did not send all necessary|non-monotonic|wrong index|not a GIT packfile`)

var errUnexplained = errors.New("no known cause")

// ShowsDamage reports whether git's own words in err tell of a corrupt repository.
func ShowsDamage(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && !failed.refusal && damage.MatchString(failed.Stderr)
}

// SuggestsDamage reports whether err could come from a corrupt repository. Git
// has too many words for that to list, so any unexplained death, fetch or push could.
func SuggestsDamage(err error) bool {
	const died = 128
	return ShowsDamage(err) || errors.Is(err, errUnexplained) || Exited(err, died)
}

// Classify gives a failed local call its kind, if it is a known one.
func Classify(failed *Error) error {
	if known := match(localRules, failed); known != nil {
		return known
	}
	return failed
}

// Unexplained reports whether err is a failure of git's that has no kind yet.
func Unexplained(err error) bool {
	_, failed := errors.AsType[*Error](err)
	_, classified := errors.AsType[*failure.Error](err)
	return failed && !classified
}

// Refused classifies what a server said to a request that bore a token.
func Refused(verb, said, token string) error {
	return classifyRemote(&Error{Verb: verb, ExitCode: 1, Stderr: said, refusal: true}, url.UserPassword("x-access-token", token))
}

// Unreachable classifies a request that got no whole answer.
func Unreachable(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failure.Wrap(err, failure.Infrastructure, untrustedCause, untrustedNext)
	}
	return failure.Wrap(err, failure.Transient, unreachableCause, unreachableNext)
}

func classifyRemote(failed *Error, login *url.Userinfo) error {
	for _, secret := range secrets(login) {
		if secret != "" {
			failed.Stderr = strings.ReplaceAll(failed.Stderr, secret, "***")
		}
	}
	for _, rules := range [][]rule{localRules, remoteRules} {
		if known := match(rules, failed); known != nil {
			failed.refusal = failed.refusal || !failure.Is(known, failure.Transient) // damage may break a transfer off
			return known
		}
	}
	return failure.Wrap(errors.Join(errUnexplained, failed), failure.Infrastructure, "Git could not "+failed.Verb+".", "Ask the operator to look up git's message in the server's log.")
}

func match(rules []rule, failed *Error) error {
	for _, r := range rules {
		if r.words.MatchString(failed.Stderr) {
			return failure.Wrap(errors.Join(r.reason, failed), r.kind, r.cause, r.next)
		}
	}
	return nil
}
