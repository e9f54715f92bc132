package secrets

import "strings"

// keywords finds those of all rules in one pass over a text. They are filed by
// their first two bytes, so that most places are passed after a single look.
type keywords [1 << 11][]keyword

type keyword struct {
	word string
	rule int
}

func fileOf(text string) int { return (int(text[0])<<5 ^ int(text[1])) % len(keywords{}) }

func (k *keywords) add(word string, rule int) {
	k[fileOf(word)] = append(k[fileOf(word)], keyword{word, rule})
}

// find returns, by rule, the offsets of its keywords in text, in order.
func (k *keywords) find(text string) map[int][]int {
	hits := map[int][]int{}
	for at := range len(text) - 1 {
		for _, candidate := range k[fileOf(text[at:])] {
			if strings.HasPrefix(text[at:], candidate.word) {
				hits[candidate.rule] = append(hits[candidate.rule], at)
			}
		}
	}
	return hits
}
