package store

// Usage counts what model calls consumed.
type Usage struct {
	// Calls is the number of model calls.
	Calls int64 `json:"calls,omitempty"`
	// InputTokens includes the tokens that were read from a provider's cache.
	InputTokens int64 `json:"input_tokens,omitempty"`
	// OutputTokens includes reasoning tokens.
	OutputTokens int64 `json:"output_tokens,omitempty"`
	// Cost is in US dollars, and covers the calls whose price is known.
	Cost float64 `json:"cost_usd,omitempty"`
	// Unpriced is the number of calls whose price is unknown. If it is not 0,
	// Cost is only a lower bound.
	Unpriced int64 `json:"unpriced,omitempty"`
}

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Calls:        u.Calls + v.Calls,
		InputTokens:  u.InputTokens + v.InputTokens,
		OutputTokens: u.OutputTokens + v.OutputTokens,
		Cost:         u.Cost + v.Cost,
		Unpriced:     u.Unpriced + v.Unpriced,
	}
}

// Charge is a line of an owner's ledger: what one agent spent on one model in
// one day.
type Charge struct {
	// Day is a UTC date, such as "2026-12-25".
	Day string
	// Agent is the name of the graph that was run, and may be empty.
	Agent string
	// Model is a "provider:name", or the name that a node gave its own charge.
	Model string
	// Usage is an amount to add in a write, and the day's total in a read.
	Usage Usage
}

// UsageQuery selects days of the ledger.
type UsageQuery struct {
	// From and To are the first and last day wanted. An empty one is no bound.
	From, To string
}
