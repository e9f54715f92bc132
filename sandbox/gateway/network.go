package gateway

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// Mode is a kind of network policy.
type Mode int

// The kinds of network policy.
const (
	None     Mode = iota // no host
	Packages             // GET and HEAD, from package hosts only
	Listed               // any request, to the policy's Hosts only
	Public               // any request, to any public host
)

// Network is what a jail may reach. The zero value allows nothing. In YAML and
// JSON it is one of the words none, packages and public, or a list of hosts.
type Network struct {
	Mode  Mode
	Hosts []string // for Listed: patterns as in package hosts
}

// String returns the policy as a user would write it.
func (n Network) String() string {
	switch n.Mode {
	case Packages:
		return "packages"
	case Listed:
		return "[" + strings.Join(n.Hosts, ", ") + "]"
	case Public:
		return "public"
	default:
		return "none"
	}
}

// Within reports whether n allows nothing that ceiling forbids. Packages and
// lists are not within each other: a list allows uploads, and package hosts
// need not be on it.
func (n Network) Within(ceiling Network) bool {
	switch {
	case n.Mode == None, ceiling.Mode == Public:
		return true
	case n.Mode != ceiling.Mode:
		return false
	}
	limit := hosts.Valid(ceiling.Hosts)
	return !slices.ContainsFunc(hosts.Valid(n.Hosts), func(p hosts.Pattern) bool { return !limit.Covers(p) })
}

// UnmarshalYAML reads a word, in any letter case, or a list of hosts.
func (n *Network) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		var list hosts.List
		if err := node.Decode(&list); err != nil {
			return err
		}
		*n = Network{}
		for _, pattern := range list {
			if _, ok := networkWord(pattern.Name); ok {
				return fmt.Errorf("line %d: %s stands alone, not in a list of hosts", node.Line, pattern.Name)
			}
			n.Mode, n.Hosts = Listed, append(n.Hosts, pattern.String())
		}
		return nil
	}
	if word, ok := networkWord(node.Value); ok {
		*n = word
		return nil
	}
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: a network is none, packages, public or a list of hosts", node.Line)
	}
	return fmt.Errorf("line %d: unknown network %.100q: use none, packages, public or a list of hosts", node.Line, node.Value)
}

func networkWord(text string) (Network, bool) {
	for _, word := range []Network{{Mode: None}, {Mode: Packages}, {Mode: Public}} {
		if strings.EqualFold(text, word.String()) {
			return word, true
		}
	}
	return Network{}, false
}

// MarshalYAML returns the word or the list.
func (n Network) MarshalYAML() (any, error) {
	if n.Mode == Listed {
		return append([]string{}, n.Hosts...), nil
	}
	return n.String(), nil
}

// UnmarshalJSON reads what UnmarshalYAML reads, JSON being YAML.
func (n *Network) UnmarshalJSON(data []byte) error { return yaml.Unmarshal(data, n) }

// MarshalJSON writes the word or the list.
func (n Network) MarshalJSON() ([]byte, error) {
	value, _ := n.MarshalYAML()
	return json.Marshal(value)
}
