// Package textfile turns a text file, as people save it, into clean text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrBinary is the error for data that is no text at all.
var ErrBinary = errors.New("textfile: this is binary data, not text; save it as UTF-8 text")

// ReadFile is [Read] for a file. Every error is a [*os.PathError].
func ReadFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file, limit)
	if _, hasPath := errors.AsType[*os.PathError](err); err != nil && !hasPath {
		return "", &os.PathError{Op: "read", Path: path, Err: err}
	}
	return text, err
}

// Read returns the decoded text of at most limit bytes.
func Read(r io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("the file is larger than %s; check that it is the right one", humanize.IBytes(uint64(limit)))
	}
	return Decode(data)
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
	return lineEnds.Replace(text), nil
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

func toUTF8(data []byte) (string, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch zeros := bytes.Count(data, []byte{0}); {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM).NewDecoder().String(string(data))
	case starts("\xff\xfe"), starts("\xfe\xff"):
		if len(data)%2 != 0 {
			return "", errors.New("textfile: the file starts as UTF-16 but is cut short or mixes encodings; save it as UTF-8")
		}
		return utf16.UTF16(utf16.LittleEndian, utf16.ExpectBOM).NewDecoder().String(string(data))
	case zeros > len(data)/100:
		// Only in the right byte order does UTF-16 have ASCII words or spacing.
		for _, order := range []utf16.Endianness{utf16.LittleEndian, utf16.BigEndian} {
			if text, ok := decodeClean(data, utf16.UTF16(order, utf16.IgnoreBOM)); ok && ascii.MatchString(text) {
				return text, nil
			}
		}
		return "", ErrBinary
	case zeros > 0:
		return "", ErrBinary
	case utf8.Valid(data):
		return string(data), nil
	case !starts("\ufeff") && !mostlyUTF8(data):
		if text, ok := decodeClean(data, legacyEncoding(data)); ok {
			return text, nil
		}
	}
	line := 1 + bytes.Count(data[:bytes.IndexRune(data, utf8.RuneError)], []byte("\n"))
	return "", fmt.Errorf("textfile: line %d is not valid UTF-8, and the file is not UTF-16, GBK or Windows-1252 either; "+
		"save it as UTF-8", line)
}

var ascii = regexp.MustCompile(`[ \r\n]|[!-~]{2}`)

// decodeClean reports false if the result has characters that text does not.
func decodeClean(data []byte, enc encoding.Encoding) (string, bool) {
	text, err := enc.NewDecoder().Bytes(data)
	return string(text), err == nil && !bytes.ContainsFunc(text, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", r)
	})
}

// mostlyUTF8 tells damaged UTF-8 from another encoding.
func mostlyUTF8(data []byte) bool {
	score := 0
	for _, r := range string(data) {
		if r == utf8.RuneError {
			score -= 2
		} else if r >= utf8.RuneSelf {
			score++
		}
	}
	return score > 0
}

// legacyEncoding chooses between Windows-1252 and GB18030. For data that looks
// like neither, such as Big5 or Shift JIS, it returns UTF-8, which fails. The
// libraries that detect charsets misread texts as short as a name in a table.
func legacyEncoding(data []byte) encoding.Encoding {
	western, chinese, all := 0, 0, 0
	data = slices.Concat([]byte(" "), data, []byte("   "))
	for i := 1; i < len(data); i++ {
		if data[i] < utf8.RuneSelf {
			continue
		}
		before, lead, trail := rune(data[i-1]), data[i], data[i+1]
		switch {
		case isDigit(trail) && data[i+2] > 0x80 && isDigit(data[i+3]): // four bytes of GB18030
			chinese++
			i += 2
		case before < utf8.RuneSelf && trail < utf8.RuneSelf: // an accent or a sign alone
			western++
		case before < utf8.RuneSelf && unicode.IsLetter(before) && min(lead, trail) >= 0xdf: // as in Größe
			western++
		case lead == 0xab && trail == 0xa0, lead == 0xa0 && trail == 0xbb: // « French quotes »
			western++
		case trail >= 0xa1 && (0xa1 <= lead && lead <= 0xa3 || 0xb0 <= lead && lead <= 0xf7): // GB2312
			chinese++
		}
		all++
		i++
	}
	switch {
	case 3*western > 2*all:
		return charmap.Windows1252
	case all < 4 || 5*chinese >= 2*all:
		return simplifiedchinese.GB18030
	}
	return utf16.UTF8
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
