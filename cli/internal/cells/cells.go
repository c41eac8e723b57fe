// Package cells measures text in a terminal's cells.
package cells

import (
	"unicode"

	"golang.org/x/text/width"
)

// Rune returns how many cells r takes: two for Chinese and most emoji, none for
// a combining mark.
func Rune(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// String returns how many cells a line of text takes.
func String(text string) (n int) {
	for _, r := range text {
		n += Rune(r)
	}
	return n
}

// Rows returns how many rows a line takes on a screen with so many columns.
func Rows(text string, columns int) int {
	rows, column := 1, 0
	for _, r := range text {
		column += Rune(r)
		if column > columns {
			rows, column = rows+1, Rune(r)
		}
	}
	return rows
}
