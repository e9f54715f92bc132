// Package tier names the boundaries that a command can run within.
//
// It holds only the vocabulary, so that a stored task can carry its boundary
// without depending on what enforces it.
package tier

import "strings"

// Tier says how far a command is isolated. A higher one isolates less.
type Tier int

// The tiers.
const (
	Sandboxed  Tier = 1 + iota // no checkout and no network
	Standard                   // a writable checkout, and the network policy
	Privileged                 // a privileged container that shares the host's processes
	FullAccess                 // also the host's network and the engine's socket
)

// OrStandard returns t, or Standard if t is zero or unknown.
func (t Tier) OrStandard() Tier {
	if t < Sandboxed || t > FullAccess {
		return Standard
	}
	return t
}

// Isolates reports whether the host is kept from the command. Where it is not,
// there is no inner sandbox and no network policy either.
func (t Tier) Isolates() bool { return t.OrStandard() <= Standard }

// Name returns what the tier is called.
func (t Tier) Name() string {
	return [...]string{Sandboxed: "Sandboxed", Standard: "Standard", Privileged: "Privileged", FullAccess: "Full access"}[t.OrStandard()]
}

// Limits bound all the processes of a jail together. Zero is no limit.
type Limits struct {
	Memory    int64 // bytes, with no swap on top
	CPUs      float64
	Processes int64 // threads count too
}

// Resource is something that Limits bound, by the name of its setting.
type Resource string

// The resources.
const (
	Memory    Resource = "memory"
	CPUs      Resource = "cpus"
	Processes Resource = "processes"
)

// Boundary is where a task's commands run.
type Boundary struct {
	Tier Tier `json:"tier"`
	// Image is for the docker back end. Empty means the default one.
	Image string `json:"image,omitempty"`
	// Unenforced lists what the host could not limit.
	Unenforced []Resource `json:"unenforced,omitempty"`
}

// Note says which limits are not enforced, or is empty if all are.
func (b Boundary) Note() string {
	if len(b.Unenforced) == 0 {
		return ""
	}
	names := make([]string, len(b.Unenforced))
	for i, resource := range b.Unenforced {
		names[i] = string(resource)
	}
	return "limits not enforced: " + strings.Join(names, ", ")
}
