package server

import (
	"reflect"
	"strings"

	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/internal/wire"
)

func (q *request) openAPI() (any, error) { return q.document() }

// describeRoutes returns the OpenAPI document of the table of routes.
func describeRoutes() (any, error) {
	paths := map[string]wire.Object{}
	for _, r := range routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		operation, err := r.operation()
		if err != nil {
			return nil, err
		}
		if paths[path] == nil {
			paths[path] = wire.Object{}
		}
		paths[path][strings.ToLower(method)] = operation
	}
	return wire.Object{
		"openapi": "3.1.0", "info": wire.Object{"title": "Weft", "version": apiVersion}, "paths": paths,
		"servers":  []wire.Object{{"url": "."}},
		"security": []wire.Object{{"bearer": []string{}}, {"key": []string{}}},
		"components": wire.Object{"securitySchemes": wire.Object{
			"bearer": wire.Object{"type": "http", "scheme": "bearer"},
			"key":    wire.Object{"type": "apiKey", "in": "header", "name": "X-Api-Key"},
		}},
	}, nil
}

func (r route) operation() (wire.Object, error) {
	text := wire.Object{"type": "string"}
	content := func(kind string, schema any) wire.Object { return wire.Object{kind: wire.Object{"schema": schema}} }
	parameters := []wire.Object{}
	for _, name := range r.pathParameters() {
		parameters = append(parameters, wire.Object{"name": name, "in": "path", "required": true, "schema": text})
	}
	for name := range strings.FieldsSeq(r.query) {
		parameters = append(parameters, wire.Object{"name": name, "in": "query", "schema": text})
	}
	responses := wire.Object{"default": wire.Object{
		"description": "An error, with its cause",
		"content":     content("application/json", wire.Object{"type": "object", "properties": wire.Object{"detail": text}}),
	}}
	switch {
	case r.traits&empty != 0:
		responses["204"] = wire.Object{"description": "Done"}
	case r.traits&streams != 0:
		responses["200"] = wire.Object{"description": "Server-sent events", "content": content("text/event-stream", text)}
	default:
		responses["200"] = wire.Object{"description": "Done", "content": content("application/json", wire.Object{})}
	}
	out := wire.Object{"summary": r.summary, "parameters": parameters, "responses": responses}
	if r.traits&public != 0 {
		out["security"] = []any{}
	}
	if r.body == nil {
		return out, nil
	}
	body, err := schema.Lenient(reflect.TypeOf(r.body), reflect.TypeFor[names]())
	out["requestBody"] = wire.Object{"content": content("application/json", body)}
	return out, err
}
