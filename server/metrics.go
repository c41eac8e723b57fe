package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/runs"
)

// metrics are the server's. No label names an owner or a thread.
type metrics struct {
	handler                       http.Handler
	requests, tokens, cost, calls *prometheus.CounterVec
	attempts                      *prometheus.HistogramVec
	unfinished                    *prometheus.GaugeVec
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "weft_open_streams", Help: "Streams and waiting requests."}, s.gate.openStreams)
	return &metrics{
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: counter("weft_http_requests_total", "Requests answered.", "route", "status"),
		calls:    counter("weft_model_calls_total", "Billed model calls.", "graph"),
		tokens:   counter("weft_tokens_total", "Billed tokens.", "graph", "direction"),
		cost:     counter("weft_cost_usd_total", "The cost of the calls whose price is known.", "graph"),
		attempts: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "weft_run_seconds", Help: "How long attempts at runs took.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 9),
		}, []string{"graph", "outcome"}),
		unfinished: with.NewGaugeVec(prometheus.GaugeOpts{Name: "weft_runs", Help: "Unfinished runs in the database."}, []string{"status"}),
	}
}

func (q serviceRequest) scrape() (any, error) {
	if err := q.service.For(q.User).Need("this route"); err != nil {
		return nil, err
	}
	counts, err := q.service.Runs.Count(q.Ctx)
	if err != nil {
		return nil, err
	}
	for status, n := range counts {
		q.metrics.unfinished.WithLabelValues(string(status)).Set(float64(n))
	}
	q.metrics.handler.ServeHTTP(q.W, q.R)
	return httpx.Written{}, nil
}

// count wraps a route's handler, to count its answers.
func (m *metrics) count(route string, handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		seen := &statusWriter{w, http.StatusOK}
		handle(seen, r)
		m.requests.WithLabelValues(route, strconv.Itoa(seen.status)).Inc()
	}
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// watch counts what an attempt at a run spends, and returns what counts its end.
func (m *metrics) watch(ctx context.Context, run *runs.Run, opts *weft.RunOptions) func(*weft.Result[weft.Map], error) {
	began, observe := time.Now(), opts.Observe
	opts.Observe = func(e weft.Event[weft.Map]) {
		if e.Kind == weft.EventRecord && e.Call.Usage.Calls > 0 {
			u := e.Call.Usage
			m.calls.WithLabelValues(run.GraphID).Add(float64(u.Calls))
			m.tokens.WithLabelValues(run.GraphID, "input").Add(float64(max(u.InputTokens, 0)))
			m.tokens.WithLabelValues(run.GraphID, "output").Add(float64(max(u.OutputTokens, 0)))
			m.cost.WithLabelValues(run.GraphID).Add(max(u.Cost, 0))
		}
		observe(e)
	}
	return func(result *weft.Result[weft.Map], err error) {
		outcome := "error"
		if err == nil {
			outcome = string(result.Status)
		} else if ctx.Err() != nil || errors.Is(err, weft.ErrDrained) {
			outcome = "stopped"
		}
		m.attempts.WithLabelValues(run.GraphID, outcome).Observe(time.Since(began).Seconds())
	}
}
