package strictyaml

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

// Source knows where a file's values came from. A path names one, such as
// "agents.desk.workers[1]".
type Source struct {
	places map[string]place
	// secrets maps each substituted value to its variable.
	secrets map[string]string
	unset   []Mistake
}

type place struct {
	line int
	// label is the path as a report shows it.
	label string
	// variable is set if one gave some of the value.
	variable string
}

func newSource() *Source { return &Source{places: map[string]place{}, secrets: map[string]string{}} }

// Unset returns a mistake for each reference to a variable that is not set.
// [Decode] skips those values, and leaves them out of its own mistakes.
func (s *Source) Unset() []Mistake { return s.unset }

// Has reports whether the file has a key at path.
func (s *Source) Has(path string) bool {
	_, ok := s.places[path]
	return ok
}

// Mistake returns a mistake at path, or at the nearest key above it that the file has.
func (s *Source) Mistake(path, format string, args ...any) Mistake {
	for path != "" && !s.Has(path) {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	at, text := s.places[path], fmt.Sprintf(format, args...)
	if at.label != "" {
		text = at.label + ": " + text
	}
	return Mistake{at.line, text}
}

// Quote is the function [Quote] for the value at path. One that came from a
// variable is shown as that variable.
func (s *Source) Quote(path, value string) string {
	if name := s.places[path].variable; name != "" {
		return "in ${" + name + "}"
	}
	return Quote(value)
}

// Redact puts the references back in place of their values, in another package's
// message. It leaves values under six bytes, which would match by chance.
func (s *Source) Redact(text string) string {
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(s.secrets), longestFirst) {
		if len(value) >= 6 {
			ref, escaped := "${"+s.secrets[value]+"}", fmt.Sprintf("%q", value)
			pairs = append(pairs, value, ref, escaped[1:len(escaped)-1], ref)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

var (
	separators = strings.NewReplacer("_", "", "-", "")
	nameLike   = regexp.MustCompile(`^[\pL\pN_ .,，、：/-]*$`)
	secretLike = regexp.MustCompile(`(?i)\b(sk|tvly)-|[a-z0-9]{20}|(\d[a-z]+){3}`)
)

// shown returns a name for a report, unless it could be a secret in the wrong place.
func shown(name string) string {
	if utf8.RuneCountInString(name) > 48 || !nameLike.MatchString(name) || secretLike.MatchString(name) {
		return "…"
	}
	return name
}

// Quote returns a name in quotes, or "…" if it could be a secret in the wrong place.
func Quote(name string) string { return `"` + shown(name) + `"` }

// Suggest says what to write in place of name: the nearest of known, or else all of them.
func Suggest(name string, known []string) string {
	switch near := Nearest(name, known); {
	case strings.ContainsAny(name, "，、"):
		return "separate the items with ASCII commas (,)"
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) == 0:
		return "there are none to choose from"
	case len(known) > 30:
		return "use one of " + strings.Join(known[:30], ", ") + ", …"
	}
	return "use one of " + strings.Join(known, ", ")
}

// Nearest returns the one of known that name is most likely a slip for, or "".
func Nearest(name string, known []string) string {
	if name == "" || len(name) > 64 {
		return ""
	}
	a := separators.Replace(strings.ToLower(name))
	far := max(1, utf8.RuneCountInString(a)/3) + 1
	best, least := "", far+1
	for _, candidate := range known {
		b := separators.Replace(strings.ToLower(candidate))
		distance := far
		if max(len(a)-len(b), len(b)-len(a)) < far {
			distance = min(far, edlib.OSADamerauLevenshteinDistance(a, b))
		}
		// A part of a name, such as "search", counts only if nothing is nearer.
		isPart := min(len(a), len(b)) >= 3 && (strings.Contains(b, a) || strings.Contains(a, b))
		if distance < least && (distance < far || isPart) {
			best, least = candidate, distance
		}
	}
	return best
}
