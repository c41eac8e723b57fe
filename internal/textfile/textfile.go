// Package textfile turns a text file, as people save it, into clean text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrBinary is the error for data that is no text at all.
var ErrBinary = errors.New("textfile: this is binary data, not text; save it as UTF-8 text")

// ReadFile returns the decoded text of a file of at most limit bytes. Every
// error is a [*os.PathError].
func ReadFile(path string, limit int) (text string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		err = fmt.Errorf("the file is larger than %d KiB; check that it is the right one", limit>>10)
	} else {
		text, err = Decode(data)
	}
	if err != nil {
		return "", &os.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

// Decode returns data as UTF-8, without a byte order mark and with \n line
// ends. It reads UTF-8, UTF-16, UTF-32 with a mark, GBK, GB18030 and
// Windows-1252. The last three carry no label and are told apart by their byte
// patterns; data that fits none is an error.
func Decode(data []byte) (string, error) {
	text, err := toUTF8(data)
	if err != nil {
		return "", err
	}
	if strings.Contains(text, "\x00") {
		return "", ErrBinary
	}
	text = strings.TrimLeft(text, "\ufeff")
	text = strings.TrimRight(text, "\x1a") // the end-of-file mark of DOS tools
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text, nil
}

func toUTF8(data []byte) (string, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return marked(data, utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM), 4)
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return marked(data, utf16.UTF16(utf16.LittleEndian, utf16.ExpectBOM), 2)
	case bytes.IndexByte(data, 0) >= 0:
		return unmarkedUTF16(data)
	case utf8.Valid(data):
		return string(data), nil
	}
	if wide, invalid, _ := surveyUTF8(data); !starts("\ufeff") && wide <= 2*invalid {
		if looksWestern(data) {
			if text, ok := decodeClean(data, charmap.Windows1252); ok {
				return text, nil
			}
		} else if text, ok := decodeClean(data, simplifiedchinese.GB18030); ok && looksChinese(data) {
			return text, nil
		}
	}
	_, _, first := surveyUTF8(data)
	return "", fmt.Errorf("textfile: line %d is not valid UTF-8, and the file is not UTF-16, GBK or Windows-1252 either; save it as UTF-8",
		1+bytes.Count(data[:first], []byte("\n")))
}

func marked(data []byte, enc encoding.Encoding, unit int) (string, error) {
	text, err := enc.NewDecoder().Bytes(data)
	if err != nil || len(data)%unit != 0 {
		return "", fmt.Errorf("textfile: the file starts as UTF-%d but is cut short or mixes encodings; save it as UTF-8", unit*8)
	}
	return string(text), nil
}

// unmarkedUTF16 finds the byte order by the zero halves of ASCII characters.
func unmarkedUTF16(data []byte) (string, error) {
	var zeros [2]int
	for i, b := range data {
		if b == 0 {
			zeros[i%2]++
		}
	}
	order := utf16.LittleEndian
	if zeros[0] > zeros[1] {
		order = utf16.BigEndian
	}
	text, ok := decodeClean(data, utf16.UTF16(order, utf16.IgnoreBOM))
	// Single-byte text with a stray zero also decodes, but to no ASCII spacing.
	spaced := strings.ContainsAny(text, " \r\n") && 50*max(zeros[0], zeros[1]) >= len(data)/2
	if !ok || !spaced && 4*max(zeros[0], zeros[1]) < len(data) {
		return "", ErrBinary
	}
	return text, nil
}

// decodeClean reports false if the result has characters that text does not.
func decodeClean(data []byte, enc encoding.Encoding) (string, bool) {
	text, err := enc.NewDecoder().Bytes(data)
	return string(text), err == nil && !bytes.ContainsFunc(text, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", r)
	})
}

// surveyUTF8 counts multi-byte characters and invalid bytes, and finds the
// first of the latter. Damaged UTF-8 has far more of the former.
func surveyUTF8(data []byte) (wide, invalid, first int) {
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if size > 1 {
			wide++
		} else if r == utf8.RuneError {
			if invalid++; invalid == 1 {
				first = i
			}
		}
		i += size
	}
	return wide, invalid, first
}

// looksWestern reports whether most high bytes stand as accents and signs do:
// alone, or as two small letters in a word. In Chinese they come in long runs.
func looksWestern(data []byte) bool {
	score := 0
	for i := 0; i < len(data); i++ {
		start := i
		for i < len(data) && data[i] >= 0x80 {
			i++
		}
		switch n := i - start; {
		case n == 1 && i < len(data) && isFourByte(data[start:]):
			score -= 2
			i += 2
		case n == 1, n == 2 && data[start] >= 0xdf && data[start+1] >= 0xdf && start > 0 && unicode.IsLetter(rune(data[start-1])):
			score += n
		default:
			score -= n
		}
	}
	return score > 0
}

// isFourByte reports whether p starts with a four-byte GB18030 character.
func isFourByte(p []byte) bool {
	digit := func(b byte) bool { return '0' <= b && b <= '9' }
	return len(p) >= 4 && digit(p[1]) && p[2] > 0x80 && digit(p[3])
}

// looksChinese reports whether valid GB18030 is mostly everyday characters.
// Big5 and Shift JIS are often valid too, but land on rare ones.
func looksChinese(data []byte) bool {
	everyday, all := 0, 0
	for i := 0; i+1 < len(data); i++ {
		switch lead := data[i]; {
		case lead <= 0x80:
		case isFourByte(data[i:]):
			i += 3
		default:
			i++
			all++
			if data[i] >= 0xa1 && (0xa1 <= lead && lead <= 0xa3 || 0xb0 <= lead && lead <= 0xf7) {
				everyday++
			}
		}
	}
	return all < 4 || 5*everyday >= 2*all
}
