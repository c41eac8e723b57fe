package strictyaml

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The parser's time is quadratic in a mapping's keys and in depth, so both are
// bounded before it runs. What aliases multiply is bounded after it.
const (
	maxTokens = 20000
	maxDepth  = 64
	maxValues = 50000
	maxBytes  = 4 << 20
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a YAML value. An alias shares the node of its anchor.
type node struct {
	kind kind
	line int
	// text is a scalar as it was written, and plain says that it had no quotes.
	text  string
	plain bool
	// items are a list's, or a mapping's values beside its keys.
	items, keys []*node
	// values and bytes measure the node with its aliases written out.
	values, bytes int
}

// tree turns the parser's nodes into ours.
type tree struct {
	anchors  map[string]*node
	mistakes []Mistake
	tooLarge bool
}

func parse(text string) (*node, []Mistake) {
	// Without a last newline, the lexer misreads a block of text at the end.
	tokens := lexer.Tokenize(strings.TrimSuffix(text, "\n") + "\n")
	if m := checkSize(tokens); m != nil {
		return nil, m
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, []Mistake{explain(text, err)}
	}
	t, root := &tree{anchors: map[string]*node{}}, &node{}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		n := t.convert(doc.Body, 0)
		if root.kind == null {
			root = n
		} else if n.kind != null {
			t.fail(n.line, "a second YAML document starts here; remove the --- before it")
		}
	}
	return root, t.mistakes
}

func checkSize(tokens token.Tokens) []Mistake {
	flow, run, line := 0, 0, 0
	for i, tk := range tokens {
		if tk.Position.Line != line {
			run, line = 0, tk.Position.Line
		}
		switch tk.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(0, flow-1)
		case token.SequenceEntryType, token.MappingKeyType:
			run++
		}
		if i >= maxTokens {
			return []Mistake{{line, fmt.Sprintf("the file has more than %d keys, values and signs; make it smaller", maxTokens)}}
		}
		if flow+run > maxDepth {
			return []Mistake{{line, tooDeep}}
		}
	}
	return nil
}

const tooDeep = "values are nested more than 64 deep; make them flatter"

func (t *tree) fail(line int, format string, args ...any) {
	t.mistakes = append(t.mistakes, Mistake{line, fmt.Sprintf(format, args...)})
}

func (t *tree) convert(from ast.Node, depth int) *node {
	n := &node{values: 1}
	if from == nil || from.GetToken() == nil || t.tooLarge {
		return n
	}
	n.line = from.GetToken().Position.Line
	if depth > maxDepth {
		t.fail(n.line, tooDeep)
		return n
	}
	switch from := from.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
	case *ast.AnchorNode:
		n = t.convert(from.Value, depth)
		t.anchors[from.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if target, ok := t.anchors[name]; ok {
			return target
		}
		t.fail(n.line, "a value that starts with * is an alias, and no anchor above has its name; if it is text, put it in quotes")
	case *ast.TagNode:
		t.fail(n.line, "a value that starts with ! is a YAML tag, and those are not read; if it is text, put it in quotes")
	case *ast.MappingKeyNode:
		return t.convert(from.Value, depth+1)
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range from.Values {
			n.items = append(n.items, t.convert(item, depth+1))
		}
	case *ast.MappingNode:
		t.fill(n, from.Values, depth)
	case *ast.MappingValueNode:
		t.fill(n, []*ast.MappingValueNode{from}, depth)
	case *ast.LiteralNode:
		n.kind, n.text = scalar, from.Value.Value
	default:
		tk := from.GetToken()
		n.kind, n.text, n.plain = scalar, tk.Value, tk.Type != token.SingleQuoteType && tk.Type != token.DoubleQuoteType
		// The lexer drops it, which would join two words.
		if n.plain && strings.Contains(strings.TrimSpace(tk.Origin), "\t") {
			t.fail(n.line, "there is a tab inside this text; use a space, or put the text in quotes")
		}
	}
	n.bytes = len(n.text)
	for _, child := range slices.Concat(n.keys, n.items) {
		n.values, n.bytes = n.values+child.values, n.bytes+child.bytes
		if (n.values > maxValues || n.bytes > maxBytes) && !t.tooLarge {
			t.tooLarge = true
			t.fail(n.line, "aliases expand this to more than %d values or %d MiB; use fewer aliases", maxValues, maxBytes>>20)
		}
	}
	return n
}

// fill gives a mapping its pairs, and then those that << merges in.
func (t *tree) fill(n *node, pairs []*ast.MappingValueNode, depth int) {
	n.kind = mapping
	seen := map[string]int{}
	add := func(key, value *node) {
		seen[key.text], n.keys, n.items = key.line, append(n.keys, key), append(n.items, value)
	}
	var merged []*node
	for _, pair := range pairs {
		key, value := t.convert(pair.Key, depth+1), t.convert(pair.Value, depth+1)
		switch first, repeated := seen[key.text]; {
		case t.tooLarge:
			return
		case pair.Key.IsMergeKey() && value.kind == list:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.kind != scalar:
			t.fail(key.line, "a key must be text; put it in quotes")
		case repeated:
			t.fail(key.line, "duplicate key %s, first on line %d; merge the two, or remove one", Quote(key.text), first)
		default:
			add(key, value)
		}
	}
	done := map[*node]bool{}
	for _, from := range merged {
		if done[from] {
			continue
		}
		if done[from] = true; from.kind != mapping {
			t.fail(n.line, "<< merges only mappings; give it an alias of one")
		}
		for i, key := range from.keys {
			if _, overridden := seen[key.text]; !overridden {
				add(key, from.items[i])
			}
		}
	}
}

var (
	tabIndent      = regexp.MustCompile(`^[ -]*\t\s*[^\s#]`)
	wideIndent     = regexp.MustCompile(`^[ -]*[\x{a0}\x{3000}]`)
	wideColon      = regexp.MustCompile(`^[ -]*[\w-]+ *：`)
	wideSpace      = regexp.MustCompile(`^[ -]*[\w-]+:[\x{a0}\x{3000}]`)
	tightColon     = regexp.MustCompile(`^ *[\w-]+:[^\s/]`)
	flowReference  = regexp.MustCompile(`(: +|- +)[\[{](.*[^"'])?\$\{`)
	secondColon    = regexp.MustCompile(`^[ -]*[\w-]+: +[^\s"'\[{|>#][^#]*:( |$)`)
	backslashQuote = regexp.MustCompile(`"[^"]*\\[^"nt\\]`)
	quoted         = regexp.MustCompile(`"[^"]{2,}"|'[^']{2,}'`)
)

// slip names a common typing mistake on a line, or returns "".
func slip(line string) string {
	switch {
	case tabIndent.MatchString(line):
		return "this line is indented with a tab; YAML takes only spaces"
	case wideIndent.MatchString(line):
		return "this line is indented with a full-width or non-breaking space; use ordinary spaces"
	case wideColon.MatchString(line):
		return "this line has a full-width colon (：); write an ASCII colon and a space after the key"
	case wideSpace.MatchString(line):
		return "the colon is followed by a full-width or non-breaking space; use an ordinary space"
	case strings.HasPrefix(line, "```"):
		return "this line is a Markdown code fence; remove it, and the other one"
	case tightColon.MatchString(line):
		return "the colon after the key needs a space after it"
	}
	return ""
}

// explain rewrites a syntax error, which quotes the source and so its secrets.
func explain(text string, err error) Mistake {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return Mistake{1, "this is not valid YAML; check its indentation and quotes"}
	}
	lines := strings.Split(text, "\n")
	at := min(max(syntax.GetToken().Position.Line, 1), len(lines))
	// The parser often stops on a neighbour of the line that is wrong.
	for _, n := range []int{at, at + 1} {
		if n >= 1 && n <= len(lines) && slip(lines[n-1]) != "" {
			return Mistake{n, slip(lines[n-1])}
		}
	}
	// Text that lacks its colon runs on over blank lines and comments.
	for n := at - 1; n >= 1; n-- {
		if line := strings.TrimSpace(lines[n-1]); line != "" && line[0] != '#' {
			if why := slip(lines[n-1]); why != "" {
				return Mistake{n, why}
			}
			break
		}
	}
	fix := "check the indentation, quotes and brackets here and just above"
	switch line := lines[at-1]; {
	case flowReference.MatchString(line):
		fix = `inside [ ] or { }, put a reference in quotes: "${NAME}"`
	case secondColon.MatchString(line):
		fix = "put a value that holds a colon and a space in quotes"
	case backslashQuote.MatchString(line):
		fix = "put a value that holds a backslash in single quotes"
	}
	return Mistake{at, fmt.Sprintf("not valid YAML (%.120s); %s", quoted.ReplaceAllString(syntax.GetMessage(), "…"), fix)}
}
