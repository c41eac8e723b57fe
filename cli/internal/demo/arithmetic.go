package demo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// number matches a number, or an expression in one pair of parentheses.
const number = `(\d+(?:\.\d+)?|\([^()]*\))`

// pattern compiles on first use, so that a start with a real model pays nothing.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// rewrites turn the words of arithmetic into its signs, in this order.
var rewrites = []struct {
	words func() *regexp.Regexp
	signs string
}{
	{pattern(`百分之` + number), "$1%"},
	{pattern(` ?\bper ?cent\b`), "%"},
	{pattern(number + ` ?% of `), "$1/100*"},
	{pattern(`的 ?` + number + ` ?%`), "*$1/100"},
	{pattern(number + `%( ?(?:[^ \d(]|$))`), "($1/100)$2"},
	{pattern(`(?:square root of|根号|√) ?` + number), "sqrt($1)"},
	{pattern(number + ` ?的平方根`), "sqrt($1)"},
	{pattern(number + ` ?的立方根`), "cbrt($1)"},
	{pattern(` ?(?:\bsquared\b|的平方|²)`), "^2"},
	{pattern(` ?(?:\bcubed\b|的立方|³)`), "^3"},
	{pattern(`的 ?` + number + ` ?次[方幂]`), "^$1"},
	{pattern(` ?(?:\bfactorial\b|的阶乘)([^(]|$)`), "!$1"},
	{pattern(`\b(?:add|sum of) ` + number + ` (?:and|to) `), "$1 + "},
	{pattern(`\bsubtract ` + number + ` from ` + number), "$2 - $1"},
	{pattern(`\b(?:multiply|product of) (\S+) (?:by|and) `), "$1 * "},
	{pattern(`\bdivide (\S+) by `), "$1 / "},
	{pattern(`\bto the power of\b|\*\*`), "^"},
	{pattern(`\bplus\b|加上?`), "+"},
	{pattern(`\bminus\b|减去?|−`), "-"},
	{pattern(`\b(?:times|multiplied by)\b|乘[以上]?|×`), "*"},
	{pattern(`([\d)] ?)x( ?[1-9(])`), "$1*$2"},
	{pattern(`\bdivided by\b|除以|÷`), "/"},
	{pattern(` mod(?:ulo)? `), " % "},
	{pattern(`负(\d)`), "-$1"},
}

var (
	// framing is what people say around a sum.
	framing = pattern(`\b(?:what['’]?s|what|how much|is|calculate|compute|evaluate|equals?|please|` +
		`the|and|now|then|that|it)\b|[请帮我问再那呢是]|计?算一?下?|等于|结果|多少|几|[\s?=.,:。]`)
	formula = pattern(`(?:[-+*/^%!(). \d]|\b(?:sqrt|cbrt|abs|exp|ln|log2|log10|sin|cos|tan|floor|ceil|round)\(|\bpi\b)+`)
	// operation is an operator that has something to work on.
	operation = pattern(`[\d)i!] ?[-+*/^%]+ ?[-(.\da-z]|\d!|[a-z]\d*\(`)
	// sureOperation leaves out what dates, ranges, versions and cheers have.
	sureOperation = pattern(`[\d)] ?[+*^] ?[-(\d]|[\d)] [-/] [(\d]|/100\b|[a-z]\d*\(`)
	thousands     = pattern(`\b\d{1,3}(?:,\d{3})+\b`)
	numeral       = pattern(`(?:百分之|一下)|[零一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]*(?:点[零一二三四五六七八九]+)?`)
	word          = pattern(`[a-z]+`)
)

// arithmetic returns the expression that question asks for, or "" if it asks
// for something else. One that starts with an operator, as in "and times 2?",
// goes on from the previous expression.
func arithmetic(question, previous string) string {
	text := inSigns(question)
	var expression, around string
	for _, at := range formula().FindAllStringIndex(text, -1) {
		if run := text[at[0]:at[1]]; strings.ContainsAny(run, "0123456789") {
			if expression != "" {
				return "" // words that no rule knows stand between the numbers
			}
			expression, around = strings.TrimRight(strings.TrimSpace(run), ". "), text[:at[0]]+" "+text[at[1]:]
		}
	}
	expression = strings.TrimPrefix(expression, ". ")
	if expression == "" {
		return ""
	}
	onlyFraming := framing().ReplaceAllString(around, "") == ""
	if strings.ContainsAny(expression[:1], "+*/^%") || strings.HasPrefix(expression, "- ") ||
		expression[0] == '-' && !operation().MatchString(expression) {
		if previous == "" || !onlyFraming {
			return ""
		}
		return "(" + previous + ") " + expression
	}
	if onlyFraming && operation().MatchString(expression) || sureOperation().MatchString(expression) {
		return expression
	}
	return ""
}

// inSigns returns text in lower case, with digits and signs for the words of
// arithmetic.
func inSigns(text string) string {
	text = thousands().ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, ",", "") })
	text = strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' { // the full-width forms of ASCII
			return r - '！' + '!'
		}
		return r
	}, text)
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	small := strings.Fields("zero one two three four five six seven eight nine ten eleven twelve")
	text = word().ReplaceAllStringFunc(text, func(s string) string {
		if n := slices.Index(small, s); n >= 0 {
			return strconv.Itoa(n)
		}
		return s
	})
	text = numeral().ReplaceAllStringFunc(text, chineseNumber)
	for _, r := range rewrites {
		text = r.words().ReplaceAllString(text, r.signs)
	}
	return text
}

// chineseNumber returns a numeral such as 三百零五 or 二点五 in digits, and
// anything else as it is.
func chineseNumber(s string) string {
	whole, fraction, _ := strings.Cut(s, "点")
	digits := strings.NewReplacer("零", "0", "一", "1", "二", "2", "两", "2", "三", "3", "四", "4",
		"五", "5", "六", "6", "七", "7", "八", "8", "九", "9")
	units := map[rune]float64{'十': 10, '百': 100, '千': 1e3, '万': 1e4, '亿': 1e8}
	// done holds the hundred millions, and section what is below them.
	var done, section, pending float64
	// A last digit counts in the unit below the one before it: 一百五 is 150.
	lastPlace := 1.0
	for _, r := range digits.Replace(whole) {
		unit := units[r]
		switch {
		case r == '0':
			pending, lastPlace = pending*10, 1
			continue
		case '1' <= r && r <= '9':
			pending = pending*10 + float64(r-'0')
			continue
		case unit == 0:
			return s
		case r == '亿':
			done, section = (done+section+pending)*unit, 0
		case r == '万':
			section = (section + pending) * unit
		default:
			section += max(pending, 1) * unit
		}
		pending, lastPlace = 0, unit/10
	}
	text := strconv.FormatFloat(done+section+pending*lastPlace, 'f', 0, 64)
	if fraction != "" {
		text += "." + digits.Replace(fraction)
	}
	return text
}
