package journal

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weft/weft/internal/expect"
)

func asJSON(v any) string { return string(expect.Must(json.Marshal(v))) }

func failure(at int64, text string) *Entry { return &Entry{At: at, Failure: &Failure{Error: text}} }

func TestLongStringIsStoredOnce(t *testing.T) {
	long := strings.Repeat("北京", 100)
	var writer codec
	first := expect.Must(writer.encode([]*Entry{failure(5, long), failure(5, long)}))
	if n := bytes.Count(first, []byte(long)); n != 1 {
		t.Errorf("the row has the string %d times: %s", n, first)
	}
	// A writer that has only read the row knows the string as well.
	var next codec
	expect.Must(next.decode(first))
	if got, want := string(expect.Must(next.encode([]*Entry{failure(7, long)}))), `[{"t":2,"fail":{"error":#0}}]`; got != want {
		t.Errorf("the second row is %s, want %s", got, want)
	}
}

func TestDamagedRowIsAnError(t *testing.T) {
	for _, row := range []string{
		``, `{}`, `[{"fail":{"error":"no end}}]`, `[{"fail":{"error":"\"}}]`, `[{"fail":{"error":#0}}]`, `[{"fail":{"error":#}}]`,
		`[{"fail":{"error":#-1}}]`, `[{"fail":{"error":#99999999999999999999}}]`, `[{"t":"soon"}]`, `[{"t":1}`,
		strings.Repeat("[", 100_000),
	} {
		if entries, err := new(codec).decode([]byte(row)); err == nil {
			t.Errorf("%.40s was read as %s", row, asJSON(entries))
		}
	}
}

func FuzzRowsRoundTrip(f *testing.F) {
	long := strings.Repeat("x", minShared)
	for _, s := range []string{"", "#0", `"#0"`, long, long + `\`, long + `\"`, long + `\\`, long + "\x00\u2028<&>", long[:minShared-2], long[:minShared-3]} {
		f.Add(s, long)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			t.Skip("JSON replaces invalid UTF-8")
		}
		var writer, reader codec
		for i, texts := range [][]string{{a, b, a}, {b}, {a + b, b, a}} {
			var entries []*Entry
			for _, text := range texts {
				entries = append(entries, failure(int64(100*i), text))
			}
			for n, e := range expect.Must(reader.decode(expect.Must(writer.encode(entries)))) {
				if e.Failure.Error != texts[n] || e.At != int64(100*i) {
					t.Fatalf("row %d gave %q at %d, want %q", i, e.Failure.Error, e.At, texts[n])
				}
			}
		}
	})
}
