// Package lang picks the language of the notes and reports that Weft writes
// without a model: Chinese for a request in Chinese, otherwise English.
package lang

import (
	"context"
	"unicode"
)

// Language is English or Chinese.
type Language bool

// The languages.
const (
	English Language = false
	Chinese Language = true
)

// Pick returns the one of two texts that is in l.
func (l Language) Pick(english, chinese string) string {
	if l == Chinese {
		return chinese
	}
	return english
}

type key struct{}

// With fixes the language for all that runs under the returned context. It is
// for workers, whose task is wrapped in English whatever the user wrote.
func With(ctx context.Context, l Language) context.Context { return context.WithValue(ctx, key{}, l) }

// Of returns the language fixed in ctx, or else that of a request: Chinese if
// it has no fewer Chinese characters than other words, and no Japanese kana.
func Of(ctx context.Context, request string) Language {
	if l, ok := ctx.Value(key{}).(Language); ok {
		return l
	}
	han, words, inWord := 0, 0, false
	for _, r := range request {
		isHan := unicode.Is(unicode.Han, r)
		letter := !isHan && unicode.IsLetter(r)
		switch {
		case unicode.In(r, unicode.Hiragana, unicode.Katakana):
			return English
		case isHan:
			han++
		case letter && !inWord:
			words++
		}
		inWord = letter
	}
	return han > 0 && han >= words
}
