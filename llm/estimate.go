package llm

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// Allowances, in tokens, for what has no text to count.
const (
	tokensPerMessage = 6
	tokensPerTool    = 24
	tokensPerImage   = 1600
)

// EstimateTokens guesses a request's input tokens without a tokenizer. It
// leans high, as budgets depend on it: prose comes out about a third over,
// and code, numbers, Chinese and dense text such as base64 at or over their
// usual count.
//
// An image counts as the most that a provider is known to charge for its size: a
// token for each 28 by 28 pixels, from 1,600 to 16,384. An address, or a format
// other than PNG, JPEG and GIF, counts as the largest.
func EstimateTokens(req *Request) int {
	n := 0
	for i := range req.Messages {
		m := &req.Messages[i]
		n += tokensPerMessage + textTokens(m.Content) + textTokens(m.Reasoning) + len(m.Images)*tokensPerImage
		for _, c := range m.ToolCalls {
			n += tokensPerMessage + textTokens(c.Name) + textTokens(c.Arguments)
		}
	}
	for _, t := range req.Tools {
		n += tokensPerTool + textTokens(t.Name) + textTokens(t.Description) + textTokens(string(t.Schema))
	}
	if req.Format != nil {
		n += textTokens(string(req.Format.Schema))
	}
	return n
}

// textTokens adds up, in tenths, a weight for each character. A tokenizer has long
// tokens only for what is common, so what no word looks like weighs more.
func textTokens(s string) int {
	tenths, consonants := 0, 0
	var previous, beforeThat rune
	for _, r := range s {
		lower, upper := 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z'
		consonants++
		if !lower && !upper || isVowel(r) {
			consonants = 0
		}
		switch {
		case consonants > 2, upper && 'a' <= previous && previous <= 'z', (lower || upper) && '0' <= previous && previous <= '9':
			tenths += 10
		case previous == ' ' && '0' <= r && r <= '9': // The space is a token of its own.
			tenths += 17
		case r == ' ' && beforeThat == ' ' && previous != ' ': // So is a word of one letter.
			tenths += 7
		case lower || r == ' ':
			tenths += 3
		case upper:
			tenths += 5
		case r < utf8.RuneSelf:
			tenths += 9
		default:
			tenths += wideTenths(r)
		}
		previous, beforeThat = r, previous
	}
	return (tenths + 9) / 10
}

func isVowel(r rune) bool {
	switch r {
	case 'a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U':
		return true
	}
	return false
}

// wideTenths is the weight of a character outside ASCII. A rare one takes a token
// for each of its bytes.
func wideTenths(r rune) int {
	switch {
	case r < 0x800 && unicode.IsLetter(r): // accented Latin, Greek, Cyrillic, Arabic
		return 8
	case commonHan()[r], unicode.In(r, unicode.Hiragana, unicode.Katakana), unicode.IsPunct(r) && r <= 0xffff:
		return 11
	case commonHangul()[r]:
		return 20
	case unicode.In(r, unicode.Thai, unicode.Devanagari):
		return 15
	}
	return 10 * utf8.RuneLen(r)
}

// The 3,755 characters of the first level of GB 2312, and the 2,350 syllables of KS X 1001.
var (
	commonHan    = sync.OnceValue(func() map[rune]bool { return charactersOf(simplifiedchinese.GBK, 0xd7) })
	commonHangul = sync.OnceValue(func() map[rune]bool { return charactersOf(korean.EUCKR, 0xc8) })
)

// charactersOf returns those in the rows of an EUC encoding from 0xb0 to last.
func charactersOf(e encoding.Encoding, last byte) map[rune]bool {
	var codes []byte
	for lead := byte(0xb0); lead <= last; lead++ {
		for trail := byte(0xa1); trail <= 0xfe; trail++ {
			codes = append(codes, lead, trail)
		}
	}
	text, _ := e.NewDecoder().Bytes(codes) // It replaces the few codes that are unused.
	common := map[rune]bool{}
	for _, r := range string(text) {
		common[r] = r != utf8.RuneError
	}
	return common
}
