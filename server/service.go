package server

import (
	"context"
	"net/http"
	"time"

	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/store"
)

// apiVersion is the version of the LangGraph Server API that the routes follow.
const apiVersion = "1.7.0"

func (q *request) ok() (any, error) { return wire.Object{"ok": true}, nil }

func (q *request) ready() (any, error) {
	select {
	case <-q.runs.Draining():
		return nil, runs.Refuse(http.StatusServiceUnavailable, "the server is shutting down")
	default:
	}
	ctx, cancel := context.WithTimeout(q.ctx, 2*time.Second) // Postgres would wait out an outage
	defer cancel()
	if _, err := q.runs.LastSeq(ctx, store.Key{}); err != nil {
		q.cfg.Logger.Warn("the database does not answer", "error", err)
		return nil, runs.Refuse(http.StatusServiceUnavailable, "the database does not answer")
	}
	return q.ok()
}

func (q *request) info() (any, error) {
	return wire.Object{
		"version": apiVersion, "context": "weft", "auth": q.cfg.Auth != nil,
		"flags": wire.Object{"assistants": true, "crons": true, "strict_resume": true, "langsmith": false},
	}, nil
}

func (q *request) me() (any, error) {
	return wire.Object{"owner": q.user.Owner, "roles": append([]string{}, q.user.Roles...), "default_agent": q.cfg.Default}, nil
}

func (q *request) usage() (any, error) {
	query := q.r.URL.Query()
	charges, err := q.cfg.Store.Usage(q.ctx, q.user.Owner, store.UsageQuery{From: query.Get("from"), To: query.Get("to")})
	type line struct {
		Day   string `json:"day"`
		Agent string `json:"agent"`
		Model string `json:"model"`
		wire.Usage
	}
	lines := make([]line, len(charges))
	for i, c := range charges {
		lines[i] = line{c.Day, c.Agent, c.Model, wire.UsageOf(c.Usage)}
	}
	return lines, err
}
