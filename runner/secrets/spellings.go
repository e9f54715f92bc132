package secrets

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"
)

// minLength is the length below which a value turns up in honest text.
const minLength = 8

// spellings returns the ways in which a secret value is likely to be written.
func spellings(value string) []string {
	if value = strings.TrimSpace(value); len(value) < minLength {
		return nil
	}
	quoted, _ := json.Marshal(value) // a string always encodes
	all := []string{value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1 : len(quoted)-1])}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		all = append(all, encoding.EncodeToString([]byte(value)))
		// Inside longer data, as in basic authentication, the value starts at any
		// of three offsets, and the characters at its ends depend on its neighbours.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			all = append(all, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	if strings.Contains(value, "-----BEGIN") {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLength && !strings.HasPrefix(line, "-----") {
				all = append(all, line)
			}
		}
	}
	return all
}
