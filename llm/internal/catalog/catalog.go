// Package catalog lists the prices and output limits of well-known models.
package catalog

import (
	"regexp"
	"strings"

	"github.com/weft/weft/llm"
)

// Date is when the prices were current. Those of DeepSeek and of Claude 5 and
// up are from later lists.
const Date = "2026-08-21"

// Thinking follows the name of a model that has another price while it thinks.
const Thinking = " (thinking)"

// entry is a model's dollars per million tokens, and the most that it writes.
type entry struct {
	input, cached, output float64
	maxOutput             int
	// longAbove, if not 0, is the input above which input costs double and
	// output half as much again, or for Haiku both five times as much.
	longAbove int
	// paidWrites says that writing to the cache costs a quarter more than input.
	paidWrites bool
}

var models = map[string]entry{
	"openai:gpt-4o":            {2.5, 1.25, 10, 16384, 0, false},
	"openai:gpt-4o-2024-05-13": {5, 0, 15, 4096, 0, false},
	"openai:gpt-4o-mini":       {0.15, 0.075, 0.6, 16384, 0, false},
	"openai:gpt-4.1":           {2, 0.5, 8, 32768, 0, false},
	"openai:gpt-4.1-mini":      {0.4, 0.1, 1.6, 32768, 0, false},
	"openai:gpt-4.1-nano":      {0.1, 0.025, 0.4, 32768, 0, false},
	"openai:o3":                {2, 0.5, 8, 100000, 0, false},
	"openai:o3-mini":           {1.1, 0.55, 4.4, 100000, 0, false},
	"openai:o4-mini":           {1.1, 0.275, 4.4, 100000, 0, false},
	"openai:gpt-5":             {1.25, 0.125, 10, 128000, 0, false},
	"openai:gpt-5-mini":        {0.25, 0.025, 2, 128000, 0, false},
	"openai:gpt-5-nano":        {0.05, 0.005, 0.4, 128000, 0, false},
	"openai:gpt-5.1":           {1.25, 0.125, 10, 128000, 0, false},
	"openai:gpt-5.2":           {1.75, 0.175, 14, 128000, 0, false},
	"openai:gpt-5.4":           {2.5, 0.25, 15, 128000, 272000, false},
	"openai:gpt-5.4-mini":      {0.75, 0.075, 4.5, 128000, 0, false},
	"openai:gpt-5.4-nano":      {0.2, 0.02, 1.25, 128000, 0, false},
	"openai:gpt-5.5":           {5, 0.5, 30, 128000, 0, false},
	"openai:gpt-5.6-luna":      {0.2, 0.02, 1.2, 128000, 272000, true},
	"openai:gpt-5.6-terra":     {2, 0.2, 12, 128000, 272000, true},
	"openai:gpt-5.6-sol":       {5, 0.5, 30, 128000, 272000, true},

	"anthropic:claude-haiku-4-5":  {1, 0.1, 5, 64000, 0, true},
	"anthropic:claude-haiku-5-5":  {0.1, 0.01, 0.5, 128000, 100000, true},
	"anthropic:claude-sonnet-4-5": {3, 0.3, 15, 64000, 200000, true},
	"anthropic:claude-sonnet-4-6": {3, 0.3, 15, 128000, 0, true},
	"anthropic:claude-sonnet-5":   {2, 0.2, 10, 128000, 0, true},
	"anthropic:claude-sonnet-5-5": {2, 0.2, 10, 128000, 0, true},
	"anthropic:claude-opus-4-5":   {5, 0.5, 25, 64000, 0, true},
	"anthropic:claude-opus-4-6":   {5, 0.5, 25, 128000, 0, true},
	"anthropic:claude-opus-4-7":   {5, 0.5, 25, 128000, 0, true},
	"anthropic:claude-opus-4-8":   {5, 0.5, 25, 128000, 0, true},
	"anthropic:claude-opus-5":     {5, 0.5, 25, 128000, 0, true},
	"anthropic:claude-opus-5-5":   {4, 0.2, 20, 128000, 0, true},
	"anthropic:claude-fable-5":    {10, 1, 50, 128000, 0, true},
	"anthropic:claude-fable-5-1":  {10, 0.25, 50, 128000, 0, true},

	"gemini:gemini-2.5-flash":       {0.3, 0.03, 2.5, 65536, 0, false},
	"gemini:gemini-2.5-flash-lite":  {0.1, 0.01, 0.4, 65536, 0, false},
	"gemini:gemini-2.5-pro":         {1.25, 0.125, 10, 65536, 200000, false},
	"gemini:gemini-3-flash-preview": {0.5, 0.05, 3, 65536, 0, false},
	"gemini:gemini-3.1-flash-lite":  {0.25, 0.025, 1.5, 65536, 0, false},
	"gemini:gemini-3.1-pro-preview": {2, 0.2, 12, 65536, 200000, false},
	"gemini:gemini-3.5-flash":       {1.5, 0.15, 9, 65536, 0, false},
	"gemini:gemini-3.5-flash-lite":  {0.3, 0.03, 2.5, 65536, 0, false},
	"gemini:gemini-3.6-flash":       {0.75, 0.075, 3.75, 65536, 0, false},
	"gemini:gemini-3.7-flash":       {0.75, 0.075, 3.75, 65536, 0, false},

	// DeepSeek's peak rates, so that a budget holds at any hour. Off-peak is half.
	"deepseek:deepseek-flash":    {0.3, 0.006, 1.2, 384000, 0, false},
	"deepseek:deepseek-v4-flash": {0.3, 0.006, 1.2, 384000, 0, false},
	"deepseek:deepseek-v4-pro":   {1.32, 0.044, 3.96, 384000, 0, false},

	"qwen:qwen-plus":            {0.4, 0, 1.2, 32768, 0, false},
	"qwen:qwen-plus" + Thinking: {0.4, 0, 4, 32768, 0, false},

	"kimi:kimi-k2.5":      {0.6, 0.1, 3, 0, 0, false},
	"kimi:kimi-k2.6":      {0.95, 0.16, 4, 0, 0, false},
	"kimi:kimi-k2.7-code": {0.95, 0.19, 4, 0, 0, false},
	"kimi:kimi-k3":        {3, 0.3, 15, 0, 0, false},

	"groq:llama-3.1-8b-instant":    {0.05, 0, 0.08, 0, 0, false},
	"groq:llama-3.3-70b-versatile": {0.59, 0, 0.79, 32768, 0, false},
	"groq:openai/gpt-oss-120b":     {0.15, 0.075, 0.6, 65536, 0, false},
	"groq:openai/gpt-oss-20b":      {0.075, 0.0375, 0.3, 65536, 0, false},

	"mistral:mistral-small-2603": {0.15, 0.015, 0.6, 0, 0, false},
	"mistral:mistral-large-2512": {0.5, 0.05, 1.5, 0, 0, false},
	"mistral:codestral-2508":     {0.3, 0.03, 0.9, 0, 0, false},
}

// doubledIn2027 are the models whose price is announced to double on 2027-01-01.
var doubledIn2027 = regexp.MustCompile(`^gemini-3\.[67]-flash$`)

var snapshot = regexp.MustCompile(`-(20\d\d-\d\d-\d\d|20\d{6}|latest)$`)

// Lookup returns a model's price in the given year, or nil, and the most that
// it can write, or 0. A dated snapshot of a name matches that name, and a local
// provider is free. The price is the caller's own.
func Lookup(provider, name string, year int) (price *llm.Price, maxOutput int) {
	switch {
	case provider == "ollama" && !strings.HasSuffix(name, "cloud"), provider == "vllm", provider == "llamacpp",
		provider == "openrouter" && strings.HasSuffix(name, ":free"):
		return &llm.Price{}, 0
	}
	e, ok := models[provider+":"+name]
	if !ok {
		name = snapshot.ReplaceAllString(name, "")
		if e, ok = models[provider+":"+name]; !ok {
			return nil, 0
		}
	}
	price = e.price(1, 1)
	if year >= 2027 && doubledIn2027.MatchString(name) {
		price = e.price(2, 2)
	}
	if e.longAbove > 0 {
		price.LongAbove, price.Long = e.longAbove, e.price(2, 1.5)
		if strings.HasPrefix(name, "claude-haiku") {
			price.Long = e.price(5, 5)
		}
	}
	return price, e.maxOutput
}

func (e entry) price(inputFactor, outputFactor float64) *llm.Price {
	p := &llm.Price{Input: e.input * inputFactor, Cached: e.cached * inputFactor, Output: e.output * outputFactor}
	if e.paidWrites {
		p.CacheWrite = 1.25 * p.Input
	}
	return p
}
