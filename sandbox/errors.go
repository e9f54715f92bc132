package sandbox

import (
	"fmt"
	"strings"
)

// UnavailableError means that a jail cannot start until the operator acts.
type UnavailableError struct {
	Reason string // may name paths on the host
	Remedy string // a sentence, safe to publish
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("the sandbox is unavailable: %s. %s", e.Reason, e.Remedy)
}

// ServiceError means that one of a Spec's services never became ready.
type ServiceError struct {
	Name   string
	Reason string
	Output string // the end of what it printed; untrusted
}

func (e *ServiceError) Error() string {
	return fmt.Sprintf("service %q %s", e.Name, e.Reason)
}

const (
	remedyInstall    = "Install the Codex CLI with `npm install -g @openai/codex` and put it on the server's PATH."
	remedyNamespaces = "Allow unprivileged user namespaces: set the sysctl user.max_user_namespaces above 0, " +
		"kernel.unprivileged_userns_clone=1 on Debian and kernel.apparmor_restrict_unprivileged_userns=0 on Ubuntu; " +
		"in Docker, pass --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
	remedyProc      = "In a container, unmask /proc: --security-opt systempaths=unconfined for Docker, unmask=ALL for Podman."
	remedyOverlay   = "Use Linux 5.11 or later, and keep the data directory on a local file system that is not itself an overlay."
	remedyBackend   = "Set `sandbox.backend` to docker, or give the command again to start a new task."
	remedyEngine    = "Check that the container engine runs on the server's own host, and that the server may use `sandbox.socket`."
	remedyImage     = "Pull or build the image that `sandbox` names for this repository; the server pulls none."
	remedyContainer = "The image needs /bin/sh, the server must be built with CGO_ENABLED=0, and the host must allow unprivileged user namespaces."
	remedyDoctor    = "Run `moltenhub doctor` on the server."
)

// Diagnose explains what bubblewrap printed when it could not start, be it the
// jail's or the one that Codex nests inside. It has no other way to say why.
func Diagnose(output string) *UnavailableError {
	reason := strings.TrimSpace(output)
	if reason == "" {
		reason = "the jail ended before its command began"
	}
	for _, known := range []struct{ symptom, remedy string }{
		{"mount proc", remedyProc},
		{"overlay", remedyOverlay},
		{"namespace", remedyNamespaces},
		{"uid map", remedyNamespaces},
		{"RTM_NEWADDR", remedyNamespaces},
		{"make / slave", remedyNamespaces},
	} {
		if strings.Contains(reason, known.symptom) {
			return &UnavailableError{Reason: reason, Remedy: known.remedy}
		}
	}
	return &UnavailableError{Reason: reason, Remedy: remedyDoctor}
}
