package secrets

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// Only the rules are taken from gitleaks. Its detector would add megabytes to
// every process, each jail's init among them, and compiles every pattern
// although most are never needed.

// extraRules covers installation tokens of the form ghs_APPID_JWT.
const extraRules = `
[[rules]]
id = "github-app-token"
regex = '''ghs_[0-9]+_[\w-]{16,}(?:\.[\w-]+)*'''
keywords = ["ghs_"]
`

const genericRule = "generic-api-key"

// assignment opens the rules of the form "name = value", and takes in the part of
// the name before the keyword. It makes them many times slower, so they are
// compiled without it and [nameStart] does its work.
const assignment = `[\w.-]{0,50}?`

type ruleSet struct {
	Allowlist allowlist
	Rules     []rule
	keywords  keywords
}

type rule struct {
	ID          string
	Regex, Path pattern
	SecretGroup int
	Entropy     float64  // what a secret must exceed, in bits per character
	Keywords    []string // one of these is in any text that Regex matches
	Allowlists  []allowlist

	guesses bool // it goes by a value's name, and not by its form
}

// allowlist describes matches that are not secrets.
type allowlist struct {
	Condition      string // AND: the path and the text must both be listed
	RegexTarget    string // match or line; otherwise the secret
	Paths, Regexes []pattern
	StopWords      []string
}

// pattern is a regular expression that is compiled when first used.
type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

func (p *pattern) UnmarshalText(text []byte) error {
	*p = newPattern(string(text))
	return nil
}

func newPattern(source string) pattern {
	return pattern{source, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
}

func loadRules() *ruleSet {
	var set ruleSet
	if err := toml.Unmarshal([]byte(config.DefaultConfig+extraRules), &set); err != nil {
		panic(fmt.Sprintf("secrets: read the built-in rules: %v", err))
	}
	for i := range set.Rules {
		r := &set.Rules[i]
		for _, word := range r.Keywords {
			set.keywords.add(lower(word), i)
		}
		if r.guesses = strings.HasPrefix(strings.TrimPrefix(r.Regex.source, "(?i)"), assignment); r.guesses {
			r.Regex = newPattern(strings.Replace(r.Regex.source, assignment, "", 1))
		}
	}
	return &set
}

// secretFile returns the rule by which a file's name marks it as a secret.
func (set *ruleSet) secretFile(path string) string {
	for _, r := range set.Rules {
		if r.Regex.source == "" && r.Path.compiled().MatchString(path) && !anyMatch(set.Allowlist.Paths, path) {
			return r.ID
		}
	}
	return ""
}

func (set *ruleSet) find(path, text string) []span {
	// gitleaks passes over lock files, images and the like. The agent chooses the
	// names, so here they are spared only the rules that guess from an assignment.
	noisy, everywhere := path != "" && anyMatch(set.Allowlist.Paths, path), set.Allowlist
	everywhere.Paths = nil
	var spans []span
	hits := set.keywords.find(lower(text))
	for _, i := range slices.Sorted(maps.Keys(hits)) {
		r := &set.Rules[i]
		if noisy && r.guesses || r.Path.source != "" && !r.Path.compiled().MatchString(path) {
			continue
		}
		for _, region := range r.regions(text, hits[i]) {
			part, done := text[region.start:region.end], 0
			for _, groups := range r.Regex.compiled().FindAllStringSubmatchIndex(part, -1) {
				if r.guesses {
					groups[0], done = done+nameStart(part[done:groups[0]]), groups[1]
				}
				start, end := r.secret(groups)
				c := candidate{path, part[start:end], part[groups[0]:groups[1]], lineRound(part, groups[0], groups[1])}
				if entropy(c.secret) > r.Entropy && !c.allowedBy(everywhere) && !slices.ContainsFunc(r.Allowlists, c.allowedBy) {
					spans = append(spans, span{region.start + start, region.start + end, r.ID})
				}
			}
		}
	}
	return spans
}

// nameStart returns where the [assignment] that ends a text begins.
func nameStart(text string) int {
	const name = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	from := max(0, len(text)-50)
	return from + len(strings.TrimRight(text[from:], name))
}

// regions returns the parts of a text that r may match, given where its keywords are.
func (r *rule) regions(text string, hits []int) []span {
	const before, after = 128, 512 // more than any assignment's name, and value
	if !r.guesses {
		return []span{{end: len(text)}}
	}
	var regions []span
	for _, hit := range hits {
		start, end := max(0, hit-before), min(len(text), hit+after)
		start += strings.LastIndexByte(text[start:hit], '\n') + 1
		// The value may be on the next line.
		if lines := strings.SplitAfterN(text[hit:end], "\n", 3); len(lines) == 3 {
			end -= len(lines[2])
		}
		if last := len(regions) - 1; last >= 0 && regions[last].end >= start {
			regions[last].end = end
		} else {
			regions = append(regions, span{start: start, end: end})
		}
	}
	return regions
}

// secret picks the secret out of a match: the rule's group, or else the first
// that is not empty, or else all of it.
func (r *rule) secret(groups []int) (start, end int) {
	for i := 2 * max(1, r.SecretGroup); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return groups[i], groups[i+1]
		}
	}
	return groups[0], groups[1]
}

type candidate struct{ path, secret, match, line string }

func (c candidate) allowedBy(list allowlist) bool {
	target := c.secret
	switch list.RegexTarget {
	case "match":
		target = c.match
	case "line":
		target = c.line
	}
	lowered := lower(c.secret)
	byText := anyMatch(list.Regexes, target) || slices.ContainsFunc(list.StopWords, func(word string) bool { return strings.Contains(lowered, word) })
	byPath := c.path != "" && anyMatch(list.Paths, c.path)
	if list.Condition == "AND" {
		return byText && byPath
	}
	return byText || byPath
}

// lineRound returns the line that holds a match, or the nearby part of a long one.
func lineRound(text string, start, end int) string {
	const reach = 256
	from := max(0, start-reach)
	from += strings.LastIndexByte(text[from:start], '\n') + 1
	rest, _, _ := strings.Cut(text[end-1:min(len(text), end+reach)], "\n")
	return text[from : end-1+len(rest)]
}

func anyMatch(patterns []pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.compiled().MatchString(text) })
}

// lower changes only ASCII letters, so that offsets stay true.
func lower(text string) string {
	out := []byte(text)
	for i, c := range out {
		if 'A' <= c && c <= 'Z' {
			out[i] += 'a' - 'A'
		}
	}
	return string(out)
}

// entropy is Shannon's, in bits per byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
