package provider

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/weft/weft/llm/internal/driver"
)

// DetectFromEnv picks a model when none is named: a cheap one of the first
// provider whose key is set, or for a local server its address, else of Ollama
// if the caller found it installed. reason is a clause such as
// "DEEPSEEK_API_KEY is set". Both are empty if there is nothing to pick.
func DetectFromEnv(getenv func(string) string, ollamaInstalled bool) (spec, reason string) {
	var installed string
	for i := range presets {
		p := &presets[i]
		vars := p.keyVars
		if p.local {
			vars = p.urlVars
		}
		if p.name == "ollama" {
			installed = p.name + ":" + p.model
		}
		value, name := firstSet(getenv, vars)
		if value == "" && p.name == "vertex" && getenv(googleProject) != "" {
			value, name = firstSet(getenv, []string{googleCredentials})
		}
		if value == "" || p.model == "" {
			continue
		}
		provider, model, reason := p.name, p.model, name+" is set"
		address, _ := firstSet(getenv, p.urlVars)
		switch {
		case provider == "openai" && address != "":
			model = modelAt(address)
		case provider == "azure":
			deployment, _ := firstSet(getenv, azureDeploymentVars)
			model = cmp.Or(deployment, model)
		case slices.Contains([]string{"qwen", "kimi", "minimax"}, provider) && address == "" && inMainlandChina(getenv):
			provider, reason = provider+"-cn", reason+" and the locale or time zone is mainland China's"
		}
		return provider + ":" + model, reason
	}
	if ollamaInstalled {
		return installed, "Ollama is installed"
	}
	return "", ""
}

// modelAt guesses a model for OPENAI_BASE_URL: that of the provider there, or
// else the one that gateways most often have.
func modelAt(address string) string {
	for _, p := range presets {
		if !p.local && p.cloud == nil && driver.Host(p.baseURL) == driver.Host(address) {
			return p.model
		}
	}
	return gatewayModel
}

func inMainlandChina(getenv func(string) string) bool {
	return strings.HasPrefix(cmp.Or(getenv("LC_ALL"), getenv("LANG")), "zh_CN") || getenv("TZ") == "Asia/Shanghai"
}

// Status is a preset as the environment sets it up. It holds no secret.
type Status struct {
	// Name is the first half of "provider:name".
	Name string
	// DefaultModel is a second half to try, or empty if there is none.
	DefaultModel string
	// KeyVars and URLVars are the variables that it reads, the usual one first.
	KeyVars, URLVars []string
	// KeyVar and URLVar are those that are set, or empty.
	KeyVar, URLVar string
	// Address is where it would connect, without credentials or query.
	Address string
	// Local says that it is the user's own server, which needs no key.
	Local bool
	// Problem says what stops [FromEnv], and how to fix it. If it is empty the
	// preset is ready, though only a call shows that the key and server work.
	Problem string
}

// ListFromEnv describes every preset. It connects to nothing.
func ListFromEnv(getenv func(string) string) []Status {
	list := make([]Status, len(presets))
	for i := range presets {
		p := &presets[i]
		s := Status{
			Name: p.name, DefaultModel: p.model, Local: p.local,
			KeyVars: slices.Clone(p.keyVars), URLVars: slices.Clone(p.urlVars),
		}
		if p.name == "vertex" { // A token lasts an hour, so it is not the one to suggest.
			s.KeyVars = slices.Insert(s.KeyVars, 0, googleCredentials)
		}
		if value, name := firstSet(getenv, p.keyVars); value != "" {
			s.KeyVar = name
		} else if signer, ok := p.cloud.(signer); ok {
			s.KeyVar = signer.credentials(getenv)
		}
		if value, name := firstSet(getenv, p.urlVars); value != "" {
			s.URLVar = name
		}
		address, _ := p.address(getenv, "", p.model)
		s.Problem = p.problem(getenv)
		if u, _ := url.Parse(address); u != nil && u.Host != "" {
			s.Address = u.Scheme + "://" + u.Host + u.Path
		}
		if p.name == "openai" {
			s.DefaultModel = modelAt(address)
		}
		list[i] = s
	}
	return list
}

// problem says what stops FromEnv, apart from the price list.
func (p *preset) problem(getenv func(string) string) string {
	name := cmp.Or(p.model, "any")
	opts, err := p.configure(name, getenv, nil)
	if err == nil {
		_, err = p.open(name, opts)
	}
	if missing, ok := errors.AsType[missingKey](err); ok {
		return "set " + missing.variable
	}
	if err != nil {
		return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "provider: "), p.name+":"+name+": ")
	}
	return ""
}
