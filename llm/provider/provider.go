// Package provider turns a name such as "deepseek:deepseek-flash" into a
// model, with that provider's address, variables and quirks.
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
		opts.PriceList, _, err = readPrices(getenv)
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
