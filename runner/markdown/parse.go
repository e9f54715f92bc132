package markdown

import (
	"bytes"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	maxSource = 4 << 16 // GitHub's 65,536 characters, at four bytes each
	maxDepth  = 32      // of lists and quotations

	// The parser may take stepsPerByte for each byte of a text. A step is about
	// one byte scanned; what is built or written out costs more.
	stepsPerByte   = 256
	stepsPerOutput = 16
	stepsPerCell   = 128
)

// parse reads source as GitHub does, except that emphasis keeps its marks. It
// reports false for a text that is built to keep a parser busy: unclosed links,
// vast empty tables and the like take goldmark quadratic time or memory.
func parse(source []byte) (ast.Node, bool) {
	work := &budget{left: stepsPerByte * (len(source) + 4096)}
	// Each definition of a link or a footnote is weighed against all others.
	if definitions := bytes.Count(source, []byte("]:")); !work.spend(definitions * definitions) {
		return nil, false
	}
	blocks := append(parser.DefaultBlockParsers(), util.Prioritized(extension.NewFootnoteBlockParser(), 999))
	for i, block := range blocks {
		blocks[i].Value = meteredBlock{block.Value.(parser.BlockParser), work}
	}
	var inlines []util.PrioritizedValue
	for i, inline := range []parser.InlineParser{
		parser.NewCodeSpanParser(), extension.NewFootnoteParser(), parser.NewLinkParser(),
		parser.NewAutoLinkParser(), parser.NewRawHTMLParser(),
	} {
		inlines = append(inlines, util.Prioritized(meteredInline{inline, work}, i))
	}
	document := parser.NewParser(
		parser.WithBlockParsers(blocks...),
		parser.WithInlineParsers(inlines...),
		parser.WithParagraphTransformers(
			util.Prioritized(parser.LinkReferenceParagraphTransformer, 0),
			util.Prioritized(meteredTable{extension.NewTableParagraphTransformer(), work}, 1),
		),
		parser.WithASTTransformers(util.Prioritized(extension.NewFootnoteASTTransformer(), 0)),
	).Parse(text.NewReader(source))
	return document, work.left >= 0
}

// render returns the HTML of a parsed document, raw HTML included.
func render(source []byte, document ast.Node) *bytes.Buffer {
	r := goldmark.DefaultRenderer()
	r.AddOptions(html.WithUnsafe(), renderer.WithNodeRenderers(
		util.Prioritized(extension.NewTableHTMLRenderer(), 0),
		util.Prioritized(extension.NewFootnoteHTMLRenderer(), 0),
	))
	var out bytes.Buffer
	_ = r.Render(&out, source, document) // only the writer can fail, and a buffer does not
	return &out
}

// budget is the work that a parse may still do. Once it is spent, the metered
// parsers recognise nothing more.
type budget struct{ left int }

func (b *budget) spend(steps int) bool {
	b.left -= steps
	return b.left >= 0
}

type meteredBlock struct {
	parser.BlockParser
	work *budget
}

func (m meteredBlock) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth {
		m.work.left = -1
		return nil, parser.NoChildren
	}
	return m.BlockParser.Open(parent, reader, pc)
}

type meteredInline struct {
	parser.InlineParser
	work *budget
}

func (m meteredInline) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if m.work.left < 0 {
		return nil
	}
	line, _ := block.PeekLine()
	node := m.InlineParser.Parse(parent, block, pc)
	switch node := node.(type) {
	case nil, *ast.Text: // it searched for an end in vain
		m.work.spend(len(line) + parent.Lines().Len()/4)
	case *ast.Link: // a definition is written out again for each use
		m.work.spend(stepsPerOutput * (len(node.Destination) + len(node.Title)))
	case *ast.Image:
		m.work.spend(stepsPerOutput * (len(node.Destination) + len(node.Title)))
	}
	return node
}

func (m meteredInline) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := m.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

type meteredTable struct {
	parser.ParagraphTransformer
	work *budget
}

// Transform charges for the short rows of a table, which are filled up to the
// width of the row of dashes.
func (m meteredTable) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	lines, columns := node.Lines(), 0
	for _, segment := range lines.Sliced(0, lines.Len()) {
		if line := segment.Value(reader.Source()); len(bytes.Trim(line, "|-: \t\n")) == 0 {
			columns = max(columns, bytes.Count(line, []byte("|")))
		}
	}
	if m.work.spend(stepsPerCell * columns * lines.Len()) {
		m.ParagraphTransformer.Transform(node, reader, pc)
	}
}
