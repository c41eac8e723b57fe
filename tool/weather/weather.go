// Package weather is the weather tool, on Open-Meteo. Without an API key that
// service is for non-commercial use only, and its data is under CC BY 4.0.
package weather

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/netguard/remote"
	"github.com/weft/weft/tool"
)

const maxBody = 1 << 20

// Options adjusts [New]. The zero value uses Open-Meteo's free service.
type Options struct {
	// APIKey is the key of a paid plan. With it, the default addresses are
	// those for customers.
	APIKey string
	// ForecastURL and GeocodingURL replace the services' addresses, without
	// the /v1/… path.
	ForecastURL, GeocodingURL string
	// Language is that of place names in Latin letters, such as "de". The
	// default is English.
	Language string
	// Days is the length of the forecast, at most 16. Zero means 7.
	Days int
	// HTTPClient sends the requests. Nil means one that honours HTTPS_PROXY.
	HTTPClient *http.Client
}

type arguments struct {
	Place string `json:"place" jsonschema:"a town in English or Chinese, with its region or country after a comma if needed; or latitude,longitude"`
}

// New returns the tool weather, whose one argument is place. Its result names
// the place that it chose, and gives the weather now and for the next days, in
// metric units and local time.
//
// The free service allows 600 calls a minute, 5,000 an hour and 10,000 a day, and
// one question takes up to four. Each result ends with the credit that the licence
// asks for.
func New(opts *Options) *tool.Tool {
	var c client
	if opts != nil {
		c.Options = *opts
	}
	c.secrets.Add("key", c.APIKey)
	plan := ""
	if c.APIKey != "" {
		plan = "customer-"
	}
	c.ForecastURL = cmp.Or(c.ForecastURL, "https://"+plan+"api.open-meteo.com")
	c.GeocodingURL = cmp.Or(c.GeocodingURL, "https://"+plan+"geocoding-api.open-meteo.com")
	t := tool.New("weather", "Get the current weather and the daily forecast for a place.", func(ctx context.Context, args arguments) (string, error) {
		text, err := c.report(ctx, args.Place)
		switch {
		case err == nil:
			return text, nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		}
		// The cause is not wrapped, as it may hold the key.
		masked := errors.New("weather: " + c.secrets.Mask(err.Error(), true))
		if _, isDown := errors.AsType[down](err); isDown {
			return "", engine.Outage(ctx, masked)
		}
		return "", masked
	})
	t.ReadOnly = true
	return t
}

// down is the error of a service that would answer no question now.
type down struct{ error }

func (d down) Unwrap() error { return d.error }

type client struct {
	Options
	secrets remote.Secrets
}

func (c *client) report(ctx context.Context, query string) (string, error) {
	places, err := c.locate(ctx, query)
	if err != nil {
		return "", err
	}
	best := places[0]
	f, err := c.forecast(ctx, best)
	if err != nil {
		return "", err
	}
	lines := append([]string{fmt.Sprintf("%s (%.2f, %.2f), time zone %s", best, best.Latitude, best.Longitude, f.Timezone)}, f.lines()...)
	if others := names(places)[1:]; len(others) > 0 {
		lines = append(lines, "Other matches: "+strings.Join(others, "; "))
	}
	if best.Population == 0 && hasHan(query) {
		lines = append(lines, "This may be a village of the same name. If a city was meant, ask again by its English name.")
	}
	return strings.Join(append(lines, "Weather data by Open-Meteo.com (CC BY 4.0)"), "\n"), nil
}

func (c *client) get(ctx context.Context, base, path string, query url.Values, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if c.APIKey != "" {
		query.Set("apikey", c.APIKey)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base, "/")+path+"?"+query.Encode(), nil)
	if err != nil || req.URL.Host == "" {
		return errors.New("a base URL is not valid; write it as http://host:port or https://host")
	}
	reply, err := remote.Fetch(c.HTTPClient, req, maxBody)
	if err != nil {
		return down{err}
	}
	if reply.Status != http.StatusOK {
		return c.refusal(req.URL.Host, reply.Status, reply.Body)
	}
	if json.Unmarshal(reply.Body, into) != nil {
		return fmt.Errorf("the reply from %s is not Open-Meteo's JSON; check the base URL and any proxy", req.URL.Host)
	}
	return nil
}

func (c *client) refusal(host string, status int, body []byte) error {
	what := fmt.Sprintf("%s answered HTTP %d", host, status)
	var reply struct{ Reason string }
	if json.Unmarshal(body, &reply) == nil && reply.Reason != "" {
		what += fmt.Sprintf(" %.200q", c.secrets.Mask(reply.Reason, true))
	}
	switch {
	case status == http.StatusTooManyRequests:
		return down{fmt.Errorf("rate-limited: %s; wait, or set the API key of a paid plan", what)}
	case status >= 500:
		return down{fmt.Errorf("%s; try again later", what)}
	}
	return fmt.Errorf("%s; check the base URL, the API key and the number of days", what)
}
