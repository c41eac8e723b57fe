package catalog_test

import (
	"math"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
)

func TestPrices(t *testing.T) {
	const unknown = -1
	short := llm.Usage{InputTokens: 100_000, OutputTokens: 100_000}
	for _, c := range []struct {
		provider, name string
		year           int
		usage          llm.Usage
		want           float64
	}{
		{"openai", "gpt-4o-mini", 2026, short, 0.075},
		{"openai", "gpt-4o-mini-2024-07-18", 2026, short, 0.075},
		{"openai", "gpt-4o-2024-05-13", 2026, short, 2},
		{"openai", "gpt-5.6-terra", 2026, llm.Usage{InputTokens: 1e6, OutputTokens: 1e6}, 22},
		{"anthropic", "claude-haiku-4-5-20251001", 2026, llm.Usage{InputTokens: 3e6, CachedTokens: 1e6, CacheWriteTokens: 1e6}, 2.35},
		{"gemini", "gemini-3.7-flash", 2026, short, 0.45},
		{"gemini", "gemini-3.7-flash", 2027, short, 0.9},
		{"ollama", "qwen3:8b", 2026, short, 0},
		{"ollama", "gpt-oss:120b-cloud", 2026, short, unknown},
		{"openai", "gpt-5-pro", 2026, short, unknown},
		{"anthropic", "claude-haiku-5-5", 2026, llm.Usage{InputTokens: 1e6, OutputTokens: 1e6}, 3},
		{"anthropic", "claude-opus-5-9", 2026, short, unknown},
	} {
		got := float64(unknown)
		if price, _ := catalog.Lookup(c.provider, c.name, c.year); price != nil {
			got = price.Cost(c.usage)
		}
		if math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s:%s in %d costs %v, want %v", c.provider, c.name, c.year, got, c.want)
		}
	}
}
