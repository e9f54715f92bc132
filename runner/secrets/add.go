package secrets

import "slices"

// Add makes more of the server's own values known.
func (s *Scanner) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := slices.Clone(s.own) // a scan may be reading the old list
	for _, value := range values {
		own = append(own, spellings(value)...)
	}
	slices.Sort(own)
	s.own = slices.Compact(own)
}

func (s *Scanner) known() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.own
}
