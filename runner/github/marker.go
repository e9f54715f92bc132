package github

import (
	"net/url"
	"strings"
	"time"
	"unicode/utf8"
)

// GitHub's limits, in characters.
const (
	maxBody  = 65536
	maxTitle = 256
)

const markerStart = "<!-- moltenhub:"

// clockSlack allows for GitHub's clock being behind the server's.
const clockSlack = 10 * time.Minute

// Marker returns the invisible text by which the App finds its own post again.
// It counts only at the very end of something that the App wrote, so it can be
// neither forged nor quoted.
func Marker(key string) string {
	return markerStart + url.PathEscape(key) + " -->"
}

// mark returns body with its marker, cut if the two do not fit.
func mark(body, key string) *string {
	return new(fit(body + "\n\n" + Marker(key)))
}

// fit cuts a body to GitHub's limit, sparing a marker at its end.
func fit(body string) string {
	if utf8.RuneCountInString(body) <= maxBody {
		return body
	}
	var marker string
	if at := strings.LastIndex(body, markerStart); at >= 0 && len(body)-at < maxBody/2 && strings.HasSuffix(body, " -->") {
		body, marker = body[:at], "\n\n"+body[at:]
	}
	return clip(body, maxBody-len(marker)) + marker
}

// Wrote reports whether a post is the one that i marked with key.
func (i Identity) Wrote(author, body, key string) bool {
	return strings.EqualFold(author, i.Login) && strings.HasSuffix(strings.TrimSpace(body), Marker(key))
}

// clip cuts text to a number of characters.
func clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
