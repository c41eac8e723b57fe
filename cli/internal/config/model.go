package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/cli/internal/config/internal/strictyaml"
	"github.com/weft/weft/cli/internal/demo"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
	"github.com/weft/weft/store"
)

const (
	demoModel = "demo"
	modelHint = "set a provider's key, such as DEEPSEEK_API_KEY or OPENAI_API_KEY, " +
		"or name a model with --model provider:name"
)

func isDemo(spec string) bool { return spec == demoModel || spec == "demo:demo" }

// chatModels names the entries of models, apart from the embedding model.
func (f *File) chatModels() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.doc.Models)), func(name string) bool { return name == f.doc.Embedding })
}

// pickModel returns the name of the default model.
func (rt *Runtime) pickModel() (string, error) {
	f := rt.file
	if named := cmp.Or(rt.opts.Model, f.Getenv("WEFT_MODEL"), f.doc.Model); named != "" {
		return named, nil
	}
	name, reason := provider.DetectFromEnv(f.Getenv, rt.opts.OllamaInstalled)
	switch declared := f.chatModels(); {
	case len(declared) == 1:
		name, reason = declared[0], "it is the only one in "+f.Path
	case len(declared) > 1:
		return "", f.at("models", fmt.Errorf("%w as the default; add a top-level line such as `model: %s`", ErrNoModel, declared[0]))
	case name == "" && rt.opts.NoDemo:
		return "", fmt.Errorf("config: %w; %s", ErrNoModel, modelHint)
	}
	notice := fmt.Sprintf("Using the model %s, as %s. Choose another with --model.", name, reason)
	if name == "" {
		name, notice = demoModel, "No model is set up, so the rule-based demo answers. For a real one, "+modelHint+"."
	}
	if rt.opts.Notice != nil {
		rt.opts.Notice(notice)
	}
	return name, nil
}

// DefaultModel names the default model as it is without [Options.Model]. The demo counts only if it is named.
func (f *File) DefaultModel(ollamaInstalled bool) (string, error) {
	return (&Runtime{file: f, opts: Options{NoDemo: true, OllamaInstalled: ollamaInstalled}}).pickModel()
}

// Model returns a model with its retries and fallbacks, by its name in the file
// or as provider:name. An empty name means the default model. It connects to nothing.
func (rt *Runtime) Model(name string) (llm.Model, error) {
	model, _, err := rt.model(name)
	return model, err
}

// model also describes each model that a call may reach.
func (rt *Runtime) model(name string) (_ llm.Model, infos []llm.Info, err error) {
	if rt.isOutline() {
		return absentModel{}, nil, nil
	}
	if name == "" {
		name, err = rt.defaultModel()
		if err != nil {
			return nil, nil, err
		}
	}
	var chain []llm.Model
	for _, name := range rt.file.fallbacks(name, nil) {
		// One value for each name, so that all who use it share its rate limit.
		model, err := rt.models.get(context.Background(), name, func() (llm.Model, error) { return rt.file.newModel(name) })
		if err != nil {
			return nil, nil, rt.file.at("models."+name, err)
		}
		chain, infos = append(chain, model), append(infos, model.Info())
	}
	if len(chain) == 1 {
		return chain[0], infos, nil
	}
	return llm.Fallback(chain[0], chain[1:]...), infos, nil
}

// fallbacks appends name and what it falls back on to order, each once, so two
// models can stand in for each other.
func (f *File) fallbacks(name string, order []string) []string {
	if slices.Contains(order, name) {
		return order
	}
	order = append(order, name)
	for _, next := range f.doc.Models[name].Fallback {
		order = f.fallbacks(next, order)
	}
	return order
}

func (f *File) modelSpec(name string) modelSpec {
	if spec, ok := f.doc.Models[name]; ok {
		return spec
	}
	return modelSpec{Model: name}
}

func (f *File) newModel(name string) (llm.Model, error) {
	spec := f.modelSpec(name)
	if isDemo(spec.Model) {
		return demo.New(), nil
	}
	if !strings.Contains(spec.Model, ":") {
		return nil, fmt.Errorf("config: unknown model %s; %s", strictyaml.Quote(spec.Model), f.modelFix(spec.Model))
	}
	model, err := provider.FromEnv(spec.Model, f.modelGetenv, spec.options())
	if err != nil {
		return nil, err
	}
	policy := llm.Policy{Backoff: spec.Backoff, MaxWait: spec.MaxWait, PerMinute: spec.RequestsPerMinute}
	if spec.Retries != nil {
		policy.Attempts = *spec.Retries + 1
	}
	return llm.WithPolicy(model, policy), nil
}

const pricesVar = "WEFT_PRICES"

// modelGetenv is Getenv, with the file's price list where WEFT_PRICES names none.
func (f *File) modelGetenv(name string) string {
	if name == pricesVar {
		return cmp.Or(f.Getenv(name), f.doc.Prices)
	}
	return f.Getenv(name)
}

// modelFix says what to write in place of a model's name that has no provider.
func (f *File) modelFix(name string) string {
	if near := strictyaml.Nearest(name, append(f.chatModels(), demoModel)); near != "" && near != name {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if strings.Contains(name, "：") {
		return "replace the full-width colon (：) with an ASCII one (:)"
	}
	fix := "write provider:name, such as openai:gpt-6-luna or deepseek:deepseek-flash"
	if names := f.chatModels(); len(names) > 0 {
		fix += ", or one of " + strings.Join(names, ", ")
	}
	return fix
}

func (s modelSpec) options() *llm.ModelOptions {
	opts := &llm.ModelOptions{
		APIKey: s.APIKey, BaseURL: s.BaseURL, API: llm.API(s.API), Deployment: s.Deployment,
		Temperature: s.Temperature, MaxTokens: s.MaxTokens, Reasoning: llm.Effort(s.Reasoning), NoCache: s.NoCache,
		Headers: s.Headers, ExtraBody: s.ExtraBody, StallTimeout: s.StallTimeout,
	}
	if p := s.Price; p != nil {
		opts.Price = &llm.Price{Input: p.Input, Output: p.Output, Cached: p.Cached, CacheWrite: p.CacheWrite}
	}
	return opts
}

// WrapStore returns s with search by meaning if the file names an embedding
// model, and else s itself. It does no I/O.
func (rt *Runtime) WrapStore(s store.Store) (store.Store, error) {
	if rt.file.doc.Embedding == "" {
		return s, nil
	}
	embedder, err := rt.file.embedder()
	if err != nil {
		return nil, err
	}
	return store.WithEmbedder(s, embedder), nil
}

func (f *File) embedder() (store.Embedder, error) {
	spec := f.modelSpec(f.doc.Embedding)
	embedder, err := provider.EmbedderFromEnv(spec.Model, f.Getenv, spec.options())
	if err != nil {
		return nil, f.at("embedding", err)
	}
	return embedder, nil
}

// absentModel takes the place of every model in an outline.
type absentModel struct{}

func (absentModel) Info() llm.Info { return llm.Info{Provider: "outline", Name: "none"} }

func (absentModel) Generate(context.Context, *llm.Request, func(llm.Delta)) (*llm.Response, error) {
	return nil, errors.New("config: an outline has no model; run the agent that Runtime.Agent returns")
}
