package markdown

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// Reference is an address that a text shows as an image, or links to.
type Reference struct {
	URL   string
	Image bool
}

var bareAddress = regexp.MustCompile(`https?://[^\s<>]*[^\s<>.,;:!?)]`)

// References returns the images and links that a reader of md sees, in order.
// Those in code or in hidden text are left out, and so is an image that is
// drawn too small to make out.
func References(md string) (found []Reference) {
	source := []byte(normalise(md))
	document, ok := parse(source)
	if !ok {
		return nil
	}
	var p page
	for tokens := html.NewTokenizer(render(source, document)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		shown := len(p.hidden) == 0 && p.codeTag == ""
		add := func(target string, image bool) {
			if target = address(target); shown && target != "" {
				found = append(found, Reference{target, image})
			}
		}
		switch token.Type {
		case html.StartTagToken, html.SelfClosingTagToken:
			tokens.NextIsNotRawText()
			p.open(token)
			if token.Data == "a" {
				add(attribute(token, "href"), false)
			} else if src := attribute(token, "src"); !isTiny(token) {
				add(src, token.Data == "img")
			}
		case html.EndTagToken:
			p.close(token.Data)
		case html.TextToken:
			for _, bare := range bareAddress.FindAllString(token.Data, -1) {
				add(bare, false)
			}
		case html.ErrorToken, html.CommentToken, html.DoctypeToken:
		}
	}
	return found
}

func isTiny(tag html.Token) bool {
	for _, side := range []string{"width", "height"} {
		// A browser reads "1px" and "1.5" too. The same number of percent is as small.
		size, err := strconv.ParseFloat(strings.TrimRight(strings.TrimSpace(attribute(tag, side)), "px%"), 64)
		if err == nil && size < 10 {
			return true
		}
	}
	return false
}
