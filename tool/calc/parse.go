package calc

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	maxLength = 2000
	maxDepth  = 100
)

var (
	plainNumber   = regexp.MustCompile(`^(\d+(?:_\d+)*\.?\d*|\.\d+)(?:e([+-]?\d+))?`)
	groupedNumber = regexp.MustCompile(`^([1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?)(?:e([+-]?\d+))?`)
	identifier    = regexp.MustCompile(`^(?:math\.)?([a-z][a-z0-9]*)`)
	// magnitude matches the Chinese words that scale a number, and magnitudes has the power of ten of each.
	magnitude  = regexp.MustCompile(`^[百千]?[万萬]?[亿億]?`)
	magnitudes = map[rune]int64{'百': 2, '千': 3, '万': 4, '萬': 4, '亿': 8, '億': 8}
	spellings  = strings.NewReplacer("**", "^", "×", "*", "✕", "*", "✖", "*", "∗", "*", "⋅", "*", "·", "*",
		"÷", "/", "∕", "/", "−", "-", "–", "-", "‐", "-", "‑", "-", "﹣", "-", "﹢", "+", "﹪", "%", "π", "pi")
)

// parser evaluates as it reads. After an error its methods consume nothing and
// return numbers that must not be used.
type parser struct {
	chain
	ctx    context.Context
	text   string
	pos    int
	depth  int
	inCall bool // a comma separates arguments here, not thousands
	// currency is that of the amounts so far, and amounts counts them.
	currency string
	amounts  int
}

func evaluate(ctx context.Context, text string) (number, error) {
	if utf8.RuneCountInString(text) > maxLength {
		return number{}, fmt.Errorf("the expression is longer than %d characters; split it up", maxLength)
	}
	// Only width is folded: full compatibility folding would turn 2² into 22.
	text = spellings.Replace(strings.ToLower(width.Fold.String(text)))
	p := &parser{ctx: ctx, text: strings.TrimRight(strings.TrimSpace(text), "=?。 ")}
	n := p.sum()
	if p.rest() != "" {
		p.expected("an operator such as *")
	}
	return n, p.err
}

// rest skips spaces and returns what is left to read.
func (p *parser) rest() string {
	rest := strings.TrimLeftFunc(p.text[p.pos:], unicode.IsSpace)
	p.pos = len(p.text) - len(rest)
	return rest
}

func (p *parser) eat(token string) bool {
	if p.err != nil || !strings.HasPrefix(p.rest(), token) {
		return false
	}
	p.pos += len(token)
	return true
}

func (p *parser) fail(err error) number {
	if p.err == nil {
		p.err = err
	}
	return number{}
}

func (p *parser) expected(what string) number {
	switch rest := p.rest(); {
	case rest == "":
		return p.fail(fmt.Errorf("expected %s at the end of the expression", what))
	case rest[0] == ',':
		return p.fail(fmt.Errorf("unexpected comma at %.12q; write decimals with a point, and no thousands separators", rest))
	default:
		return p.fail(fmt.Errorf("expected %s at %.12q", what, rest))
	}
}

func (p *parser) sum() number {
	for n := p.product(); ; {
		switch {
		case p.eat("+"):
			n = p.do(add, n, p.product())
		case p.eat("-"):
			n = p.do(sub, n, p.product())
		default:
			return n
		}
	}
}

func (p *parser) product() number {
	for n := p.signed(); ; {
		switch {
		case p.eat("*"):
			n = p.do(mul, n, p.signed())
		case p.eat("//"):
			n = p.do(floorDiv, n, p.signed())
		case p.eat("/"):
			n = p.do(div, n, p.signed())
		case p.eat("%"), p.eat("mod"):
			n = p.do(mod, n, p.signed())
		default:
			return n
		}
	}
}

// signed reads a power with its signs. Every recursion passes through it.
func (p *parser) signed() number {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth+1:
		return p.fail(fmt.Errorf("the expression is nested more than %d deep; split it up", maxDepth))
	case p.ctx.Err() != nil:
		return p.fail(p.ctx.Err())
	case p.eat("-"):
		return p.do(sub, integer(0), p.signed())
	case p.eat("+"), p.eatCurrency():
		return p.signed()
	case p.eat("√"):
		return p.apply(unary("sqrt"), p.signed())
	}
	n := p.suffixed()
	if p.eat("^") {
		return p.do(power, n, p.signed())
	}
	return n
}

func (p *parser) suffixed() number {
	n := p.operand()
	p.eatCurrency()
	switch {
	case p.eat("!"):
		return p.apply(factorial, n)
	case p.eat("²"):
		return p.do(power, n, integer(2))
	case p.eat("³"):
		return p.do(power, n, integer(3))
	case p.eat("°"):
		return p.apply(radians, n)
	case p.atPercent() && p.eat("%"):
		return p.do(div, n, integer(100))
	}
	return n
}

// atPercent reports whether a % comes next that is not the remainder operator.
func (p *parser) atPercent() bool {
	after, ok := strings.CutPrefix(p.rest(), "%")
	if !ok {
		return false
	}
	next := strings.TrimSpace(after)
	if next == "" || strings.ContainsRune("*/^),", rune(next[0])) {
		return true
	}
	if next[0] != '-' && next[0] != '+' || strings.HasSuffix(p.text[:p.pos], " ") {
		return false
	}
	if after[0] == '-' {
		p.fail(errors.New(`"%-" is ambiguous; write (7%)-3 for a percentage, or mod(7, -3) for a remainder`))
	}
	return true
}

func (p *parser) operand() number {
	if p.eat("(") {
		n := p.sum()
		p.closeParen()
		return n
	}
	match := identifier.FindStringSubmatch(p.rest())
	if match == nil {
		return p.scaled(p.literal())
	}
	p.pos += len(match[0])
	switch name := match[1]; {
	case name == "pi":
		return pi()
	case name == "e":
		return euler()
	case p.eat("("):
		return p.function(name)
	default:
		return p.fail(fmt.Errorf("%q is no constant; use numbers, pi, e, and functions with parentheses", name))
	}
}

func (p *parser) closeParen() {
	if !p.eat(")") {
		p.expected(`an operator or ")"`)
	}
}

func (p *parser) function(name string) number {
	outer, amounts := p.inCall, p.amounts
	p.inCall = true
	args := []number{p.sum()}
	var spaced, likeThousands bool
	for p.eat(",") {
		after := p.text[p.pos:]
		if digits := len(after) - len(strings.TrimLeft(after, "0123456789")); digits == 3 {
			likeThousands = true
			spaced = spaced || after[0] == '0'
		}
		spaced = spaced || strings.HasPrefix(after, " ")
		args = append(args, p.sum())
	}
	p.inCall = outer
	if likeThousands && (spaced || p.amounts > amounts) {
		p.fail(fmt.Errorf("the commas in %s(...) are ambiguous; inside a function, write numbers without thousands separators", name))
	}
	p.closeParen()
	if p.err != nil {
		return number{}
	}
	n, err := call(name, args)
	if err != nil {
		return p.fail(err)
	}
	return n
}

func (p *parser) literal() number {
	match := groupedNumber.FindStringSubmatch(p.rest())
	if match == nil || p.inCall {
		match = plainNumber.FindStringSubmatch(p.rest())
	}
	if match == nil {
		return p.expected("a number")
	}
	p.pos += len(match[0])
	digits, _ := new(big.Rat).SetString(strings.NewReplacer(",", "", "_", "").Replace(match[1]))
	if match[2] == "" {
		return exactly(digits)
	}
	exponent, err := strconv.ParseInt(match[2], 10, 64)
	if err != nil {
		return p.fail(errRange)
	}
	return p.do(mul, exactly(digits), p.do(power, integer(10), integer(exponent)))
}

// scaled applies the magnitude that follows a number, as in 3万.
func (p *parser) scaled(n number) number {
	word := magnitude.FindString(p.rest())
	p.eat(word)
	for _, r := range word {
		n = p.do(mul, n, p.do(power, integer(10), integer(magnitudes[r])))
	}
	return n
}
