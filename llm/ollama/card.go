package ollama

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/llm/internal/guided"
)

// card is what the server says of a model. A zero field is unknown.
type card struct {
	capabilities []string
	parameters   float64
	// mostWindow is the context that the model was trained for.
	mostWindow int
	// ownWindow and ownPredict are the num_ctx and num_predict of its Modelfile.
	ownWindow, ownPredict int
}

// describe returns the model's card. If the server gives none, the request itself
// will show what is wrong.
func (m *Model) describe(ctx context.Context) *card {
	if known := m.card.Load(); known != nil {
		return known
	}
	var shown struct {
		Capabilities []string
		Parameters   string
		Info         map[string]any `json:"model_info"`
		Details      struct {
			Size string `json:"parameter_size"`
		}
	}
	if m.show.Fetch(ctx, map[string]string{"model": m.info.Name}, &shown) != nil {
		return new(card)
	}
	c := &card{capabilities: shown.Capabilities}
	c.parameters, _ = shown.Info["general.parameter_count"].(float64)
	if billions, err := strconv.ParseFloat(strings.TrimSuffix(shown.Details.Size, "B"), 64); err == nil && c.parameters == 0 {
		c.parameters = billions * 1e9
	}
	architecture, _ := shown.Info["general.architecture"].(string)
	window, _ := shown.Info[architecture+".context_length"].(float64)
	c.mostWindow = int(min(max(window, 0), 1<<30))
	for line := range strings.Lines(shown.Parameters) {
		name, value, _ := strings.Cut(line, " ")
		n, _ := strconv.Atoi(strings.TrimSpace(value))
		switch name {
		case "num_ctx":
			c.ownWindow = max(n, 0)
		case "num_predict":
			c.ownPredict = max(n, 0)
		}
	}
	m.card.Store(c)
	return c
}

// lacks reports whether the model is known to be without a capability.
func (c *card) lacks(capability string) bool {
	return len(c.capabilities) > 0 && !slices.Contains(c.capabilities, capability)
}

func (c *card) needsGuiding() bool {
	return c.lacks("tools") || c.parameters > 0 && c.parameters < guided.Small
}
