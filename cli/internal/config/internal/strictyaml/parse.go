package strictyaml

import (
	"fmt"
	"slices"
	"strings"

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

// node is a YAML value. The library's own decoder keeps neither lines nor the
// spelling of 007, and stops at the first mistake. An alias shares the node of its anchor.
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
		n.kind, n.text = scalar, tk.Value
		n.plain = tk.Type != token.SingleQuoteType && tk.Type != token.DoubleQuoteType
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
		seen[key.text] = key.line
		n.keys, n.items = append(n.keys, key), append(n.items, value)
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
		done[from] = true
		if from.kind != mapping {
			t.fail(n.line, "<< merges only mappings; give it an alias of one")
		}
		for i, key := range from.keys {
			if _, overridden := seen[key.text]; !overridden {
				add(key, from.items[i])
			}
		}
	}
}
