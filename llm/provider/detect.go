package provider

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/weft/weft/llm/internal/driver"
)

// DetectFromEnv picks a model when none is named: a cheap one of the first
// provider whose key is set, else of a local server whose address is set, else
// of Ollama if the caller found it installed. reason is a clause such as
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
		if value == "" || p.model == "" {
			continue
		}
		provider, model, reason := p.name, p.model, name+" is set"
		address, _ := firstSet(getenv, p.urlVars)
		switch {
		case provider == "openai" && address != "":
			model = modelAt(address)
		case (provider == "qwen" || provider == "kimi") && address == "" && inMainlandChina(getenv):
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
		if !p.local && driver.Host(p.baseURL) == driver.Host(address) {
			return p.model
		}
	}
	return "gpt-4o-mini"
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
	// KeyVars and URLVars are the variables that it reads; the first set wins.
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

// ListFromEnv describes every preset. It does no I/O.
func ListFromEnv(getenv func(string) string) []Status {
	list := make([]Status, len(presets))
	for i := range presets {
		p := &presets[i]
		s := Status{Name: p.name, DefaultModel: p.model, KeyVars: slices.Clone(p.keyVars), URLVars: slices.Clone(p.urlVars), Local: p.local}
		if value, name := firstSet(getenv, p.keyVars); value != "" {
			s.KeyVar = name
		}
		if value, name := firstSet(getenv, p.urlVars); value != "" {
			s.URLVar = name
		}
		address, err := p.address(getenv, "")
		switch {
		case err != nil:
			s.Problem = err.Error()
		case s.KeyVar == "" && p.needsKey(address):
			s.Problem = "set " + p.keyVars[0]
		default:
			if _, err := FromEnv(p.name+":any", getenv, nil); err != nil {
				s.Problem = strings.TrimPrefix(err.Error(), "provider: "+p.name+":any: ")
			}
		}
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
