package openai

// charge is the part of a reply's usage that says what the call cost. Its
// members are of any type, since one of another shape must not lose a reply.
type charge struct {
	// Ticks is xAI's.
	Ticks any `json:"cost_in_usd_ticks"`
	// Cost is OpenRouter's, and that of gateways which follow it. With the
	// user's own key it is only OpenRouter's fee, and Details has the rest.
	Cost    any `json:"cost"`
	OwnKey  any `json:"is_byok"`
	Details any `json:"cost_details"`
}

const ticksPerDollar = 1e10

// dollars returns 0 if the provider does not say.
func (c charge) dollars() float64 {
	if ticks := amount(c.Ticks); ticks > 0 {
		return ticks / ticksPerDollar
	}
	if c.OwnKey != true {
		return amount(c.Cost)
	}
	details, _ := c.Details.(map[string]any)
	if upstream := amount(details["upstream_inference_cost"]); upstream > 0 {
		return amount(c.Cost) + upstream
	}
	return 0
}

// amount returns a number that can be money, or 0.
func amount(value any) float64 {
	const absurd = 1e18
	number, _ := value.(float64)
	if number < 0 || number > absurd {
		return 0
	}
	return number
}
