// Package markdown guards the text that passes between GitHub and an agent.
//
// On the way in, [Visible] reduces an issue or a comment to what its reader
// saw, so that nobody can address the agent behind a maintainer's back. On the
// way out, [Inert] and [Line] make an agent's words safe to publish under the
// App's name, and [Code] and [Fence] quote any text exactly.
//
// Every limit is in bytes.
package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Cut returns text as valid UTF-8 of at most maxBytes. Text that is too long
// is cut between characters and ends in an ellipsis.
func Cut(text string, maxBytes int) string {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if len(text) <= maxBytes {
		return text
	}
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Code returns text as inline code, on one line.
func Code(text string) string {
	text = strings.ReplaceAll(unixLines(text), "\n", " ")
	if text == "" {
		return ""
	}
	ticks := strings.Repeat("`", longestTicks(text)+1)
	// Markdown takes one space off each end when both ends have one.
	padded := text[0] == ' ' && text[len(text)-1] == ' ' && strings.Trim(text, " ") != ""
	if padded || len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// Fence returns text as a fenced code block, which must start a line and be
// followed by a line break. lang may be empty.
func Fence(lang, text string) string {
	ticks := strings.Repeat("`", max(3, longestTicks(text)+1))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return ticks + language(lang) + "\n" + text + ticks
}

// language returns the name that a fence's info string starts with.
func language(info string) string {
	info = strings.TrimSpace(info)
	rest := strings.TrimLeftFunc(info, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("+#-_.", r)
	})
	const longest = 20
	if name := info[:len(info)-len(rest)]; len(name) <= longest {
		return name
	}
	return ""
}

func longestTicks(text string) int {
	longest, run := 0, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// printable drops the characters that take no room on a screen: controls,
// zero-width and direction marks, tags, fillers and variation selectors.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\t', ' ' <= r && r <= '~':
			return r
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		}
		return r
	}, unixLines(text))
}
