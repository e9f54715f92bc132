package review

import (
	"bytes"
	"hash/crc32"
)

const (
	surroundings = 2          // lines on each side that tell equal lines apart
	hashBase     = 0x01000193 // any large odd number
)

// Fingerprint recognises the code that a finding quotes, wherever it moves in
// its file. It ignores indentation and line endings, and holds none of the
// code. It is zero when the finding quotes no line that exists.
type Fingerprint struct {
	Lines  uint32 `json:"lines"`
	Around uint32 `json:"around"` // the lines with their surroundings
}

// sources reads each file of a pass once.
type sources struct {
	read  func(path string) []byte
	files map[string]*source
}

func (s *sources) file(path string) *source {
	if file, ok := s.files[path]; ok {
		return file
	}
	file := &source{prefixes: []uint32{0}, powers: []uint32{1}, said: glossary{}}
	if s.read != nil && path != "" {
		for line := range bytes.Lines(s.read(path)) {
			n := len(file.lines)
			file.lines = append(file.lines, bytes.TrimSpace(line))
			file.prefixes = append(file.prefixes, file.prefixes[n]*hashBase+crc32.ChecksumIEEE(file.lines[n])+1)
			file.powers = append(file.powers, file.powers[n]*hashBase)
		}
	}
	s.files[path] = file
	return file
}

// source is a file with a rolling hash, by which any run of lines is hashed
// in constant time.
type source struct {
	lines            [][]byte
	prefixes, powers []uint32
	said             glossary // of the findings on it
}

func (s *source) hash(first, last int) uint32 {
	from, to := max(first, 1)-1, min(last, len(s.lines))
	return s.prefixes[to] - s.prefixes[from]*s.powers[to-from]
}

func (s *source) has(f Finding) bool {
	return 1 <= f.first() && f.first() <= f.Line && f.Line <= len(s.lines)
}

// quote returns the start of the code that f points at.
func (s *source) quote(f Finding) string {
	if !s.has(f) {
		return ""
	}
	var text []byte
	for _, line := range s.lines[f.first()-1 : f.Line] {
		if text = append(append(text, ' '), line[:min(len(line), maxLine)]...); len(text) > maxLine {
			break
		}
	}
	return string(text)
}

func (s *source) fingerprint(f Finding) Fingerprint {
	if !s.has(f) {
		return Fingerprint{}
	}
	return Fingerprint{s.hash(f.first(), f.Line), s.hash(f.first()-surroundings, f.Line+surroundings)}
}

// locate returns how many lines the code that f quoted has moved. Of several
// copies it takes one with the same surroundings, and then the nearest.
func (s *source) locate(f Finding, code Fingerprint) (shift int, found bool) {
	best, length := 0, f.Line-f.first()
	for first := 1; first+length <= len(s.lines); first++ {
		here := s.fingerprint(Finding{StartLine: first, Line: first + length})
		if here.Lines != code.Lines {
			continue
		}
		moved := first - f.first()
		cost := max(moved, -moved)
		if here.Around != code.Around {
			cost += maxLineNo
		}
		if !found || cost < best {
			best, shift, found = cost, moved, true
		}
	}
	return shift, found
}
