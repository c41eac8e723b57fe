package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/llm"
)

// Efforts are all the levels of reasoning, from least to most.
var Efforts = []llm.Effort{
	llm.EffortNone, llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax,
}

// List holds entries by their "provider:name" in lower case.
type List map[string]Entry

// Parse reads a list. Each line is "provider:name key=value ...", and # begins a
// comment. Further lines for a model give its price from a day on, or above a
// length of input.
func Parse(text string) (List, error) {
	list := List{}
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		number++
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if err := list.add(fields); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return list, nil
}

func (l List) add(fields []string) error {
	spec := strings.ToLower(fields[0])
	provider, name, _ := strings.Cut(spec, ":")
	// The line is not quoted: the wrong file may have been named, and hold secrets.
	if provider == "" || name == "" || len(fields) == 1 {
		return errors.New("write a model and its figures, like openai:my-model input=0.5 output=2")
	}
	e := l[spec]
	var r rate
	priceKeys := map[string]any{
		"input": &r.price.Input, "output": &r.price.Output, "cached": &r.price.Cached,
		"cache_write": &r.price.CacheWrite, "thinking": &r.thinking, "from": &r.from, "above": &r.above,
	}
	keys := map[string]any{"max_output": &e.MaxOutput, "efforts": &e.Efforts, "retires": &e.Retires}
	maps.Copy(keys, priceKeys)
	var given []string
	for _, field := range fields[1:] {
		key, value, _ := strings.Cut(field, "=")
		if keys[key] == nil {
			known := strings.Join(slices.Sorted(maps.Keys(keys)), ", ")
			return fmt.Errorf("unknown key %.20q; write key=value, with one of %s", key, known)
		}
		if err := parseValue(value, keys[key]); err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
		if priceKeys[key] != nil {
			given = append(given, key)
		}
	}
	listed := func(above int) bool {
		return slices.ContainsFunc(e.rates, func(known rate) bool {
			return known.from.Equal(r.from) && known.above == above
		})
	}
	switch {
	case len(given) == 0:
	case !slices.Contains(given, "input") || !slices.Contains(given, "output"):
		return errors.New("a price needs both input and output")
	case listed(r.above):
		return errors.New("this model has that price already; remove one, or set them apart with from or above")
	case r.above > 0 && !listed(0):
		return errors.New("a price with above follows the one for shorter input; add that, with the same from")
	default:
		e.rates = append(e.rates, r)
	}
	l[spec] = e
	return nil
}

// maxDollars keeps a cost finite.
const maxDollars = 1e9

func parseValue(text string, into any) error {
	switch into := into.(type) {
	case *float64:
		dollars, err := strconv.ParseFloat(text, 64)
		if inRange := dollars >= 0 && dollars <= maxDollars; err != nil || !inRange {
			return errors.New("is not a price; write US dollars per million tokens, like 0.25")
		}
		*into = dollars
	case *int:
		tokens, err := strconv.ParseInt(text, 10, 32)
		if err != nil || tokens <= 0 {
			return errors.New("is not a number of tokens; write it like 128000")
		}
		*into = int(tokens)
	case *time.Time:
		day, err := time.Parse(time.DateOnly, text)
		if err != nil {
			return errors.New("is not a day; write it like 2027-01-31")
		}
		*into = day
	case *[]llm.Effort:
		*into = nil
		for level := range strings.SplitSeq(text, ",") {
			if !slices.Contains(Efforts, llm.Effort(level)) {
				return fmt.Errorf("has an unknown level; join some of %v with commas", Efforts)
			}
			*into = append(*into, llm.Effort(level))
		}
	}
	return nil
}
