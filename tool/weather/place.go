package weather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const maxPlace = 200 // characters

var (
	coordinates = regexp.MustCompile(`^(-?\d+(?:\.\d+)?) ?, ?(-?\d+(?:\.\d+)?)$`)
	// division matches the largest unit of an address such as 浙江省杭州市.
	division = regexp.MustCompile(`^(中国|\p{Han}{2,}?(?:省|自治区|市)) ?(\p{Han}{2,})$`)
	unit     = regexp.MustCompile(`^(\p{Han}{2,}?)(?:特别行政区|自治区|省|市|县|区)$`)
)

type place struct {
	Name, Country          string
	CountryCode            string `json:"country_code"`
	Admin1, Admin2, Admin3 string
	Latitude, Longitude    float64
	Population             int64
}

func (p place) String() string {
	parts := slices.DeleteFunc([]string{p.Name, p.Admin1, cmp.Or(p.Country, p.CountryCode)}, func(s string) bool { return s == "" })
	return strings.Join(slices.Compact(parts), ", ")
}

func (p place) within(regions []string) bool {
	for _, region := range regions {
		same := func(s string) bool { return strings.EqualFold(bare(s), bare(region)) }
		if !slices.ContainsFunc([]string{p.Country, p.CountryCode, p.Admin1, p.Admin2, p.Admin3}, same) {
			return false
		}
	}
	return true
}

// bare drops the unit from a Chinese name: 北京市 becomes 北京.
func bare(name string) string { return unit.ReplaceAllString(name, "$1") }

func hasHan(s string) bool { return inScript(s, unicode.Han) }

func inScript(s string, scripts ...*unicode.RangeTable) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, scripts...) })
}

// names returns the first few places that read differently.
func names(places []place) []string {
	var list []string
	for _, p := range places {
		if name := p.String(); len(list) < 4 && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// locate returns at least one place, the likeliest first.
func (c *client) locate(ctx context.Context, query string) ([]place, error) {
	query = strings.Join(strings.Fields(width.Fold.String(query)), " ")
	if match := coordinates.FindStringSubmatch(query); match != nil {
		p := place{Name: "Position"}
		p.Latitude, _ = strconv.ParseFloat(match[1], 64)
		p.Longitude, _ = strconv.ParseFloat(match[2], 64)
		if math.Abs(p.Latitude) > 90 || math.Abs(p.Longitude) > 180 {
			return nil, errors.New("there is no such position; give the latitude (-90 to 90) first, then the longitude (-180 to 180)")
		}
		return []place{p}, nil
	}
	name, regions := parsePlace(query)
	if name == "" || utf8.RuneCountInString(query) > maxPlace {
		return nil, fmt.Errorf("the place is empty or longer than %d characters; name a town", maxPlace)
	}
	all, err := c.candidates(ctx, name)
	if err != nil {
		return nil, err
	}
	places := slices.DeleteFunc(slices.Clone(all), func(p place) bool { return !p.within(regions) })
	if len(places) == 0 && len(regions) > 0 {
		// The service takes one region, and knows other names for some.
		places, err = c.geocode(ctx, name+", "+regions[0])
		if err != nil {
			return nil, err
		}
	}
	switch {
	case len(places) > 0:
		return places, nil
	case len(all) > 0:
		return nil, fmt.Errorf("found no %q; did you mean one of these: %s", query, strings.Join(names(all), "; "))
	}
	return nil, fmt.Errorf(`found no place named %q; give a town's English name, as in "Paris, Texas", or latitude,longitude`, query)
}

// parsePlace returns a town and the regions around it, the smallest first.
func parsePlace(query string) (name string, regions []string) {
	for part := range strings.SplitSeq(strings.ReplaceAll(query, "、", ","), ",") {
		part = strings.TrimSpace(part)
		if part != "" {
			regions = append(regions, part)
		}
	}
	if len(regions) == 0 {
		return "", nil
	}
	name, regions = regions[0], regions[1:]
	for match := division.FindStringSubmatch(name); match != nil; match = division.FindStringSubmatch(name) {
		name, regions = match[2], slices.Insert(regions, 0, match[1])
	}
	return name, regions
}

// candidates asks for a Chinese name both with and without its unit. The
// service matches two characters only exactly, so that 北京 alone can find
// villages of that name and miss the capital, 北京市.
func (c *client) candidates(ctx context.Context, name string) ([]place, error) {
	if c.language(name) != "zh" {
		return c.geocode(ctx, name)
	}
	spellings := []string{name, bare(name)}
	if name == bare(name) {
		spellings[1] += "市"
	}
	var places []place
	for _, spelling := range spellings {
		found, err := c.geocode(ctx, spelling)
		if err != nil {
			return nil, err
		}
		places = append(places, found...)
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(b.Population, a.Population) })
	return places, nil
}

// language matters, as the service matches a name only in the one it is told.
func (c *client) language(name string) string {
	switch {
	case inScript(name, unicode.Hiragana, unicode.Katakana):
		return "ja"
	case hasHan(name):
		return "zh"
	case inScript(name, unicode.Hangul):
		return "ko"
	case inScript(name, unicode.Cyrillic):
		return "ru"
	}
	return cmp.Or(c.Language, "en")
}

func (c *client) geocode(ctx context.Context, name string) ([]place, error) {
	var reply struct{ Results []place }
	err := c.get(ctx, c.GeocodingURL, "/v1/search", url.Values{"name": {name}, "count": {"100"}, "language": {c.language(name)}}, &reply)
	return reply.Results, err
}
