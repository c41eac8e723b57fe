// Package server serves graphs to many users over HTTP: a simple chat route, and
// the LangGraph Server API, so that LangGraph's own clients work unchanged.
//
// A [Server] is an [http.Handler]. To mount it under a prefix, wrap it in
// [http.StripPrefix]. All that it keeps belongs to the owner that its Auth
// verified, and someone else's looks exactly like what does not exist.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/netguard"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/langgraph"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
	"github.com/weft/weft/telemetry"
	"github.com/weft/weft/tool/docs"
)

// Config describes a server. Store and Graphs are required.
type Config struct {
	// Store is a SQLite or a Postgres database.
	Store store.Store
	// Graphs are served under these ids.
	Graphs map[string]Graph
	// Default is the graph of a chat that names none. It may be left out if there
	// is only one.
	Default string
	// Context is the [weft.RunOptions.Context] of every run.
	Context any
	// Routes are your own, by the pattern that [http.ServeMux] takes, such as
	// "GET /orders/{id}". They are behind Auth and the limits; see [CallerOf].
	Routes map[string]http.Handler

	// Auth verifies each request. If it is nil there is one local user, who is a
	// developer, and only requests for a loopback host or one of Hosts are served.
	Auth  auth.Func
	Hosts []string
	// OIDC, if it has a ClientID, lets users sign in to the web UI at an issuer.
	OIDC OIDC
	// Origins are the web pages that may call the server, such as
	// "https://app.example.com". By default only its own may.
	Origins []string
	// UserSettings are the keys of a run's context and configurable that a user
	// who is not a developer may set. See [SettingsOf].
	UserSettings []string
	// MergeApprovals lists the approvals that are open at once as one interrupt,
	// for clients that answer without an id, as agent-chat-ui does.
	MergeApprovals bool
	// WebhookAllow lists the private hosts, addresses and ranges that webhooks
	// may reach.
	WebhookAllow []string
	// WebhookSecret signs webhooks, by the Standard Webhooks convention: "whsec_"
	// and 24 to 64 bytes in base64. The default is the Store's [WebhookSecret].
	WebhookSecret string

	// Limits and Retention may be left out: each of their fields has a default.
	Limits    Limits
	Retention Retention
	// NoStudio turns off Studio, and the routes of traces and exports.
	NoStudio bool
	// NoWork leaves the runs to other servers of the same Postgres database, and
	// NoAPI the requests, but for /ok, /ready and /metrics.
	NoWork, NoAPI bool
	// Lease is how long a server on Postgres may be silent before others take its
	// runs. It is 6 seconds by default, at least 1, and the same on all servers.
	Lease time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Tracer, if set, gets a trace of each run.
	Tracer *telemetry.Tracer
}

// OIDC is the web UI's client at an OpenID Connect issuer. Register the server's
// address with /signed-in as its redirect URI. The token that a user comes back
// with is checked by [Config.Auth], like any other.
type OIDC struct {
	// Issuer is the URL that discovery starts from, and ClientID the web UI's id there.
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// Audience, if it is set and is not the ClientID, is asked of the issuer for the
	// access token. Auth0 needs that to put permissions in it.
	Audience string
}

// Graph is a graph to serve. Its budget is the App's own: no request can change it.
type Graph struct {
	// App is required. Any [weft.App] fits, whatever its state.
	App weft.Compiled
	// Description says what the graph is for, in the web UI and to clients of the API, MCP and A2A.
	Description string
	// Roles, if there are any, limits the graph to users who have one of them.
	// Without Auth the local user may run every graph.
	Roles []string
	// RecursionLimit is the default, and the most that a request may ask for.
	// Zero means 1,000.
	RecursionLimit int
}

// Limits bound what requests can take. Zero is the default, and a negative value
// no limit. All but BodyBytes, FileBytes and Workers are for each owner; of those, the
// local user has by default only ConcurrentReads, and QueuedRuns at 10,000.
type Limits struct {
	// BodyBytes is the largest request body, by default 8 MiB.
	BodyBytes int64
	// FileBytes is the largest file of a thread, by default 256 MiB.
	FileBytes int64
	// RequestsPerSecond is by default 100 on each server, in bursts of up to five
	// seconds' worth.
	RequestsPerSecond float64
	// QueuedRuns counts runs that have not ended, by default 1,000.
	QueuedRuns int
	// RunningRuns is how many run at once, by default 32. The rest wait.
	RunningRuns int
	// OpenStreams counts streams and waiting requests on each server, by default 256.
	OpenStreams int
	// ConcurrentReads is how many reads, searches and large bodies each server
	// works on at once, by default 2. The rest wait.
	ConcurrentReads int
	// StorageBytes is the quota for threads, files, items, runs and assistants, by
	// default 1 GiB. At it, what would store more is refused.
	StorageBytes int64
	// CronInterval is the least time between two ticks of one cron, by default a
	// minute. Ticks that come sooner are left out.
	CronInterval time.Duration
	// DailyTokens and DailyCost, in US dollars, are for a UTC day. By default
	// there is no limit. They hold across an owner's runs on all servers: each call
	// sets its worst case aside first, and waits if others hold what is left. Its reply
	// is capped to a quarter of what is left, or to 8,192 tokens if that is more and fits.
	DailyTokens int64
	DailyCost   float64
	// Workers is how many runs this server executes at once, by default 10,000.
	Workers int
}

// Retention says how long things are kept.
type Retention struct {
	// Threads is how long an unused thread stays. Zero means for good.
	Threads time.Duration
	// Events is how long after a run its stream can be replayed, and the thread of
	// a stateless run stays. Zero means 15 minutes.
	Events time.Duration
	// Checkpoints is how many a thread keeps after each run. Zero means all.
	Checkpoints int
}

// Server is the HTTP API, with the workers that execute its runs.
type Server struct {
	cfg      Config
	service  *conversation.Service
	webhooks *http.Client
	mux      *http.ServeMux
	gate     *gate
	slots    *httpx.Slots
	metrics  *metrics
	// document is made once, as anyone may ask for it.
	document func() (any, error)
}

var errNoDatabase = errors.New("server: the store must be a SQLite or a Postgres database, which also holds the runs")

// New starts a server, which goes on with the runs that the database holds. It
// fails if another server uses the same SQLite file. ctx is for the start, and
// its values reach every run; the server works until [Server.Close].
func New(ctx context.Context, cfg Config) (*Server, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.Limits = cfg.Limits.withDefaults(cfg.Auth == nil)
	graphs, err := cfg.hostedGraphs()
	if err != nil {
		return nil, err
	}
	cfg.Origins, err = cleanOrigins(cfg.Origins)
	if err != nil {
		return nil, err
	}
	webhooks, err := netguard.Client(&netguard.Options{Allow: cfg.WebhookAllow})
	if err != nil {
		return nil, fmt.Errorf("server: WebhookAllow: %w", err)
	}
	if err := checkWebhookSecret(cfg.WebhookSecret); err != nil {
		return nil, err
	}
	db, ok := database.Of(cfg.Store)
	if !ok {
		return nil, errNoDatabase
	}
	s := &Server{cfg: cfg, gate: newGate(cfg.Limits), webhooks: webhooks}
	s.metrics, s.document = newMetrics(s), sync.OnceValues(s.describeRoutes)
	limits := cfg.Limits
	s.slots = httpx.NewSlots(limits.ConcurrentReads)
	quota := runs.Quota{QueuedRuns: limits.QueuedRuns, RunningRuns: limits.RunningRuns, DailyTokens: limits.DailyTokens, DailyCost: limits.DailyCost}
	quota.StorageBytes, quota.CronInterval = limits.StorageBytes, limits.CronInterval
	quota.RequestsPerSecond = limits.RequestsPerSecond
	queue, err := runs.Start(ctx, runs.Config{
		Threads: journal.ReaderOf(cfg.Store, journal.NewCache()), DB: db,
		Graphs: graphs, Logger: cfg.Logger, Workers: limits.Workers, NoWork: cfg.NoWork, Lease: cfg.Lease,
		Quota: quota, Prepare: s.prepare, Deliver: langgraph.Webhook(webhooks, s.webhookSecret),
		FileBytes:  limits.FileBytes,
		KeepEvents: cmp.Or(cfg.Retention.Events, 15*time.Minute), KeepThreads: cfg.Retention.Threads, KeepCheckpoints: cfg.Retention.Checkpoints,
	})
	if err != nil {
		return nil, err
	}
	s.service = conversation.New(queue, &registry.Registry{Graphs: graphs, DB: db}, conversation.Config{
		Default: cfg.Default, UserSettings: cfg.UserSettings, Context: cfg.Context, NoAuth: cfg.Auth == nil, NoStudio: cfg.NoStudio,
	})
	s.mux = s.newMux()
	if err := s.mountOwn(s.mux); err != nil {
		return nil, errors.Join(err, queue.Close(ctx))
	}
	return s, nil
}

// hostedGraphs checks the configuration, and sets its Default.
func (c *Config) hostedGraphs() (map[string]*registry.Graph, error) {
	ids := slices.Sorted(maps.Keys(c.Graphs))
	if len(ids) == 1 {
		c.Default = cmp.Or(c.Default, ids[0])
	}
	switch r := c.Retention; {
	case len(ids) == 0:
		return nil, errors.New("server: there are no Graphs to serve")
	case c.Default != "" && !slices.Contains(ids, c.Default):
		return nil, fmt.Errorf("server: the Default, %q, is not one of the graphs %v", c.Default, ids)
	case c.NoWork && c.NoAPI:
		return nil, errors.New("server: with NoWork and NoAPI there is nothing to do; set one at most")
	case c.Lease != 0 && c.Lease < time.Second:
		return nil, fmt.Errorf("server: a lease of %v would take runs from healthy servers; use 1s or more", c.Lease)
	case r.Threads < 0 || r.Events < 0 || r.Checkpoints < 0:
		return nil, errors.New("server: a retention cannot be negative; use 0 for the default")
	}
	graphs := map[string]*registry.Graph{}
	for id, g := range c.Graphs {
		if g.App == nil || g.App.Untyped() == nil || g.RecursionLimit < 0 {
			return nil, fmt.Errorf("server: the graph %q needs an App, and a RecursionLimit that is not negative", id)
		}
		if slices.Contains(g.Roles, "") {
			return nil, fmt.Errorf("server: the graph %q has an empty role; name it, or remove it", id)
		}
		app := g.App.Untyped()
		graphs[id] = &registry.Graph{ID: id, Description: g.Description, App: app, Shape: app.Shape(), RecursionLimit: cmp.Or(g.RecursionLimit, 1000)}
		if c.Auth != nil {
			graphs[id].Roles = slices.Clone(g.Roles)
		}
	}
	return graphs, nil
}

// withDefaults returns the limits in force, where zero is no limit.
func (l Limits) withDefaults(local bool) Limits {
	usual := Limits{BodyBytes: 8 << 20, RequestsPerSecond: 100, QueuedRuns: 1000, RunningRuns: 32, OpenStreams: 256, Workers: 10000}
	usual.ConcurrentReads, usual.StorageBytes, usual.CronInterval = 2, 1<<30, time.Minute
	usual.FileBytes = 256 << 20
	if local {
		usual.StorageBytes, usual.CronInterval = 0, 0
		usual.RequestsPerSecond, usual.QueuedRuns, usual.RunningRuns, usual.OpenStreams = 0, 10000, 0, 0
	}
	return Limits{
		BodyBytes: limit(l.BodyBytes, usual.BodyBytes), RequestsPerSecond: limit(l.RequestsPerSecond, usual.RequestsPerSecond),
		QueuedRuns: limit(l.QueuedRuns, usual.QueuedRuns), RunningRuns: limit(l.RunningRuns, usual.RunningRuns),
		OpenStreams: limit(l.OpenStreams, usual.OpenStreams), Workers: limit(l.Workers, usual.Workers),
		ConcurrentReads: limit(l.ConcurrentReads, usual.ConcurrentReads),
		StorageBytes:    limit(l.StorageBytes, usual.StorageBytes), CronInterval: limit(l.CronInterval, usual.CronInterval),
		FileBytes:   limit(l.FileBytes, usual.FileBytes),
		DailyTokens: max(l.DailyTokens, 0), DailyCost: max(l.DailyCost, 0),
	}
}

func limit[T int | ~int64 | float64](given, usual T) T { return max(cmp.Or(given, usual), 0) }

// Close drains the server. No more runs start, and those under way stop after
// their step, or are cancelled when ctx ends; either way they go on at the next
// start. Then its streams end. Call it before [http.Server.Shutdown], which
// would wait for them. The Store is the caller's to close.
func (s *Server) Close(ctx context.Context) error {
	defer s.webhooks.CloseIdleConnections()
	return s.service.Runs.Close(ctx)
}

// Settings are what a request, over its assistant, set for a run. They are not
// verified facts: for those see [weft.Owner] and [weft.Claims].
type Settings struct {
	// Context is the request's context, and Configurable its config.configurable.
	Context, Configurable map[string]any
}

type settingsKey struct{}

// SettingsOf returns the settings of the run that ctx belongs to. They are empty
// outside a server, and must not be changed.
func SettingsOf(ctx context.Context) Settings {
	settings, _ := ctx.Value(settingsKey{}).(Settings)
	return settings
}

// prepare gives an attempt at a run its settings, its trace and its metrics.
func (s *Server) prepare(ctx context.Context, run *runs.Run, input *weft.Command, opts *weft.RunOptions) (context.Context, func(*weft.Result[weft.Map], error)) {
	opts.Context, opts.ReadText = s.cfg.Context, docs.Text
	opts.Settings = conversation.Overlay(run.Configurable, run.Context)
	ctx = context.WithValue(ctx, settingsKey{}, Settings{run.Context, run.Configurable})
	if s.cfg.Auth != nil {
		ctx = engine.WithManyUsers(ctx)
	}
	counted := s.metrics.watch(ctx, run, opts)
	ctx, traced := s.cfg.Tracer.Start(ctx, telemetry.Run{Agent: run.GraphID, Key: run.Key, RunID: run.ID, Input: input, TraceParent: run.Traceparent}, opts)
	return ctx, func(result *weft.Result[weft.Map], err error) {
		traced(err)
		counted(result, err)
	}
}
