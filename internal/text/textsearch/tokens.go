// Package textsearch ranks short documents against a query, in languages that
// put spaces between words and in those that do not.
package textsearch

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Tokens splits text into the terms that a search matches. Words are folded in
// case and width, and lose common English endings. A run of Chinese, Japanese
// or Korean gives each pair of neighbouring characters, or its only character.
func Tokens(text string) []string {
	var tokens []string
	scan(text, func(token string) { tokens = append(tokens, token) }, func(string) {})
	return tokens
}

// scan calls token for each of text's Tokens, and char for each character that
// they hold only as half of a pair.
func scan(text string, token, char func(string)) {
	text = strings.Map(foldCase, norm.NFKC.String(text))
	for text != "" {
		r, n := utf8.DecodeRuneInString(text)
		switch {
		case isUnspaced(r):
			n = span(text, isUnspaced)
			pairs(text[:n], token, char)
		case isWord(r) && !unicode.IsMark(r):
			n = span(text, isWord)
			token(stem(text[:n]))
			if rest, ok := cutPossessive(text[n:]); ok {
				n = len(text) - len(rest)
			}
		}
		text = text[n:]
	}
}

// foldCase goes through upper case so that final and medial sigma agree.
func foldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

func isUnspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func isWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !isUnspaced(r)
}

// span returns the length of the prefix of s whose characters are all in.
func span(s string, in func(rune) bool) int {
	for i, r := range s {
		if !in(r) {
			return i
		}
	}
	return len(s)
}

func cutPossessive(s string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(s, "'s")
	if !ok {
		rest, ok = strings.CutPrefix(s, "’s")
	}
	next, _ := utf8.DecodeRuneInString(rest)
	return rest, ok && !isWord(next)
}

func pairs(run string, token, char func(string)) {
	if _, n := utf8.DecodeRuneInString(run); n == len(run) {
		token(run)
		return
	}
	previous := 0
	for i, r := range run {
		end := i + utf8.RuneLen(r)
		char(run[i:end])
		if i > 0 {
			token(run[previous:end])
		}
		previous = i
	}
}

// stem gives the regular forms of an English word one spelling, which need not
// be a word: "cache", "caches", "cached" and "caching" all become "cach".
func stem(word string) string {
	if len(word) < 3 || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	n := len(word)
	if n > 3 && word[n-1] == 's' && word[n-2] != 's' && word[n-2] != 'u' && word != "this" && word != "news" {
		word = word[:n-1]
	}
	word = cutTense(word)
	n = len(word)
	switch {
	case n > 3 && word[n-1] == 'e' && word[n-2] != 'e':
		return word[:n-1]
	case n > 2 && word[n-1] == 'y' && !hasVowel(word[n-2:n-1]):
		return word[:n-1] + "i"
	}
	return word
}

func cutTense(word string) string {
	base, ok := strings.CutSuffix(word, "ing")
	if !ok && !strings.HasSuffix(word, "eed") {
		base, ok = strings.CutSuffix(word, "ed")
	}
	switch n := len(base); {
	case !ok || n < 2 || !hasVowel(base):
		return word
	case n == 2 && base != "go" && base != "do" && base != "be":
		return base + "e"
	case n > 3 && base[n-1] == base[n-2] && !strings.ContainsAny(base[n-1:], "lszfe"):
		return base[:n-1]
	}
	return base
}

func hasVowel(s string) bool { return strings.ContainsAny(s, "aeiouy") }
