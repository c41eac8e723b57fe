package driver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
)

// check checks the settings that mean the same to all drivers.
func (c *Config) check() error {
	if t := c.Temperature; t != nil {
		if inRange := *t >= 0 && *t <= 2; !inRange {
			return fmt.Errorf("the temperature is %v; it must be from 0 to 2", *t)
		}
	}
	switch {
	case strings.TrimSpace(c.Model) == "":
		return errors.New("no model is named; give the name that the server knows it by")
	case c.MaxTokens < 0:
		return fmt.Errorf("the output limit is %d tokens; it must be positive, or 0 for the default", c.MaxTokens)
	case c.Reasoning != "" && !slices.Contains(catalog.Efforts, c.Reasoning):
		return fmt.Errorf("unknown reasoning effort %q; use one of %v", c.Reasoning, catalog.Efforts)
	case c.StallTimeout < 0:
		return errors.New("the stall timeout is negative; leave it 0 for the default")
	}
	return nil
}

// WireName returns the name that requests give for the model.
func (c *Config) WireName() string { return cmp.Or(c.Deployment, c.Model) }

// Listed returns what the price lists say of the model at its provider, or else
// at one of the others.
func (c *Config) Listed(others ...string) (catalog.Entry, error) {
	own, err := catalog.Parse(c.PriceList)
	if err != nil {
		return catalog.Entry{}, fmt.Errorf("the price list, %w", err)
	}
	return own.Lookup(c.Model, slices.Compact(append([]string{c.Provider}, others...))...), nil
}

// Nearest returns the effort to send to a model that takes these levels, or ""
// if it takes none. Of two that are as near it is the higher, and a wish for
// some thinking never turns thinking off.
func Nearest(wanted llm.Effort, levels []llm.Effort) llm.Effort {
	at := slices.Index(catalog.Efforts, wanted)
	if at < 0 {
		return ""
	}
	for distance := range catalog.Efforts {
		for _, i := range []int{at + distance, at - distance} {
			allowed := i < len(catalog.Efforts) && (i > 0 || i == at)
			if allowed && slices.Contains(levels, catalog.Efforts[i]) {
				return catalog.Efforts[i]
			}
		}
	}
	return ""
}
