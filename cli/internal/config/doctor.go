package config

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/llm/provider"
	"github.com/weft/weft/tool/python"
)

// Finding is how one part of the configuration fares on this machine.
type Finding struct {
	// Kind is "model", "prices", "embedding", "tool" or "mcp".
	Kind string
	// Name is the part's name. For a model, [Runtime.Model] takes it.
	Name string
	// Detail says what was found, and may be empty.
	Detail string
	// Err says why the part does not work, and the fix.
	Err error
}

// Check sets up every model, tool and MCP server, the default model first. It
// starts the servers, opens the database and tries the Python sandbox, but calls
// no model, search service or endpoint.
func (rt *Runtime) Check(ctx context.Context) []Finding {
	f := rt.file
	var findings []Finding
	first, err := rt.defaultModel()
	if err != nil {
		findings = append(findings, Finding{Kind: "model", Name: "default", Err: err})
	}
	models := append([]string{first}, f.chatModels()...)
	for _, name := range sortedKeys(f.doc.Agents) {
		models = append(models, f.doc.Agents[name].Model)
	}
	for i, name := range models {
		if name == "" || slices.Index(models, name) < i {
			continue
		}
		_, infos, err := rt.model(name)
		var chain []string
		for _, info := range infos {
			chain = append(chain, info.String())
			if info.Price == nil {
				chain[len(chain)-1] += " (price unknown)"
			}
		}
		findings = append(findings, Finding{"model", name, strings.Join(chain, ", then "), err})
	}
	prices, err := f.checkPrices()
	findings = append(findings, Finding{"prices", "list", prices, err})
	if name := f.doc.Embedding; name != "" {
		_, err := f.embedder()
		findings = append(findings, Finding{"embedding", name, f.modelSpec(name).Model, err})
	}
	for _, name := range slices.Concat(builtinTools(), sortedKeys(f.doc.Endpoints)) {
		if name != "sql_query" || f.doc.Tools.SQLQuery != nil {
			detail, err := rt.checkTool(ctx, name)
			findings = append(findings, Finding{"tool", name, detail, err})
		}
	}
	for _, name := range sortedKeys(f.doc.MCPServers) {
		var names []string
		client, err := rt.servers[name].join(ctx)
		if err == nil {
			names = namesOf(client.Tools())
		}
		findings = append(findings, Finding{"mcp", name, strings.Join(names, ", "), err})
	}
	return findings
}

func (rt *Runtime) checkTool(ctx context.Context, name string) (detail string, err error) {
	if _, err := rt.tool(ctx, name); err != nil {
		return "", err
	}
	switch name {
	case "run_python":
		status, err := python.Check(ctx, rt.file.pythonOptions())
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Python %s at %s, under %s", status.Version, status.Python, status.Sandbox), nil
	case "search_docs":
		return cmp.Or(rt.file.doc.Tools.SearchDocs.Folder, "Weft's manual"), nil
	case "web_search":
		backends, err := rt.file.SearchBackends()
		var names []string
		for _, b := range backends {
			names = append(names, b.Name())
		}
		return strings.Join(names, ", then "), err
	}
	return "", nil
}

// checkPrices says which price lists are in use, or what is wrong with the user's.
func (f *File) checkPrices() (string, error) {
	builtIn := "the built-in list of " + provider.PricesDate
	path := f.modelGetenv(pricesVar)
	if path == "" {
		return builtIn, nil
	}
	// Setting up any model reads the list, and one of Ollama's needs no other setting.
	onlyPrices := func(name string) string { return map[string]string{pricesVar: path}[name] }
	if _, err := provider.FromEnv("ollama:any", onlyPrices, nil); err != nil {
		return "", err
	}
	return path + ", then " + builtIn, nil
}
