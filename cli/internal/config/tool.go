package config

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weft/weft/agent"
	manual "github.com/weft/weft/docs"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/calc"
	"github.com/weft/weft/tool/docs"
	"github.com/weft/weft/tool/endpoint"
	"github.com/weft/weft/tool/page"
	"github.com/weft/weft/tool/python"
	"github.com/weft/weft/tool/search"
	"github.com/weft/weft/tool/sqldb"
	"github.com/weft/weft/tool/wait"
	"github.com/weft/weft/tool/weather"
)

func builtinTools() []string {
	return []string{"calculator", "read_page", "recall", "remember", "run_python", "search_docs", "sql_query", "wait", "weather", "web_search"}
}

// tool returns the endpoint, the program's tool or the built-in one of that name.
func (rt *Runtime) tool(ctx context.Context, name string) (*tool.Tool, error) {
	f := rt.file
	return rt.tools.get(ctx, name, func() (*tool.Tool, error) {
		if spec, ok := f.doc.Endpoints[name]; ok {
			if f.unset != nil {
				return standIn(name), nil
			}
			t, err := newEndpoint(name, spec)
			return t, f.at("endpoints."+name, err)
		}
		if t := f.own.tool(name); t != nil {
			return t, nil
		}
		t, err := rt.builtinTool(ctx, name)
		return t, f.at("tools."+name, err)
	})
}

func (rt *Runtime) builtinTool(ctx context.Context, name string) (*tool.Tool, error) {
	specs := &rt.file.doc.Tools
	switch name {
	case "calculator":
		return calc.New(), nil
	case "remember":
		return agent.Remember(), nil
	case "recall":
		return agent.Recall(), nil
	case "run_python":
		return python.New(rt.file.pythonOptions()), nil
	case "read_page":
		s := specs.ReadPage
		return page.New(&page.Options{
			Allow: s.Allow, ComposedHosts: s.ComposedHosts, TrustProxy: s.TrustProxy,
			PartSize: s.PartSize, UserAgent: s.UserAgent, Timeout: s.Timeout,
		})
	case "wait":
		return wait.New(&wait.Options{Signals: specs.Wait.Signals, Max: specs.Wait.Max}), nil
	case "weather":
		s := specs.Weather
		return weather.New(&weather.Options{APIKey: s.APIKey, ForecastURL: s.ForecastURL, GeocodingURL: s.GeocodingURL, Language: s.Language, Days: s.Days}), nil
	case "web_search":
		if rt.isOutline() {
			return search.New(), nil
		}
		backends, err := rt.file.SearchBackends()
		return search.New(backends...), err
	case "search_docs":
		return rt.searchDocs(specs.SearchDocs)
	case "sql_query":
		return rt.sqlQuery(ctx, specs.SQLQuery)
	}
	return nil, fmt.Errorf("config: unknown tool %q", name)
}

func (f *File) pythonOptions() *python.Options {
	s := f.doc.Tools.RunPython
	return &python.Options{
		Python: f.program(s.Python), Sandbox: s.Sandbox, ReadOnly: s.ReadOnly, Timeout: s.Timeout,
		MaxMemory: s.MaxMemory, MaxProcesses: s.MaxProcesses, MaxDisk: s.MaxDisk, MaxOutput: s.MaxOutput,
	}
}

// SearchBackends returns the services that web_search asks, in order.
func (f *File) SearchBackends() ([]search.Backend, error) {
	specs := f.doc.Tools.WebSearch.Backends
	if len(specs) == 0 {
		return search.FromEnv(f.Getenv), nil
	}
	backends := make([]search.Backend, len(specs))
	for i, s := range specs {
		c := search.Config{APIKey: s.APIKey, BaseURL: s.BaseURL, UserAgent: s.UserAgent, Timeout: s.Timeout}
		backend, err := search.BackendFromEnv(s.Name, f.Getenv, c)
		if err != nil {
			return nil, f.at(item("tools.web_search.backends", i), err)
		}
		backends[i] = backend
	}
	return backends, nil
}

func (rt *Runtime) searchDocs(s docsSpec) (*tool.Tool, error) {
	opts := &docs.Options{Description: s.Description, MaxResults: s.MaxResults}
	if s.Folder == "" {
		opts.Description = cmp.Or(opts.Description, "Search the manual of Weft, the Go agent framework that you run on. It is in English.")
	}
	if err := rt.indexDocs(s, opts); err != nil {
		return nil, err
	}
	if s.Folder == "" || rt.isOutline() {
		return docs.New(manual.Manual(), opts), nil
	}
	opts.PerOwner = s.PerOwner
	root, err := os.OpenRoot(s.Folder)
	if err != nil {
		return nil, fmt.Errorf("%w; folder must be a readable folder, and a relative path starts at this file", err)
	}
	return docs.New(root.FS(), opts), rt.own(root)
}

// indexDocs sets where search_docs keeps its index, and the model that embeds it.
func (rt *Runtime) indexDocs(s docsSpec, opts *docs.Options) error {
	f := rt.file
	opts.IndexDir = s.IndexDir
	if s.IndexDir == "" && rt.opts.DataFolder != "" {
		folder := "manual"
		if s.Folder != "" {
			absolute, err := filepath.Abs(s.Folder)
			if err != nil {
				return err
			}
			folder = fmt.Sprintf("%s-%.8x", filepath.Base(absolute), sha256.Sum256([]byte(absolute)))
		}
		opts.IndexDir = filepath.Join(rt.opts.DataFolder, "weft", "index", folder)
	}
	if f.doc.Embedding == "" {
		return nil
	}
	embedder, err := f.embedder()
	if err != nil {
		embedder = failedEmbedder{err} // keywords still work, and each result says why
	}
	opts.Embedder = embedder
	spec := f.modelSpec(f.doc.Embedding)
	// The address and the body choose the model too, and may hold a secret.
	settings := sha256.Sum256(fmt.Append(nil, spec.BaseURL, "\n", spec.Deployment, "\n", spec.ExtraBody))
	opts.EmbedderName = fmt.Sprintf("%s %.4x", spec.Model, settings)
	return nil
}

type failedEmbedder struct{ err error }

func (e failedEmbedder) Embed(context.Context, []string) ([][]float32, error) { return nil, e.err }

var postgresDSN = regexp.MustCompile(`^\s*(\w+://|\w+\s*=)`)

func (rt *Runtime) sqlQuery(ctx context.Context, s *sqlSpec) (*tool.Tool, error) {
	if rt.isOutline() {
		return standIn("sql_query"), nil
	}
	if rt.opts.ManyUsers && !s.scoped() && !s.allShared() {
		return nil, errors.New("with auth on, every user could read every row; scope it with owner_column (SQLite) " +
			"or owner_setting (Postgres), or write shared: true if all users may read all of it")
	}
	dsn := s.DSN
	if !postgresDSN.MatchString(dsn) {
		dsn = rt.file.resolve(strings.TrimPrefix(strings.TrimPrefix(dsn, "sqlite:"), "file:"))
	}
	return sqldb.New(ctx, sqldb.Config{
		DSN: dsn, Description: s.Description, MaxRows: s.MaxRows, MaxCell: s.MaxCell, Timeout: s.Timeout,
		OwnerColumn: s.OwnerColumn, OwnerSetting: s.OwnerSetting, Shared: s.Shared, AllowSuperuser: s.AllowSuperuser,
	})
}

func newEndpoint(name string, s endpointSpec) (_ *tool.Tool, err error) {
	cfg := endpoint.Config{
		Name: name, Description: s.Description, Method: s.Method, URL: s.URL, Headers: s.Headers,
		OwnerHeader: s.OwnerHeader, Idempotent: s.Idempotent, Timeout: s.Timeout, MaxResponse: s.MaxResponse,
	}
	if s.Parameters != nil {
		cfg.Schema, err = jsonx.Marshal(s.Parameters)
		if err != nil {
			return nil, err
		}
	}
	return endpoint.New(cfg)
}
