package settings

import (
	"fmt"
	"strings"
)

// Level says how much reviewing a pull request gets. The zero Level is like Off.
type Level string

// The review levels.
const (
	Off    Level = "off"
	Low    Level = "low"
	Medium Level = "medium"
	High   Level = "high"
)

// ParseLevel reads a level in any letter case.
func ParseLevel(word string) (Level, error) {
	return oneOf(word, Off, Low, Medium, High)
}

// Passes is the most review passes that the level allows.
func (l Level) Passes() int {
	return map[Level]int{Low: 1, Medium: 3, High: 6}[l]
}

// oneOf returns the choice that word spells, in any letter case.
func oneOf[T ~string](word string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(word), string(choice)) {
			return choice, nil
		}
		names[i] = string(choice)
	}
	return "", fmt.Errorf("%.60q is not one of: %s", word, strings.Join(names, ", "))
}
