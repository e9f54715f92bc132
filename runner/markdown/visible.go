package markdown

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

const tooIntricate = "(This text is left out: its Markdown is too intricate to tell what it shows.)"

// Visible returns what a reader of GitHub's rendering of md sees, as Markdown.
// It keeps the text, its structure, code, and the addresses of links and
// images. It drops comments, link definitions, image descriptions, titles,
// attributes, surplus table cells and invisible characters.
//
// It goes the way that the text goes to a reader, through HTML, so that only
// what arrives there can come out. A text that is built to exhaust the parser
// is replaced by a sentence that says so.
func Visible(md string) string {
	source := []byte(normalise(md))
	document, ok := parse(source)
	if !ok {
		return tooIntricate
	}
	var p page
	tokens := html.NewTokenizer(render(source, document))
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			p.endCode()
			return strings.TrimSpace(p.out.String())
		case html.TextToken:
			p.text(printable(string(tokens.Text())))
		case html.StartTagToken, html.SelfClosingTagToken:
			tokens.NextIsNotRawText() // GitHub shows what <script> and the like contain
			p.open(tokens.Token())
		case html.EndTagToken:
			p.close(tokens.Token().Data)
		case html.CommentToken, html.DoctypeToken:
		}
	}
}

// page turns a stream of HTML back into Markdown.
type page struct {
	out    strings.Builder
	breaks int    // line breaks owed before the next text
	marker string // list marker owed before the next text
	blocks []block
	hidden []string // open elements that GitHub removes with their content
	href   string   // of the open link

	codeTag string // "pre" or "code" while one is open
	lang    string
	code    strings.Builder
}

// block is an open quotation or list.
type block struct {
	margin string
	next   int // the next item's number, or -1 for bullets
}

func (p *page) open(tag html.Token) {
	switch name := tag.Data; {
	case name == "svg", name == "math", name == "noscript", name == "template", name == "rp", name == "video", name == "audio":
		if src := attribute(tag, "src"); src != "" {
			p.write(address(src))
		}
		p.hidden = append(p.hidden, name)
	case len(p.hidden) > 0:
	case p.codeTag != "":
		if lang, ok := strings.CutPrefix(attribute(tag, "class"), "language-"); ok {
			p.lang = lang
		}
	default:
		p.openShown(tag)
	}
}

func (p *page) openShown(tag html.Token) {
	switch tag.Data {
	case "pre", "code":
		p.codeTag = tag.Data
	case "img":
		p.write("![](" + address(attribute(tag, "src")) + ")")
	case "a":
		if p.href = address(attribute(tag, "href")); p.href != "" {
			p.write("[")
		}
	case "br":
		p.separate(1)
	case "hr":
		p.write("---")
		p.separate(2)
	case "tr":
		p.separate(1)
		p.write("|")
	case "td", "th":
		p.breaks = 0
		p.write(" ")
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.separate(2)
		p.write(strings.Repeat("#", int(tag.Data[1]-'0')) + " ")
	case "blockquote":
		p.separate(2)
		p.blocks = append(p.blocks, block{margin: "> ", next: -1})
	case "ul":
		p.blocks = append(p.blocks, block{margin: "  ", next: -1})
	case "ol":
		start, err := strconv.Atoi(attribute(tag, "start"))
		if err != nil {
			start = 1
		}
		p.blocks = append(p.blocks, block{margin: "   ", next: start})
	case "li":
		p.item()
	}
}

func (p *page) close(name string) {
	if n := len(p.hidden); n > 0 {
		if p.hidden[n-1] == name {
			p.hidden = p.hidden[:n-1]
		}
		return
	}
	if p.codeTag != "" {
		if name == p.codeTag {
			p.endCode()
		}
		return
	}
	switch name {
	case "a":
		if p.href != "" {
			p.write("](" + p.href + ")")
		}
		p.href = ""
	case "td", "th":
		p.breaks = 0
		p.write(" |")
	case "blockquote", "ul", "ol":
		p.blocks = p.blocks[:max(0, len(p.blocks)-1)]
		p.marker = ""
		p.separate(2 - min(1, len(p.blocks)))
	case "p", "div", "table", "details", "summary", "h1", "h2", "h3", "h4", "h5", "h6":
		p.separate(2)
	}
}

func (p *page) item() {
	p.separate(1)
	p.marker = "- "
	if n := len(p.blocks); n > 0 && p.blocks[n-1].next >= 0 {
		p.marker = strconv.Itoa(p.blocks[n-1].next) + ". "
		p.blocks[n-1].next++
	}
}

func (p *page) text(text string) {
	switch {
	case len(p.hidden) > 0:
	case p.codeTag != "":
		p.code.WriteString(text)
	default:
		for line := range strings.Lines(text) {
			line, ended := strings.CutSuffix(line, "\n")
			if p.breaks == 0 && line != "" || strings.TrimSpace(line) != "" {
				p.write(line)
			}
			if ended {
				p.separate(1)
			}
		}
	}
}

func (p *page) endCode() {
	switch p.codeTag {
	case "code":
		p.write(Code(p.code.String()))
	case "pre":
		for line := range strings.SplitSeq(Fence(p.lang, p.code.String()), "\n") {
			p.separate(1)
			p.write(line)
		}
		p.separate(2)
	}
	p.codeTag, p.lang = "", ""
	p.code.Reset()
}

func (p *page) separate(breaks int) { p.breaks = max(p.breaks, breaks) }

// write adds text to the current line, or starts the line that is owed.
func (p *page) write(text string) {
	if p.breaks > 0 || p.out.Len() == 0 {
		p.out.WriteString("\n\n"[:p.breaks])
		margins := p.blocks
		if p.marker != "" {
			margins = margins[:max(0, len(margins)-1)]
		}
		for _, b := range margins[:min(len(margins), maxDepth)] {
			p.out.WriteString(b.margin)
		}
		p.out.WriteString(p.marker)
		p.breaks, p.marker = 0, ""
	}
	p.out.WriteString(text)
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// address returns a link's target, or nothing if words stand in its place.
func address(target string) string {
	target = strings.TrimSpace(printable(target))
	if strings.ContainsAny(target, " \t\n") {
		return ""
	}
	return target
}
