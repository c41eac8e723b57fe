package endpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/tool"
)

// maxFailure bounds the body of a failure, which is often a whole error page.
const maxFailure = 2000

func (e *endpoint) result(resp *http.Response) (tool.Result, error) {
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if resp.StatusCode/100 == 3 {
		return tool.Result{}, fmt.Errorf("%s was not followed, as it changes the server or the method, or loops; configure the final URL", status)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(e.cfg.MaxResponse)+1))
	if err != nil {
		return tool.Result{}, fmt.Errorf("the server answered %s, but the response broke off: %w", status, err)
	}
	failed := resp.StatusCode/100 != 2
	text := e.secrets.Mask(decode(trim(body, e.cfg.MaxResponse), resp.Header.Get("Content-Type")), failed)
	switch {
	case failed && len(text) > maxFailure:
		text = string(trim([]byte(text), maxFailure)) + "…"
	case len(body) > e.cfg.MaxResponse:
		text += fmt.Sprintf("\n[the response was cut at %d bytes]", e.cfg.MaxResponse)
	}
	if failed || text == "" {
		text = strings.TrimSpace(status + "\n" + text)
	}
	return tool.Result{Content: text, IsError: failed}, nil
}

// trim cuts data to at most n bytes, and not inside a character if it is UTF-8.
func trim(data []byte, n int) []byte {
	if len(data) <= n {
		return data
	}
	for end := n; end >= max(0, n-utf8.UTFMax); end-- {
		if utf8.Valid(data[:end]) {
			return data[:end]
		}
	}
	return data[:n]
}

// decode returns a body as text, with JSON compacted to save tokens.
func decode(body []byte, contentType string) string {
	kind, params, _ := mime.ParseMediaType(contentType)
	// Servers often put a wrong label on UTF-8, which other encodings rarely resemble.
	if charset, err := htmlindex.Get(params["charset"]); err == nil && !utf8.Valid(body) {
		if decoded, err := charset.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	text, err := textfile.Decode(body)
	if err != nil {
		return fmt.Sprintf("[%d bytes of %s, not shown]", len(body), cmp.Or(kind, "binary data"))
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) == nil {
		return compact.String()
	}
	return text
}
