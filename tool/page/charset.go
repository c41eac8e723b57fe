package page

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/weft/weft/internal/text/textfile"
)

// markupLabel looks further than the library, which reads 1 KiB and no XML declaration.
var markupLabel = regexp.MustCompile(`(?i)<(?:meta\s[^>]*charset|\?xml\s[^>]*encoding)\s*=\s*["']?([\w-]+)`)

// decode returns a page as UTF-8. Labels are often wrong, so the bytes count
// first. Servers say UTF-8 or Latin-1 by default, so those count last.
func decode(body []byte, contentType string) string {
	isDefault := func(name string) bool { return name == "utf-8" || name == "windows-1252" }
	enc, name, labelled := charset.DetermineEncoding(body, contentType)
	if label := markupLabel.FindSubmatch(body[:min(len(body), 16<<10)]); label != nil && isDefault(name) {
		enc, name, labelled = charset.DetermineEncoding(body, "text/html; charset="+string(label[1]))
	}
	if isDefault(name) || utf8.Valid(body) && name != "iso-2022-jp" {
		if text, err := textfile.Decode(body); err == nil {
			return text
		}
	}
	if !labelled && isDefault(name) {
		enc = unicode.UTF8
	} else if name == "gbk" {
		enc = simplifiedchinese.GB18030 // its superset, which pages use under the same label
	}
	text, _ := enc.NewDecoder().Bytes(body) // what does not fit becomes U+FFFD
	return strings.ToValidUTF8(strings.TrimPrefix(string(text), "\ufeff"), "\ufffd")
}
