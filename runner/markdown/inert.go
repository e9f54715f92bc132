package markdown

import (
	"regexp"
	"strings"
	"unicode"
)

// joiner is a character of no width. Put inside a piece of syntax, it stops
// GitHub and other bots from recognising it, while a person reads the same
// words in a comment, a title and a commit message alike.
const joiner = "\u2060"

var (
	// liveAnywhere is what is read from the raw text, and so acts even in
	// code: comments, which the App's markers are, and slash commands. Empty
	// groups mark where a joiner belongs.
	liveAnywhere = regexp.MustCompile(`(?im)<()!--|^[\pZ\t]*/()[a-z][\w-]*(?:[\pZ\t]|$)|(?:^|[\pZ\t])/()agent\b`)
	// liveInProse is what acts once rendered: mentions, tags, entities that
	// could spell anything, images and link definitions. The first line holds
	// the harmless exceptions.
	liveInProse = regexp.MustCompile(`[A-Za-z0-9]@[A-Za-z0-9-]+\.[A-Za-z0-9]|<https?://[\w./?=%#:~+-]*>|&(?:amp|lt|gt|quot);` +
		`|@()|<()[A-Za-z/!?]|&()#?\w+;|!()\[|\]():`)

	closingKeyword = regexp.MustCompile(`(?i)(?:\b|_)(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?:\b|_)`)
	issueReference = regexp.MustCompile(`(?i)^(?:[\w./\\-]*#\d|gh\\?-\d|https?://\S*/(?:issues|pull)/\d|\[(?:[^\]]*#\d|[^\]]*\]\())`)

	webAddress = regexp.MustCompile(`https?://[^\s<>]+`)
	fenceStart = regexp.MustCompile("^([ \t]*(?:(?:[-*+]|\\d{1,9}[.)]) +)?)(?:(`{3,})([^`]*)|(~{3,})(.*))$")
)

// Inert makes an agent's text safe to post, or to use as a commit's body, in
// at most limit bytes. It reads as before, but mentions nobody, commands no
// bot, closes no issue, loads no image, holds no HTML and leaves no code block
// open. Code keeps its exact text, unless it would do one of these things.
func Inert(text string, limit int) string {
	return fit(strings.TrimSpace(printable(text)), limit, defuseBlocks)
}

// Line is [Inert] for plain text on one line, such as a title.
func Line(text string, limit int) string {
	return fit(strings.Join(strings.Fields(printable(text)), " "), limit, func(line string) string {
		if fenceStart.MatchString(line) {
			line = joiner + line
		}
		return defuseRaw(defuseProse(line))
	})
}

// fit defuses as much of text as stays within limit. The cut comes first,
// because cutting afterwards could open a fence or expose what it held.
func fit(text string, limit int, defuse func(string) string) string {
	for room, step := limit, 1; room > 0; step *= 2 {
		cut := Cut(text, room)
		safe := defuse(cut)
		if len(safe) <= limit {
			return safe
		}
		room = min(len(cut)*limit/len(safe), len(cut)-step)
	}
	return ""
}

// defuseBlocks writes every fenced block anew at the left margin, where no
// list or quotation can end it early. What is spared as code is then code to
// any Markdown parser, however it differs from ours in the corners.
func defuseBlocks(text string) string {
	var parts []string
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		var part string
		if fenceStart.MatchString(lines[0]) {
			part, lines = takeFence(lines)
			// The caller's own text must not share a line with the fence.
			if len(parts) == 0 {
				part = "\n" + part
			}
			if len(lines) == 0 {
				part += "\n"
			}
		} else {
			part, lines = takeParagraph(lines)
		}
		parts = append(parts, part)
	}
	return defuseRaw(strings.Join(parts, "\n"))
}

func takeFence(lines []string) (block string, rest []string) {
	m := fenceStart.FindStringSubmatch(lines[0])
	indent, fence, lang := len(m[1]), m[2]+m[4], language(m[3]+m[5])
	if strings.EqualFold(lang, "suggestion") || strings.EqualFold(lang, "mermaid") {
		lang = "" // GitHub would offer to commit the one, and draw the other
	}
	var code strings.Builder
	for rest = lines[1:]; len(rest) > 0; rest = rest[1:] {
		bare := strings.TrimLeft(rest[0], " \t")
		margin := len(rest[0]) - len(bare)
		if margin < indent+4 && strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]+" \t") == "" {
			return Fence(lang, code.String()), rest[1:]
		}
		code.WriteString(rest[0][min(margin, indent):] + "\n")
	}
	return Fence(lang, code.String()), nil
}

// takeParagraph defuses the lines up to the next blank line or fence.
func takeParagraph(lines []string) (paragraph string, rest []string) {
	n := 1
	for n < len(lines) && strings.Trim(lines[n], " \t") != "" && !fenceStart.MatchString(lines[n]) {
		n++
	}
	var out strings.Builder
	for text := strings.Join(lines[:n], "\n"); text != ""; {
		var prose, code string
		prose, code, text = cutCodeSpan(text)
		out.WriteString(defuseProse(prose) + code)
	}
	return out.String(), lines[n:]
}

// swallowsTick matches prose that may take the backtick after it for its own:
// an escape, an address, or a link that is not plainly closed.
var swallowsTick = regexp.MustCompile(`\\$|(?i:<|://|www\.)\S*$|\]\([^\s()<\\]*(?:[\s(<\\]|$)`)

// cutCodeSpan splits a paragraph around its first code span. If parsers could
// disagree on where that span is, the whole paragraph counts as prose.
func cutCodeSpan(text string) (before, span, after string) {
	start := strings.IndexByte(text, '`')
	if start < 0 || swallowsTick.MatchString(text[:start]) {
		return text, "", ""
	}
	opening := ticksAt(text, start)
	// A line break may end the block, and a bar a table's cell.
	for i := start + opening; i < len(text) && text[i] != '\n' && text[i] != '|'; {
		closing := ticksAt(text, i)
		if closing == opening {
			return text[:start], text[start : i+closing], text[i+closing:]
		}
		i += max(closing, 1)
	}
	return text, "", ""
}

func ticksAt(text string, i int) int {
	return len(text) - i - len(strings.TrimLeft(text[i:], "`"))
}

func defuseProse(text string) string {
	// A joiner would break an address, where an escape does as well.
	text = webAddress.ReplaceAllStringFunc(text, func(address string) string {
		return strings.ReplaceAll(address, "/@", "/%40")
	})
	return interrupt(liveInProse, text)
}

func defuseRaw(text string) string {
	return interrupt(liveAnywhere, defuseClosing(text))
}

// defuseClosing breaks each keyword that would close an issue. GitHub honours
// them anywhere in a commit message, code included.
func defuseClosing(text string) string {
	const longestReference = 256
	var out strings.Builder
	done := 0
	for _, match := range closingKeyword.FindAllStringSubmatchIndex(text, -1) {
		start := match[2]
		next := strings.TrimLeftFunc(text[match[1]:], func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '#' && r != '['
		})
		if issueReference.MatchString(next[:min(len(next), longestReference)]) {
			out.WriteString(text[done:start+1] + joiner)
			done = start + 1
		}
	}
	return out.String() + text[done:]
}

// interrupt puts a joiner at the group that took part in each match, and goes
// on from there, since one match may hold the start of the next. A match
// without a group is an exception to the others, and is left alone.
func interrupt(pattern *regexp.Regexp, text string) string {
	var out strings.Builder
	for {
		match := pattern.FindStringSubmatchIndex(text)
		if match == nil {
			return out.String() + text
		}
		end, mark := match[1], ""
		for _, group := range match[2:] {
			if group >= 0 {
				end, mark = group, joiner
			}
		}
		out.WriteString(text[:end] + mark)
		text = text[end:]
	}
}
