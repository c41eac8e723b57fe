package markdown

import (
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// wideEmphasis reads asterisks that touch Chinese, Japanese or Korean text.
// CommonMark wants a space beside emphasis that begins or ends with punctuation.
// These languages have none, so "**注意：**这里" would keep its asterisks.
type wideEmphasis struct{}

func (wideEmphasis) Trigger() []byte { return []byte{'*'} }

func (e wideEmphasis) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, segment := block.PeekLine()
	run := parser.ScanDelimiter(line, before, 1, e)
	if run == nil {
		return nil
	}
	after, size := utf8.DecodeRune(line[run.OriginalLength:])
	if !util.IsEastAsianWideRune(before) && !util.IsEastAsianWideRune(after) {
		return nil // it is left to the usual parser
	}
	run.CanOpen, run.CanClose = size > 0 && !unicode.IsSpace(after), !unicode.IsSpace(before)
	run.Segment = segment.WithStop(segment.Start + run.OriginalLength)
	block.Advance(run.OriginalLength)
	pc.PushDelimiter(run)
	return run
}

func (wideEmphasis) IsDelimiter(b byte) bool { return b == '*' }

func (wideEmphasis) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (wideEmphasis) OnMatch(level int) ast.Node { return ast.NewEmphasis(level) }
