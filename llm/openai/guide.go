package openai

import (
	"context"
	"sync/atomic"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
	"github.com/weft/weft/llm/internal/guided"
)

// guide decides when a local server is made to enforce the model's tool calls. It
// is nil for any other server.
type guide struct {
	// models lists what llama.cpp has loaded, with its size. It is nil for vLLM.
	models *driver.Endpoint
	small  atomic.Pointer[bool]
}

func newGuide(c driver.Config, d dialect) *guide {
	switch d.name {
	case "vllm":
		return new(guide)
	case "llamacpp":
		c.Path, c.ExtraBody = "/models", nil
		models, _ := driver.New(c) // The same settings have been checked for the model.
		return &guide{models: models}
	}
	return nil
}

func (g *guide) applies(ctx context.Context, model string, req *llm.Request) bool {
	return g != nil && guided.Applies(req) && (engine.NeedsGuide(ctx) || g.isSmall(ctx, model))
}

func (g *guide) isSmall(ctx context.Context, model string) bool {
	if known := g.small.Load(); known != nil {
		return *known
	}
	var list struct {
		Data []struct {
			ID   string
			Meta struct {
				Parameters float64 `json:"n_params"`
			}
		}
	}
	if g.models == nil || g.models.Fetch(ctx, nil, &list) != nil {
		return false
	}
	small := false
	for _, loaded := range list.Data {
		if loaded.ID == model || len(list.Data) == 1 {
			small = loaded.Meta.Parameters > 0 && loaded.Meta.Parameters < guided.Small
		}
	}
	g.small.Store(&small)
	return small
}
