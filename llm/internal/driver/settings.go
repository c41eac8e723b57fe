package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
)

var efforts = []llm.Effort{llm.EffortNone, llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax}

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
	case c.Reasoning != "" && !slices.Contains(efforts, c.Reasoning):
		return fmt.Errorf("unknown reasoning effort %q; use one of %v", c.Reasoning, efforts)
	case c.StallTimeout < 0:
		return errors.New("the stall timeout is negative; leave it 0 for the default")
	}
	return nil
}
