// Package endpoint makes a tool of one of your own HTTP endpoints. The model
// supplies the arguments; the server, the method and the headers are fixed.
package endpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/netguard/remote"
	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/tool"
)

// Config describes an endpoint. Name, Description and URL are required.
type Config struct {
	// Name and Description become the tool's, as the model sees it; see [tool.Tool].
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, an object. An argument that is
	// not among its properties is refused, unless it has additionalProperties.
	// The default is a required string for each placeholder.
	Schema json.RawMessage

	// Method is GET, the default, or DELETE, which send the arguments in the
	// query; or POST, PUT or PATCH, which send them as a JSON body.
	Method string
	// URL may have {placeholders} in its path and its query's values. Each takes
	// the argument of that name, which is then not sent again.
	URL string
	// Headers go with every request.
	Headers map[string]string
	// OwnerHeader names a header that carries [weft.Owner], with % and every
	// byte outside visible ASCII percent-encoded. A call without an owner then fails.
	OwnerHeader string
	// Idempotent says that a POST or PATCH is safe to repeat, as when the server
	// honours Idempotency-Key. Otherwise it is [tool.Tool.AtMostOnce].
	Idempotent bool

	// Timeout becomes the tool's [tool.Tool.Timeout]. The default is 30 seconds.
	Timeout time.Duration
	// MaxResponse is the most bytes read of a response. The default is 1 MiB.
	MaxResponse int
	// HTTPClient is for custom TLS or authentication. The default honours HTTPS_PROXY.
	HTTPClient *http.Client
}

type endpoint struct {
	cfg     Config
	url     *template
	header  http.Header
	secrets remote.Secrets
	client  *http.Client
	params  parameters
}

// parameters is the part of a schema that says which arguments exist.
type parameters struct {
	Type       any             `json:"type"`
	Properties map[string]any  `json:"properties"`
	Required   []string        `json:"required,omitempty"`
	Additional json.RawMessage `json:"additionalProperties,omitempty"`
}

func (p *parameters) allows(name string) bool {
	_, declared := p.Properties[name]
	return declared || p.Additional != nil && string(p.Additional) != "false"
}

// New checks cfg and returns the tool. It sends no request. A response whose
// status is not 2xx gives a result with IsError, the status and the body.
//
// Such a result has the body's first 2,000 bytes. In the path, an empty value and a
// "." or ".." segment are refused. In the query, a list repeats its name.
func New(cfg Config) (*tool.Tool, error) {
	cfg.Method = strings.ToUpper(cmp.Or(cfg.Method, http.MethodGet))
	cfg.MaxResponse = cmp.Or(cfg.MaxResponse, 1<<20)
	e := &endpoint{cfg: cfg, client: remote.Client(cfg.HTTPClient)}
	if err := e.prepare(); err != nil {
		return nil, fmt.Errorf("endpoint: %s: %w", cfg.Name, err)
	}
	t := &tool.Tool{
		Name: cfg.Name, Description: cfg.Description, Schema: e.cfg.Schema, Run: e.run,
		Timeout:    cmp.Or(cfg.Timeout, 30*time.Second),
		ReadOnly:   cfg.Method == http.MethodGet,
		AtMostOnce: !cfg.Idempotent && (cfg.Method == http.MethodPost || cfg.Method == http.MethodPatch),
	}
	if err := t.Validate(); err != nil {
		return nil, fmt.Errorf("endpoint: %w", err)
	}
	return t, nil
}

func (e *endpoint) prepare() (err error) {
	cfg := e.cfg
	switch {
	case strings.TrimSpace(cfg.Description) == "":
		return errors.New("it has no description; tell the model what it does")
	case !slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, cfg.Method):
		return fmt.Errorf("the method %q is not supported; use GET, POST, PUT, PATCH or DELETE", cfg.Method)
	case cfg.MaxResponse < 0:
		return errors.New("the response limit is negative; give a positive one, or zero for the default")
	}
	e.url, err = parseTemplate(cfg.URL)
	if err != nil {
		return err
	}
	e.header, err = remote.Header(cfg.Headers)
	if err != nil {
		return err
	}
	if cfg.OwnerHeader != "" {
		if _, err := remote.Header(map[string]string{cfg.OwnerHeader: ""}); err != nil {
			return err
		}
	}
	e.secrets.AddURL(e.url.fixed)
	for name, value := range cfg.Headers {
		e.secrets.Add(name, value)
	}
	return e.readSchema()
}

func (e *endpoint) readSchema() (err error) {
	if len(e.cfg.Schema) == 0 {
		e.params = parameters{Type: "object", Properties: map[string]any{}, Required: e.url.names}
		for _, name := range e.url.names {
			e.params.Properties[name] = map[string]string{"type": "string"}
		}
		e.cfg.Schema, err = jsonx.Marshal(e.params)
		return err
	}
	if _, err := schema.Compile(e.cfg.Schema); err != nil {
		return fmt.Errorf("its schema is not valid JSON Schema: %w", err)
	}
	if jsonx.Unmarshal(e.cfg.Schema, &e.params) != nil || e.params.Type != "object" {
		return errors.New(`its schema does not describe an object; give it "type": "object" and "properties"`)
	}
	for _, name := range e.url.names {
		if _, ok := e.params.Properties[name]; !ok || !slices.Contains(e.params.Required, name) {
			return fmt.Errorf("the URL has {%s}; add it to the schema's properties and to its required list", name)
		}
	}
	return nil
}
