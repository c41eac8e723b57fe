package llm

// Price is what a model costs, in US dollars per million tokens.
type Price struct {
	// Input is for tokens sent outside the cache, and Output for those written, with reasoning.
	Input, Output float64
	// Cached and CacheWrite are the prices of input read from and written to
	// the prompt cache. Zero means the price of Input.
	Cached, CacheWrite float64
	// Long, if not nil, is the price of calls with more than LongAbove input
	// tokens.
	Long      *Price
	LongAbove int
}

// Cost returns the dollars that u costs.
func (p *Price) Cost(u Usage) float64 {
	p = p.tier(u.InputTokens)
	orInput := func(price float64) float64 {
		if price == 0 {
			return p.Input
		}
		return price
	}
	fresh := max(0, u.InputTokens-u.CachedTokens-u.CacheWriteTokens)
	return (float64(fresh)*p.Input +
		float64(u.CachedTokens)*orInput(p.Cached) +
		float64(u.CacheWriteTokens)*orInput(p.CacheWrite) +
		float64(u.OutputTokens)*p.Output) / 1e6
}

// tier returns the price that applies to a call with this much input.
func (p *Price) tier(inputTokens int) *Price {
	if p.Long != nil && inputTokens > p.LongAbove {
		return p.Long.tier(inputTokens)
	}
	return p
}
