package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/server"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/telemetry"
)

type serveFlags struct {
	addr         string
	allowRemote  bool
	drain, lease time.Duration
	role         string
	showSecret   bool
}

func (p *program) serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the agents over HTTP, to many users", Args: arguments(),
		PreRunE: forAllUsers,
		RunE:    func(cmd *cobra.Command, _ []string) error { return p.serve(cmd.Context(), flags) },
	}
	cmd.Flags().StringVar(&flags.addr, "addr", "", "the `HOST:PORT` to listen on (default $WEFT_ADDR, else 127.0.0.1:8123)")
	cmd.Flags().BoolVar(&flags.allowRemote, "allow-remote", false, "without auth, listen beyond loopback: whoever connects is the local user")
	cmd.Flags().DurationVar(&flags.drain, "drain", 25*time.Second, "the `DURATION` that runs get to finish their step at shutdown")
	cmd.Flags().StringVar(&flags.role, "role", "all", "on Postgres, the `ROLE`: api only takes requests, worker only executes runs, all does both")
	cmd.Flags().DurationVar(&flags.lease, "lease", 6*time.Second, "on Postgres, the `DURATION` of silence after which other servers take this one's runs")
	cmd.Flags().BoolVar(&flags.showSecret, "show-webhook-secret", false, "print the secret that signs webhooks, and exit")
	return cmd
}

func (p *program) serve(ctx context.Context, flags serveFlags) error {
	if !slices.Contains([]string{"all", "api", "worker"}, flags.role) {
		return usagef("--role is %q; use api, worker or all", flags.role)
	}
	if name, err := p.databaseName(); err == nil && flags.role != "all" && !isURL(name) {
		return usagef("on SQLite one process does everything; --role %s needs --db postgres://…", flags.role)
	}
	file, err := p.configFile(config.Load)
	if err != nil {
		return err
	}
	if flags.showSecret {
		return p.showWebhookSecret(ctx, file.Server().WebhookSecret)
	}
	if ownProcess := p.signals != nil; ownProcess {
		tuneDefaultTransport()
	}
	settings := file.Server()
	cfg := server.Config{
		Context: p.cfg.Context, Routes: p.cfg.Routes,
		Hosts: settings.Hosts, Origins: settings.Origins, UserSettings: settings.UserSettings,
		WebhookAllow: settings.WebhookAllow, NoStudio: settings.NoStudio, MergeApprovals: settings.MergeApprovals,
		WebhookSecret: settings.WebhookSecret,
		NoWork:        flags.role == "api", NoAPI: flags.role == "worker", Lease: flags.lease,
		Limits: server.Limits(settings.Limits), Retention: server.Retention(settings.Retention),
		Logger: slog.New(slog.NewTextHandler(p.stderr, nil)),
	}
	signIn := authSettings(file)
	cfg.OIDC = server.OIDC{Issuer: signIn.Issuer, ClientID: signIn.ClientID, ClientSecret: signIn.ClientSecret, Audience: signIn.Audience}
	verification, err := p.authConfig(signIn)
	if err == nil && verification.Enabled() {
		cfg.Auth, err = auth.New(verification)
	}
	if err != nil {
		return err
	}
	addr := cmp.Or(flags.addr, file.Getenv("WEFT_ADDR"), settings.Addr, "127.0.0.1:8123")
	at, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return usagef("the address %q is not like 127.0.0.1:8123: %v", addr, err)
	}
	if cfg.Auth == nil && !at.IP.IsLoopback() {
		if !flags.allowRemote && !settings.AllowRemote {
			return usagef("without auth, whoever can reach %s could read every thread and spend your tokens; "+
				"set WEFT_JWT_SECRET, listen on 127.0.0.1, or give --allow-remote", addr)
		}
		if cfg.Hosts == nil { // an address cannot be pointed elsewhere, as a name can
			cfg.Hosts = []string{server.AnyAddress}
		}
	}
	if err := p.host(ctx, file, &cfg); err != nil {
		return err
	}
	cfg.Tracer, err = telemetry.FromEnv(file.Getenv, &telemetry.Options{Logger: cfg.Logger})
	if err != nil {
		cfg.Logger.Warn("no traces are sent", "error", err)
	}
	defer cfg.Tracer.Shutdown(context.WithoutCancel(ctx))

	api, err := server.New(ctx, cfg)
	if err != nil {
		return err
	}
	drain := func() error {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), flags.drain)
		defer cancel()
		return api.Close(grace)
	}
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return errors.Join(fmt.Errorf("%w; choose another address with --addr", err), drain())
	}
	who := "with auth"
	if cfg.Auth == nil {
		who = "to one local user, without auth"
		for _, role := range file.Approvers() {
			p.notef("Without auth, no user has the role %q, so its approvals will wait; set WEFT_JWT_SECRET, and give a token that role.", role)
		}
	}
	p.notef("Serving %s at http://%s %s", strings.Join(slices.Sorted(maps.Keys(cfg.Graphs)), ", "), listener.Addr(), who)
	return listen(ctx, listener, api, cfg.Logger, drain)
}

func (p *program) showWebhookSecret(ctx context.Context, configured string) error {
	if configured != "" {
		return p.printf("%s\n", configured)
	}
	db, err := p.store(ctx)
	if err != nil {
		return err
	}
	secret, err := server.WebhookSecret(ctx, db)
	if err != nil {
		return err
	}
	return p.printf("%s\n", secret)
}

// mcpWait is how long the start waits for MCP servers, so that a mistake about
// their tools is found then. A slower one is joined later.
const mcpWait = 3 * time.Second

// servedAgents returns the program's own graphs and those that the file declares,
// or if there are none the built-in ones.
func (p *program) servedAgents(ctx context.Context, file *config.File, rt *config.Runtime) (served []*config.Agent, _ error) {
	names := union(slices.Collect(maps.Keys(p.cfg.Graphs)), file.Declared())
	if len(names) == 0 {
		names = rt.Names()
	}
	for _, name := range names {
		found, err := p.findAgent(rt, name, func(name string) (*config.Agent, error) { return rt.Agent(ctx, name) })
		if err != nil {
			return nil, err
		}
		served = append(served, found)
	}
	return served, nil
}

// host gives cfg its store and its graphs.
func (p *program) host(ctx context.Context, file *config.File, cfg *server.Config) error {
	rt := p.openRuntime(file, config.Options{NoDemo: cfg.Auth != nil, ManyUsers: cfg.Auth != nil, MCPWait: mcpWait})
	served, err := p.servedAgents(ctx, file, rt)
	if err != nil {
		return err
	}
	cfg.Graphs = map[string]server.Graph{}
	for _, a := range served {
		roles, err := file.Roles(a.Name)
		if err != nil {
			return err
		}
		cfg.Graphs[a.Name] = server.Graph{App: a.App, Description: a.Description, Roles: roles, RecursionLimit: a.RecursionLimit}
		if a.Name == p.defaultAgent(rt) {
			cfg.Default = a.Name
		}
	}
	db, err := p.store(ctx)
	if err != nil {
		return err
	}
	cfg.Store, err = rt.WrapStore(db)
	return err
}

// listen serves until ctx ends. The API keeps answering while its runs drain.
func listen(ctx context.Context, listener net.Listener, api http.Handler, log *slog.Logger, drain func() error) error {
	web := &http.Server{
		Handler: api, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- web.Serve(listener) }()
	select {
	case err := <-served:
		return errors.Join(err, drain())
	case <-ctx.Done():
	}
	log.Info("draining: runs stop after their step, and go on at the next start")
	err := drain()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if web.Shutdown(last) != nil {
		_ = web.Close() // those that are left have stopped reading
	}
	if stopped := <-served; !errors.Is(stopped, http.ErrServerClosed) {
		return errors.Join(err, stopped)
	}
	return err
}
