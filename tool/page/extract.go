package page

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	readability "codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"

	"github.com/weft/weft/tool/internal/prose"
)

const (
	// minArticle is the fewest bytes that count as a page's main text. A page
	// with less, such as a list of links, is given whole.
	minArticle = 400
	// maxWeight bounds the search for the main text, whose time grows with
	// the number of nodes times their depth.
	maxWeight = 1_000_000
)

func extract(d *document) (title, text string, err error) {
	kind := mediaType(d.contentType)
	if kind == "" || kind == "application/octet-stream" {
		kind = mediaType(http.DetectContentType(d.body))
	}
	switch {
	case strings.Contains(kind, "html"):
		title, text, err = readable(decode(d.body, d.contentType), d.url)
		if err != nil {
			return "", "", err
		}
	case strings.HasPrefix(kind, "text/"), strings.HasSuffix(kind, "json"), strings.HasSuffix(kind, "xml"),
		strings.HasSuffix(kind, "yaml"), strings.HasSuffix(kind, "javascript"):
		text = decode(d.body, d.contentType)
	default:
		return "", "", fmt.Errorf("the url holds %.60q, which is neither a web page nor text; look for an HTML version", kind)
	}
	text = clean(text)
	if text == "" {
		return "", "", errors.New("the page has no text, perhaps because it needs JavaScript; try another source")
	}
	return prose.OneLine(title, prose.MaxTitle), text, nil
}

func mediaType(contentType string) string {
	kind, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

func readable(source string, address *url.URL) (title, text string, err error) {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", "", fmt.Errorf("the page's HTML cannot be read: %w; try another source", err)
	}
	page := goquery.NewDocumentFromNode(root)
	title = page.Find("head title").First().Text()
	page.Find("script, style, noscript, template, svg, iframe, select, title, [hidden]").Remove()
	if weight(root, 0) <= maxWeight {
		if article, err := readability.FromDocument(root, address); err == nil && article.Node != nil {
			text = render.InnerText(article.Node)
			if len(text) >= minArticle {
				return title, text, nil
			}
		}
	}
	return title, render.InnerText(root), nil
}

// weight estimates the work of finding the main text under n.
func weight(n *html.Node, depth int) int {
	sum := 10 + depth*(1+len(n.Data)/100)
	for child := range n.ChildNodes() {
		sum += weight(child, depth+1)
	}
	return sum
}

// clean drops control characters, trailing spaces and repeated blank lines.
func clean(text string) string {
	var b strings.Builder
	blank := true
	for line := range strings.Lines(text) {
		line = strings.TrimRightFunc(strings.Map(func(r rune) rune {
			if r != '\t' && unicode.IsControl(r) {
				return -1
			}
			return r
		}, line), unicode.IsSpace)
		if line != "" || !blank {
			b.WriteString(line + "\n")
		}
		blank = line == ""
	}
	return strings.TrimRight(b.String(), "\n")
}
