package server

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/store"
)

// Caller is what a handler in [Config.Routes] knows of its request.
type Caller struct {
	// User has been verified. Give the Store no other owner than theirs.
	User auth.Identity
	// Store is the server's.
	Store store.Store
}

type callerKey struct{}

// CallerOf returns the caller of a request that has come through [Config.Routes].
func CallerOf(r *http.Request) Caller {
	caller, _ := r.Context().Value(callerKey{}).(Caller)
	return caller
}

// mountOwn adds [Config.Routes] to mux, behind the checks that all routes have.
func (s *Server) mountOwn(mux *http.ServeMux) (err error) {
	defer func() {
		if v := recover(); v != nil { // That is how a mux refuses a pattern.
			err = fmt.Errorf("server: Routes: %v", v)
		}
	}()
	for _, pattern := range slices.Sorted(maps.Keys(s.cfg.Routes)) {
		handler := s.cfg.Routes[pattern]
		if handler == nil {
			return fmt.Errorf("server: Routes: the handler of %q is nil", pattern)
		}
		s.mount(mux, httpx.Route{Pattern: pattern, Traits: httpx.Waits, Handle: func(q *httpx.Request) (any, error) {
			r := q.R.WithContext(context.WithValue(q.Ctx, callerKey{}, Caller{q.User, s.cfg.Store}))
			r.Body = http.MaxBytesReader(q.W, r.Body, q.MaxBody)
			handler.ServeHTTP(q.W, r)
			return httpx.Written{}, nil
		}})
	}
	return nil
}
