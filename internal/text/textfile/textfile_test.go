package textfile_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/weft/weft/internal/text/textfile"
)

func save(t *testing.T, enc encoding.Encoding, text string) []byte {
	t.Helper()
	data, err := enc.NewEncoder().Bytes([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	chinese := []string{"# 退款\n\n七天内可以退款，一律免运费。\n", "name: 北京\n", "用Go写\n", "這是繁體中文的說明，請仔細閱讀。\n"}
	western := []string{"Müller\n", "Größe: 5 °C\n", "café – “naïve” €5\n", "Voir «\u00a0prix\u00a0».\n", "plain\n"}
	all := append(append([]string{"ok 😀\n"}, chinese...), western...)
	for name, c := range map[string]struct {
		enc   encoding.Encoding
		texts []string
	}{
		"UTF-8":         {unicode.UTF8, all},
		"UTF-8 BOM":     {unicode.UTF8BOM, all},
		"UTF-16LE BOM":  {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), all},
		"UTF-16BE BOM":  {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), all},
		"UTF-16LE":      {unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), all},
		"UTF-16BE":      {unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), all},
		"UTF-32 BOM":    {utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), all},
		"GBK":           {simplifiedchinese.GBK, chinese},
		"GB18030":       {simplifiedchinese.GB18030, append([]string{"ok 😀\n", "\ufeff北京\n"}, chinese...)},
		"Windows-1252 ": {charmap.Windows1252, western},
	} {
		for _, text := range c.texts {
			for _, eol := range []string{"\n", "\r\n", "\r"} {
				got, err := textfile.Decode(save(t, c.enc, strings.ReplaceAll(text, "\n", eol)))
				if want := strings.TrimPrefix(text, "\ufeff"); err != nil || got != want {
					t.Errorf("%s with %q: got %q, %v; want %q", name, eol, got, err, want)
				}
			}
		}
	}
}

func TestBinaryDataIsRefused(t *testing.T) {
	for _, data := range []string{"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "\x00\x00\x00\x00", "some text\x00more of it"} {
		if got, err := textfile.Decode([]byte(data)); !errors.Is(err, textfile.ErrBinary) {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestUnreadableTextIsRefusedRatherThanMisread(t *testing.T) {
	for want, data := range map[string][]byte{
		"line 2":       []byte("第一行没有问题\n第二行\xff坏了\n"),
		"cut short":    []byte("\xff\xfea\x00b"),
		"line 1":       save(t, japanese.ShiftJIS, "これは日本語のテキストです。"),
		"save it as U": save(t, traditionalchinese.Big5, "這是一份中文的文件，大家可以在下午三點以前交回。"),
	} {
		if got, err := textfile.Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, %v; want an error with %q", got, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "a\r\n", "\xff\xfea\x00", "\xb1\xb1\xbe\xa9", "\x81\x30\x81\x30"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := textfile.Decode(data)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Fatalf("not clean: %q", text)
		}
		if again, err := textfile.Decode([]byte(text)); err != nil || again != text {
			t.Fatalf("%q became %q, %v", text, again, err)
		}
	})
}
