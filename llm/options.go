package llm

import (
	"net/http"
	"time"
)

// ModelOptions are the settings of a model, for package provider and for each
// driver. All are optional, and a nil *ModelOptions is the defaults.
type ModelOptions struct {
	// Provider is the first half of "provider:name", by default the driver's
	// own name. The names of package provider's presets, and their addresses,
	// select that provider's quirks. provider.FromEnv takes it from its spec.
	Provider string
	// APIKey is not sent if it is empty.
	APIKey string
	// KeyVar is the variable that holds the key, which errors then name. Only
	// provider.FromEnv reads it, in place of the preset's.
	KeyVar string
	// BaseURL is the provider's own address by default.
	BaseURL string
	// API is for the driver openai. By default it is APIResponses at OpenAI,
	// Azure and xAI, and for a model that has tools only there; else APIChat.
	API API
	// Deployment is sent in place of the model's name, which still selects the
	// price and the quirks. It is for a deployment at Azure, an endpoint's id at
	// Volcengine, or a gateway's alias.
	Deployment string

	// Temperature is from 0 to 2; nil leaves it to the provider. It is not
	// sent to a model that is known to refuse it, nor above the model's most.
	Temperature *float64
	// MaxTokens limits a reply, reasoning included. Zero leaves it to the
	// provider; Claude then gets the most that it can write.
	MaxTokens int
	// Reasoning is how hard the model thinks, and becomes the nearest level
	// that the model takes. Empty leaves it to the provider.
	Reasoning Effort
	// NoCache turns Anthropic's prompt caching off. Writing to the cache costs
	// a quarter more than plain input, which only a prompt that is sent again
	// earns back.
	NoCache bool
	// Price overrides the price lists.
	Price *Price
	// PriceList is the text of a list of prices and limits, which comes before
	// the built-in one. Its lines are like "openai:my-model input=0.5 output=2".
	// provider.FromEnv takes it from the file that WEFT_PRICES names.
	PriceList string

	// Headers are added to each request, and replace the driver's own, except
	// that anthropic-beta is added to.
	Headers map[string]string
	// ExtraBody is merged into each request, object by object. A nil value
	// removes a field.
	ExtraBody map[string]any
	// HTTPClient by default honours HTTPS_PROXY.
	HTTPClient *http.Client
	// StallTimeout is the longest silence before or within a reply. The
	// default is five minutes.
	StallTimeout time.Duration
}

// API is one of OpenAI's protocols.
type API string

// The protocols.
const (
	// APIChat is the Chat Completions API, which most servers speak.
	APIChat API = "chat"
	// APIResponses is the API that OpenAI's current models need for tools.
	APIResponses API = "responses"
)

// Effort is how hard a model thinks before it replies.
type Effort string

// The efforts, from least to most. A model gets the nearest that it has.
const (
	EffortNone    Effort = "none"
	EffortMinimal Effort = "minimal"
	EffortLow     Effort = "low"
	EffortMedium  Effort = "medium"
	EffortHigh    Effort = "high"
	EffortXHigh   Effort = "xhigh"
	EffortMax     Effort = "max"
)
