package markdown

import (
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// maxHighlighted is the most bytes of a code block that get colours.
const maxHighlighted = 32 << 10

// syntax is what tells one family of languages from another. Chroma's own lexers
// are not used, as importing them reads all of them at the start of every command.
type syntax struct{ comment, text, keywords string }

func syntaxOf(language string) (syntax, bool) {
	const (
		slashes = `//.*|/\*[\s\S]*?(\*/|\z)`
		hash    = `(?<!\S)#.*`
		quotes  = `"(\\.|[^"\\\n])*"?|'(\\.|[^'\\\n])*'`
		ticks   = "`[^`]*`?|" + quotes
		flow    = "break case continue default else false for if return switch true "
		classes = flow + "catch class const do enum extends finally import interface new null private public static this throw try void while "
	)
	switch strings.ToLower(language) {
	case "go", "golang":
		return syntax{slashes, ticks, flow + "chan const defer fallthrough func go goto import interface map nil package range select struct type var"}, true
	case "js", "javascript", "jsx", "ts", "typescript", "tsx":
		return syntax{slashes, ticks, classes + "async await export from function in instanceof let of type typeof undefined var yield"}, true
	case "c", "cpp", "c++", "cs", "csharp", "java", "kotlin", "swift", "php", "scala", "proto":
		return syntax{slashes, quotes, classes + "auto bool boolean char double final float fun func function implements include int let long " +
			"namespace override package protected struct template throws typedef unsigned using val var"}, true
	case "rust", "rs":
		return syntax{slashes, `"(\\.|[^"\\])*"?|'(\\.|[^'\\])'`, flow + "as async await const dyn enum fn impl in let loop match mod move mut pub self struct trait type use where while"}, true
	case "python", "py", "ruby", "rb":
		return syntax{`#.*`, `"""[\s\S]*?("""|\z)|'''[\s\S]*?('''|\z)|` + quotes, "False None True and as assert async await break class continue def del elif else end " +
			"except finally for from if import in is lambda not or pass raise return try while with yield"}, true
	case "sh", "bash", "shell", "zsh":
		return syntax{hash, quotes, "case do done elif else esac export fi for function if in local return then while"}, true
	case "json", "yaml", "yml", "toml", "ini":
		return syntax{hash, quotes, "false null true"}, true
	case "sql", "postgresql", "mysql", "sqlite":
		words := "alter and as by case create delete desc distinct drop else end from group having in index inner insert into is join key left like limit " +
			"not null on or order primary select set table then union update values when where with "
		return syntax{`--.*`, quotes, words + strings.ToUpper(words)}, true
	}
	return syntax{}, false
}

func (s syntax) rules() chroma.Rules {
	return chroma.Rules{"root": {
		{Pattern: `\s+`, Type: chroma.Text},
		{Pattern: s.comment, Type: chroma.Comment},
		{Pattern: s.text, Type: chroma.LiteralString},
		{Pattern: `(` + strings.Join(strings.Fields(s.keywords), "|") + `)\b`, Type: chroma.Keyword},
		{Pattern: `\d[\w.]*`, Type: chroma.LiteralNumber},
		{Pattern: `\w+(?=\()`, Type: chroma.NameFunction},
		// An escaped quote opens no string. Else a line of them would be scanned once for each.
		{Pattern: `\w+|\\?.`, Type: chroma.Text},
	}}
}

// highlight returns a code block, whose spans have chroma's short class names.
func highlight(language, code string) Node {
	block := Node{Tag: "pre", Arg: language, Children: []Node{{Text: code}}}
	family, known := syntaxOf(language)
	if !known || len(code) > maxHighlighted {
		return block
	}
	tokens, err := chroma.Tokenise(chroma.Coalesce(chroma.MustNewLexer(nil, family.rules)), nil, code)
	if err != nil {
		return block
	}
	block.Children = nil
	for _, token := range tokens {
		node := Node{Text: token.Value}
		if class := chroma.StandardTypes[token.Type]; class != "" {
			node.Tag, node.Arg = "span", class
		}
		block.Children = append(block.Children, node)
	}
	return block
}
