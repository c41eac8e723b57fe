// Package provider turns a name such as "deepseek:deepseek-flash" into a
// model, with that provider's address, variables and quirks.
//
// # Variables and addresses
//
// [ListFromEnv] names each preset's variables, with second names such as
// OPENAI_API_BASE and GOOGLE_API_KEY. The preset openai speaks the Responses API at
// OpenAI's own address and Chat Completions at any other, where it needs no key. At
// another preset's host it takes that provider's quirks. A model that cannot stop
// reasoning gets Responses at any address.
//
// Azure is spoken to by its v1 API. On Bedrock, Claude gets the Messages API, GPT
// gets Responses, and other models Chat Completions. Claude, GPT and Grok go to
// bedrock-mantle when named without a geography, and all else to bedrock-runtime.
// An AWS access key alone never makes [DetectFromEnv] pick Bedrock.
//
// Ollama's context starts at the Modelfile's num_ctx, or 8,192, and doubles as
// requests need. It takes images only as data: URLs, and a model whose template
// lacks tools is guided. On llama.cpp, the template of a model of 7B or more must
// know tools.
//
// One event of a reply may have 16 MiB, and one reply 128 MiB. Keep-alives alone
// hold a stream open for four stall timeouts. A redirect to another server is
// reported, not followed. A dated snapshot has its model's price, and Ollama's
// cloud models an unknown one.
//
// # What is adapted
//
// Only the request changes, never the stored thread:
//   - The temperature is left out for OpenAI's reasoning models, Claude from 4.7 or
//     while it thinks, Kimi from K2.5 and MiniMax from M3. Claude, Zhipu,
//     Volcengine and older MiniMax models get at most 1.
//   - The Responses API gets an output limit of at least 16. Volcengine, whose own
//     default is 4,096, gets 65,536, or 32,768 for a model that is not listed.
//   - Of two levels of reasoning that are as near, the model gets the higher, and
//     never "none" unless that was asked for.
//   - Reasoning and signatures go back to the provider that made them. Claude is
//     told to drop thinking that a summary or new instructions have made stale.
//   - Another provider's tool calls get ids that will be accepted, for Gemini its
//     placeholder signature, and for DeepSeek and Kimi a blank reasoning_content.
//     Claude up to 4.5 does not think until that tool loop ends.
//   - Empty messages are left out, and an empty tool result is "(no output)".
//   - Except for OpenAI's models, a later system message becomes a user's in
//     <system> tags, and "Begin." or "Continue." is added if the assistant speaks
//     first or last. Mistral gets "Noted." between a tool's message and a user's.
//   - A forced tool choice is asked for in words of Qwen, Kimi, Zhipu, Volcengine,
//     MiniMax, Ollama, DeepSeek while it thinks, and Claude from 5.1 (not Haiku).
//     For a named tool, llama.cpp gets only that one. It and Ollama get no tools at
//     all when they are forbidden.
//   - Structured output uses a schema, but JSON mode for DeepSeek, Qwen, Kimi,
//     Zhipu and Groq (except gpt-oss), and the prompt for MiniMax and for Claude
//     before 4.5.
//   - Anthropic's cache marks the instructions, the tools, and the last two
//     messages on the user's side.
//
// # Tool schemas
//
// A schema's form goes by the model's name, so it holds behind a gateway. An
// unknown name gets the cautious form:
//   - anyOf, oneOf or allOf at the root becomes one object with the properties of
//     all branches.
//   - A $ref becomes the schema that it names, or only its type where that recurs.
//   - A value of any type becomes a choice of types, or {} for GPT and Claude.
//   - A tuple becomes a list, with the order in its description.
//   - null beside an optional value's type is left out, except for GPT and Claude,
//     or if the description mentions null.
//   - A rule or a property name that the provider refuses becomes words in the
//     description.
//   - Past 10 levels, 3,000 subschemas or 100 kB, descriptions are shortened, and
//     the deepest levels keep only their type.
package provider

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/anthropic"
	"github.com/weft/weft/llm/ollama"
	"github.com/weft/weft/llm/openai"
)

// FromEnv returns the model that spec names as "provider:name". The name may
// hold colons. getenv is usually [os.Getenv]. opts, which may be nil, override
// the preset and the environment. FromEnv connects to nothing. It reads the
// price list that WEFT_PRICES names, and for Vertex the file of credentials.
func FromEnv(spec string, getenv func(string) string, opts *llm.ModelOptions) (llm.Model, error) {
	p, name, err := parse(spec)
	if err != nil {
		return nil, err
	}
	opts, err = p.configure(name, getenv, opts)
	if err != nil {
		return nil, err
	}
	if opts.PriceList == "" {
		opts.PriceList, err = readPrices(getenv)
		if err != nil {
			return nil, err
		}
	}
	return p.open(name, opts)
}

// open builds a model from settings that configure has completed.
func (p *preset) open(name string, opts *llm.ModelOptions) (model llm.Model, err error) {
	switch {
	case p.name == "anthropic" || (p.name == "bedrock" || p.name == "vertex") && isClaude(name):
		model, err = anthropic.New(name, opts)
	case p.name == "ollama" && opts.API == "":
		model, err = ollama.New(name, opts)
	default:
		model, err = openai.New(name, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("provider: %s:%s: %w", p.name, name, err)
	}
	return model, nil
}

// EmbedderFromEnv is [FromEnv] for an embedding model, such as
// "openai:text-embedding-3-small" or "ollama:nomic-embed-text".
func EmbedderFromEnv(spec string, getenv func(string) string, opts *llm.ModelOptions) (*openai.Embedder, error) {
	p, name, err := parse(spec)
	if err != nil {
		return nil, err
	}
	if p.noEmbeddings {
		return nil, fmt.Errorf("provider: %s has no embedding models that Weft can call; "+
			"use one such as openai:text-embedding-3-small, qwen:text-embedding-v4 or ollama:nomic-embed-text", p.name)
	}
	opts, err = p.configure(name, getenv, opts)
	if err != nil {
		return nil, err
	}
	embedder, err := openai.NewEmbedder(name, opts)
	if err != nil {
		return nil, fmt.Errorf("provider: %s:%s: %w", p.name, name, err)
	}
	return embedder, nil
}

func parse(spec string) (*preset, string, error) {
	provider, name, _ := strings.Cut(spec, ":")
	provider, name = strings.ToLower(strings.TrimSpace(provider)), strings.TrimSpace(name)
	var names []string
	for i := range presets {
		p := &presets[i]
		switch {
		case p.name != provider:
			names = append(names, p.name)
		case name == "":
			return nil, "", fmt.Errorf("provider: %q names no model; write it like %s:%s", spec, p.name, cmp.Or(p.model, "NAME"))
		default:
			return p, name, nil
		}
	}
	return nil, "", fmt.Errorf("provider: unknown provider in %.80q; write provider:name, such as openai:%s, with one of %s "+
		"(for any other OpenAI-compatible server, use openai and set OPENAI_BASE_URL)",
		spec, gatewayModel, strings.Join(names, ", "))
}

// configure returns a copy of opts with the provider, its address and its key.
func (p *preset) configure(model string, getenv func(string) string, opts *llm.ModelOptions) (*llm.ModelOptions, error) {
	o := *cmp.Or(opts, new(llm.ModelOptions))
	address, err := p.address(getenv, o.BaseURL, model)
	if err != nil {
		return nil, fmt.Errorf("provider: %w", err)
	}
	o.Provider, o.BaseURL = p.name, address
	if o.APIKey != "" {
		o.KeyVar = ""
		return &o, nil
	}
	keyVars, named := p.keyVars, o.KeyVar != ""
	if named {
		keyVars = []string{o.KeyVar}
	}
	o.APIKey, o.KeyVar = firstSet(getenv, keyVars)
	if o.APIKey != "" {
		return &o, nil
	}
	required := named || p.needsKey(address) && len(o.Headers) == 0
	if signer, ok := p.cloud.(signer); ok && !named {
		if signer.credentials(getenv) != "" {
			return &o, signer.sign(getenv, &o)
		}
		// A client of the caller's may sign requests itself.
		o.KeyVar, required = signer.keyNames(), required && o.HTTPClient == nil
	}
	if required {
		return nil, fmt.Errorf("provider: %w", missingKey{p.name + ":" + model, o.KeyVar})
	}
	return &o, nil
}

// missingKey is an [llm.ErrAuth] that no provider had to be asked for.
type missingKey struct{ spec, variable string }

func (e missingKey) Error() string { return e.spec + " needs an API key; set " + e.variable }
func (e missingKey) Unwrap() error { return llm.ErrAuth }
