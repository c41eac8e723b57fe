// Package expect has the assertions that tests share.
package expect

import (
	"fmt"
	"strings"
	"testing"
)

// Must returns value, and panics if there is an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Equal checks that got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// Has checks that text, or an error's, holds each part, and none of those that
// start with "!".
func Has(t testing.TB, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		part, absent := strings.CutPrefix(part, "!")
		if strings.Contains(fmt.Sprint(text), part) == absent {
			t.Errorf("holds %q: %v, in:\n%.3000v", part, absent, text)
		}
	}
}
