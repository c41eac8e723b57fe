package server

import (
	"context"
	"time"

	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/langgraph"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// serviceRequest is a request about the server itself.
type serviceRequest struct {
	*httpx.Request
	*Server
}

func (q serviceRequest) ok() (any, error) { return httpx.Object{"ok": true}, nil }

func (q serviceRequest) ready() (any, error) {
	select {
	case <-q.service.Runs.Draining():
		return nil, refusal.Unavailable.Errorf("the server is shutting down")
	default:
	}
	ctx, cancel := context.WithTimeout(q.Ctx, 2*time.Second) // Postgres would wait out an outage
	defer cancel()
	if _, err := q.service.Runs.LastSeq(ctx, store.Key{}); err != nil {
		q.Logger.Warn("the database does not answer", "error", err)
		return nil, refusal.Unavailable.Errorf("the database does not answer")
	}
	return q.ok()
}

func (q serviceRequest) info() (any, error) {
	return httpx.Object{
		"version": langgraph.Version, "context": "weft", "auth": q.cfg.Auth != nil,
		"flags": httpx.Object{"assistants": true, "crons": true, "strict_resume": true, "langsmith": false},
	}, nil
}
