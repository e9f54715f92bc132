package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The scripts of a jail's first shell. Both begin with a report: if the server died before
// bubblewrap tied the jail's life to it, that fails and nothing runs.
// Bubblewrap's own reaper is not used, as /proc/1/exe would lead to its binary on
// a writable mount of the host.
const (
	runCommand = `echo '{"Ready":true}' >&3 || exit; exec 3>&-; (exec "$@"); exit`
	runInit    = `echo '{}' >&3 || exit; "$@"; exit`
)

// command checks the Spec, and returns the first shell's command line.
func (s Spec) command() ([]string, error) {
	if len(s.Args) == 0 {
		return nil, errors.New("no command given")
	}
	for _, variable := range s.Env {
		if name, _, ok := strings.Cut(variable, "="); !ok || name == "" {
			return nil, fmt.Errorf("environment variable %q is not NAME=value", variable)
		}
	}
	if s.Gateway == nil && len(s.Services) == 0 {
		return slices.Concat([]string{"/bin/sh", "-c", runCommand, "sh"}, s.Args), nil
	}
	plan := initPlan{Services: s.Services}
	if s.Gateway != nil {
		plan.Gateway = cmp.Or(s.gatewayAddress, gatewayAddress)
	}
	encoded, err := json.Marshal(plan)
	return slices.Concat([]string{"/bin/sh", "-c", runInit, "sh", Self, initFlag, string(encoded)}, s.Args), err
}

func (s Spec) environment() []string { return append([]string{"HOME=/tmp", "LANG=C.UTF-8"}, s.Env...) }

func (s Spec) starved() {
	if s.OutOfMemory != nil {
		s.OutOfMemory()
	}
}

// accounts name the user of an isolated jail.
func accounts() []File {
	return []File{
		{"/etc/passwd", []byte("agent:x:1000:1000::/tmp:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")},
		{"/etc/group", []byte("agent:x:1000:\nnogroup:x:65534:\n")},
	}
}
