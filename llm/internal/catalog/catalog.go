// Package catalog knows the prices and limits of models, from a built-in list
// and from the user's own. scripts/refresh_prices.py writes the built-in one.
package catalog

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/llm"
)

// builtIn is in lower case, with a model's lines together. It is searched as
// text, so that a program pays only for the lines that it needs.
//
//go:embed prices.txt
var builtIn string

// Entry is what is known of a model. The zero value knows nothing.
type Entry struct {
	// MaxOutput is the most tokens that it can write, or 0.
	MaxOutput int
	// Efforts are the levels of reasoning that it takes, or nil.
	Efforts []llm.Effort
	// Retires is the announced day of its end, or zero.
	Retires time.Time

	rates []rate
}

// rate is a price from one day on, for calls with more input than above.
type rate struct {
	from  time.Time
	above int
	price llm.Price
	// thinking is the price of output while the model thinks, if it differs.
	thinking float64
}

// Price returns the price at a moment, or nil. It is the caller's own.
func (e Entry) Price(now time.Time, thinks bool) *llm.Price {
	var since time.Time
	for _, r := range e.rates {
		if !r.from.After(now) && r.from.After(since) {
			since = r.from
		}
	}
	rates := slices.DeleteFunc(slices.Clone(e.rates), func(r rate) bool { return !r.from.Equal(since) })
	slices.SortFunc(rates, func(a, b rate) int { return b.above - a.above })
	var longer *llm.Price
	var above int
	for _, r := range rates {
		price := r.price
		price.Long, price.LongAbove = longer, above
		if thinks {
			price.Output = cmp.Or(r.thinking, price.Output)
		}
		longer, above = &price, r.above
	}
	return longer
}

// over returns e, with what it lacks taken from base.
func (e Entry) over(base Entry) Entry {
	e.MaxOutput = cmp.Or(e.MaxOutput, base.MaxOutput)
	e.Retires = cmp.Or(e.Retires, base.Retires)
	if e.Efforts == nil {
		e.Efforts = base.Efforts
	}
	if e.rates == nil {
		e.rates = base.rates
	}
	return e
}

// Lookup returns what l, and after it the built-in list, say of a model at the
// first of the providers that has it. A dated snapshot of a name matches that
// name, and a local provider is free. l may be nil.
func (l List) Lookup(name string, providers ...string) Entry {
	var specs []string
	for _, provider := range providers {
		specs = append(specs, spellings(strings.ToLower(provider), strings.ToLower(name))...)
	}
	var e Entry
	for _, spec := range specs {
		e = e.over(l[spec])
	}
	for _, spec := range specs {
		e = e.over(findBuiltIn(spec))
	}
	return e
}

var snapshot = regexp.MustCompile(`[-@](20\d\d-\d\d-\d\d|20\d{6}|latest)$`)

// spellings returns the names that a model may be listed under, the best first.
func spellings(provider, name string) []string {
	providers := []string{provider, strings.TrimSuffix(provider, "-cn")}
	names := []string{name, snapshot.ReplaceAllString(name, "")}
	switch provider {
	case "azure":
		providers = append(providers, "openai")
	case "vertex":
		names = append(names, names[1][strings.IndexByte(names[1], '/')+1:])
	}
	var specs []string
	for _, provider := range slices.Compact(providers) {
		for _, name := range slices.Compact(slices.Clone(names)) {
			specs = append(specs, provider+":"+name)
		}
	}
	return specs
}

var free = regexp.MustCompile(`^(vllm|llamacpp):|^openrouter:.*:free$`)

func findBuiltIn(spec string) Entry {
	if free.MatchString(spec) || strings.HasPrefix(spec, "ollama:") && !strings.HasSuffix(spec, "cloud") {
		return Entry{rates: []rate{{}}}
	}
	start := strings.Index(builtIn, "\n"+spec+" ")
	if start < 0 {
		return Entry{}
	}
	list := List{}
	for line := range strings.Lines(builtIn[start+1:]) {
		if !strings.HasPrefix(line, spec+" ") {
			break
		}
		_ = list.add(strings.Fields(line)) // A test parses the whole list.
	}
	return list[spec]
}
