package provenance

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// inAddress matches a character that can stand in an address in running text.
const inAddress = "[^\\s<>\"`\\\\，。；！？、“”「」《》【】]"

// maxReadings bounds the places at which one mention may end.
const maxReadings = 16

var (
	mention = regexp.MustCompile(`(?i)https?://` + inAddress + `+|` +
		`(?:(?:[a-z0-9-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3})(?::\d+)?(?:[/?]` + inAddress + `*)?`)
	// adjoining matches the start of an address that is no part of another's path or query.
	adjoining = regexp.MustCompile(`([^=/\w])(https?://)`)
	scheme    = regexp.MustCompile(`(?i)^https?://`)
	escape    = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	// unquoted undoes what JSON and HTML do to an address.
	unquoted = strings.NewReplacer(`\/`, "/", `\u0026`, "&", "&amp;", "&", `\n`, " ", `\t`, " ")
)

// canonical returns an address in the form in which addresses are compared: what
// a server would get, without the scheme and a final slash. Escapes and the case
// of the path are kept, as a choice of spelling could carry a message.
func canonical(address string) string {
	address = scheme.ReplaceAllString(strings.TrimSpace(address), "")
	address, _, _ = strings.Cut(address, "#")
	host := hostOf(address)
	path, query, _ := strings.Cut(address[len(host):], "?")
	rest := strings.TrimSuffix(path, "/")
	if query != "" {
		rest += "?" + query
	}
	var b strings.Builder
	b.WriteString(strings.ToLower(host))
	for _, c := range []byte(rest) {
		if c <= ' ' || c >= 0x7f {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// hostOf returns the host and port of an address that has no scheme.
func hostOf(address string) string {
	if end := strings.IndexAny(address, "/?"); end >= 0 {
		return address[:end]
	}
	return address
}

// mentions returns the addresses in a text. Prose does not show where one ends,
// as in "(see a.org/b), or", so each comes as a list of its canonical readings.
func mentions(text string) [][]string {
	var all [][]string
	for _, found := range mention.FindAllString(adjoining.ReplaceAllString(unquoted.Replace(text), "$1 $2"), -1) {
		var readings []string
		add := func(reading string) {
			for _, r := range []string{canonical(reading), canonical(strings.TrimRight(reading, ".,;:!?'*_)]}"))} {
				if r != "" && !slices.Contains(readings, r) {
					readings = append(readings, r)
				}
			}
		}
		add(found)
		previous, ends := 'a', 0
		for i, r := range found {
			wide := r > unicode.MaxASCII && (previous <= unicode.MaxASCII || unicode.IsPunct(r))
			if ends < maxReadings && (wide || previous == ')' || strings.ContainsRune(")],;|'", r)) {
				add(found[:i])
				ends++
			}
			previous = r
		}
		all = append(all, readings)
	}
	return all
}

// fold removes the differences that a tool may make to a text as it repeats it.
func fold(text string) string {
	text = escape.ReplaceAllStringFunc(text, func(e string) string {
		c, _ := strconv.ParseUint(e[1:], 16, 8) // the pattern has checked it
		return string([]byte{byte(c)})
	})
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(unquoted.Replace(text)))
}

// stringsOf returns the keys and strings of a call's arguments, one to a line.
func stringsOf(arguments string) string {
	var b strings.Builder
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return b.String() + arguments[decoder.InputOffset():]
		}
		if text, ok := token.(string); ok {
			b.WriteString(text + "\n")
		}
	}
}
