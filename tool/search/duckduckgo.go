package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/PuerkitoBio/goquery"
)

// backOff is how long DuckDuckGo is left alone after it limits a search. It
// blocks by IP address, so an immediate retry is only refused again.
const backOff = 30 * time.Second

// DuckDuckGo reads the result page of duckduckgo.com. It needs no key, but is
// no official API, and is soon rate-limited; it then rests for 30 seconds.
func DuckDuckGo(c Config) Backend {
	return &duckDuckGo{service: service{
		Config: c, name: "duckduckgo", home: "https://html.duckduckgo.com",
		spent:   []int{202},
		refused: "it blocks this address; set TAVILY_API_KEY or SEARXNG_URL",
		request: func(query string) request {
			return request{path: "/html/", query: url.Values{"q": {withoutBangs(query)}}}
		},
		parse: parseDuckDuckGo,
	}}
}

type duckDuckGo struct {
	service
	limitedAt atomic.Pointer[time.Time]
}

func (d *duckDuckGo) Search(ctx context.Context, query string) ([]Result, error) {
	if at := d.limitedAt.Load(); at != nil && time.Since(*at) < backOff {
		return nil, rateLimited("a moment ago")
	}
	results, err := d.service.Search(ctx, query)
	if errors.Is(err, ErrRateLimit) {
		d.limitedAt.Store(new(time.Now()))
	}
	return results, err
}

// withoutBangs keeps a word such as !g from sending the query to another site.
func withoutBangs(query string) string {
	words := strings.Fields(query)
	for i, word := range words {
		if bare := strings.TrimLeft(word, "!"); bare != "" && bare[0] != '=' {
			words[i] = bare
		}
	}
	return strings.Join(words, " ")
}

func parseDuckDuckGo(body []byte) ([]Result, error) {
	page, err := goquery.NewDocumentFromReader(bytes.NewReader(body))
	if err != nil {
		return nil, unexpected(body)
	}
	if page.Find(`#challenge-form, [class*="anomaly-modal"]`).Length() > 0 {
		return nil, rateLimited("it asks for a CAPTCHA")
	}
	var results []Result
	for _, item := range page.Find(".web-result:not(.result--ad):not(.result--no-result)").EachIter() {
		link := item.Find("a.result__a").First()
		if target, err := url.Parse(link.AttrOr("href", "")); err == nil && link.Length() > 0 {
			address := cmp.Or(target.Query().Get("uddg"), target.String())
			results = append(results, Result{link.Text(), address, item.Find(".result__snippet").Text()})
		}
	}
	if len(results) == 0 && page.Find(".no-results, .result--no-result").Length() == 0 {
		return nil, unexpected(body)
	}
	return results, nil
}
