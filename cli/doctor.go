package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
)

// The verdicts of a checkup.
const (
	// works: it was tried.
	works = "ok"
	// untried: it is set up, but only a call would show that it works.
	untried = "set"
	// unset: it is optional, and not set up.
	unset = "off"
	// impaired: agents run without it.
	impaired = "warn"
	// broken: agents cannot run.
	broken = "FAIL"
)

// How long a checkup waits. A local model may have to be loaded first.
const (
	modelPatience  = 45 * time.Second
	searchPatience = 8 * time.Second
)

// checkup is one line of the doctor's report.
type checkup struct {
	Status string `json:"status"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

func (c *checkup) record(err error, ifFailed string) {
	c.Status = works
	if err != nil {
		c.Status, c.Detail = ifFailed, err.Error()
	}
}

func (p *program) doctorCommand() *cobra.Command {
	var asJSON, offline bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Report what works here, and how to fix the rest", Args: arguments(),
		Long: "Report which models, tools, sandbox, database and MCP servers work here, and how to fix the rest.\n" +
			"It makes one call of a few tokens to each model in use, and one search with each search service.\n" +
			"It neither creates nor upgrades the database.\n" +
			"A line says ok if it works, set if it was not called, off if it is optional and not set up,\n" +
			"warn if agents run without it, and FAIL if it stops one. The exit status is 1 if any line says FAIL.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := p.examine(cmd.Context(), offline)
			if err := context.Cause(cmd.Context()); err != nil {
				return err
			}
			err := p.printReport(report, asJSON)
			if err == nil && slices.ContainsFunc(report, func(c *checkup) bool { return c.Status == broken }) {
				return exit(exitFailure)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().BoolVar(&offline, "offline", false, "call no model and no search service")
	return cmd
}

func (p *program) printReport(report []*checkup, asJSON bool) error {
	if asJSON {
		return p.printJSON(report)
	}
	var rows [][]string
	for _, c := range report {
		row := []string{c.Status, c.Kind, c.Name}
		for line := range strings.SplitSeq(c.Detail, "\n") {
			rows, row = append(rows, append(row, line)), []string{"", "", ""}
		}
	}
	return p.printColumns(rows)
}

func (p *program) examine(ctx context.Context, offline bool) []*checkup {
	file, err := p.configFile(config.Load)
	if err != nil {
		return []*checkup{{broken, "config", cmp.Or(p.flags.config, config.FileName), err.Error()}}
	}
	rt := p.openRuntime(file, config.Options{})
	report := []*checkup{{works, "config", cmp.Or(file.Path, "built in"), "agents: " + strings.Join(rt.Names(), ", ")}}
	report = append(report, p.checkDatabase(ctx, rt)...)
	var probes sync.WaitGroup
	defer probes.Wait()
	for _, found := range rt.Check(ctx) {
		c := &checkup{untried, found.Kind, found.Name, found.Detail}
		report = append(report, c)
		switch {
		case found.Name == "run_python" && found.Kind == "tool":
			c.record(found.Err, impaired)
			c.Detail = "sandbox: " + c.Detail
		case found.Err != nil || found.Kind == "mcp" || found.Kind == "prices" ||
			found.Kind == "tool" && slices.Contains([]string{"calculator", "search_docs", "sql_query", "remember", "recall"}, found.Name):
			c.record(found.Err, broken)
		case found.Kind == "model" && strings.HasPrefix(found.Detail, "demo:"):
			c.Status, c.Detail = impaired, "rule-based, and no language model; set one of the providers' keys below, or name a model with --model"
		case offline:
		case found.Kind == "model":
			probes.Go(func() { c.record(tryModel(ctx, rt, found.Name), broken) })
		case found.Kind == "tool" && found.Name == "web_search":
			probes.Go(func() { c.record(trySearch(ctx, file), impaired) })
		}
	}
	return append(report, checkProviders(file.Getenv)...)
}

// checkDatabase changes nothing in it, as an older version may be serving from it.
func (p *program) checkDatabase(ctx context.Context, rt *config.Runtime) []*checkup {
	c := &checkup{Kind: "database", Name: "threads"}
	name, err := p.databaseName()
	if err != nil {
		c.record(err, broken)
		return []*checkup{c}
	}
	c.Detail, _, _ = strings.Cut(name, "://") // the rest of a URL may hold a password
	db, err := p.untouchedStore(ctx)
	switch {
	case isMissing(name):
		c.Detail += " will be created by the first run"
		c.record(canCreateIn(filepath.Dir(name)), broken)
	case errors.Is(err, database.ErrEmpty):
		c.Status = untried
		c.Detail += " has no tables yet; the first run will create them"
	case errors.Is(err, database.ErrOlderFormat):
		c.Status = impaired
		c.Detail += " is in an older format, and was left as it is\n" +
			"not checked: whether threads are damaged, and whether this program can go on with the unfinished ones\n" +
			"to check those first, upgrade a copy and run doctor on that\n" +
			"to upgrade, back it up, stop every program that uses it, and run `" + p.hint("db upgrade", "") + "`"
	case err != nil:
		c.record(err, broken)
	default:
		c.record(findDamage(ctx, db), broken)
		return append([]*checkup{c}, p.checkWaiting(ctx, db, rt)...)
	}
	return []*checkup{c}
}

// canCreateIn tries to make a file in a folder, or in the nearest above it that exists.
func canCreateIn(folder string) error {
	f, err := os.CreateTemp(folder, ".weft-*")
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		return canCreateIn(parent)
	}
	if err != nil {
		return fmt.Errorf("no file can be made in %s: %w; name another with --db or WEFT_DB", folder, errors.Unwrap(err))
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func tryModel(ctx context.Context, rt *config.Runtime, name string) error {
	model, err := rt.Model(name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, modelPatience)
	defer cancel()
	// Generate makes one attempt, so that no fallback hides a failure.
	_, err = model.Generate(ctx, &llm.Request{Messages: []llm.Message{llm.User("Say OK.")}, MaxTokens: 16}, func(llm.Delta) {})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s gave no reply within %v; check its address, and HTTPS_PROXY if you need a proxy", model.Info(), modelPatience)
	}
	return err
}

func trySearch(ctx context.Context, file *config.File) error {
	backends, err := file.SearchBackends()
	if err != nil {
		return err
	}
	var failures []error
	for _, b := range backends {
		ctx, cancel := context.WithTimeout(ctx, searchPatience)
		if _, err := b.Search(ctx, "weather"); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", b.Name(), err))
		}
		cancel()
	}
	if len(failures) == len(backends) {
		failures = append(failures, errors.New("to use another service, set TAVILY_API_KEY, SEARXNG_URL, SERPAPI_API_KEY, BRAVE_API_KEY or BOCHA_API_KEY"))
	}
	return errors.Join(failures...)
}

// checkProviders lists the providers that --model can name, those set up first.
func checkProviders(getenv func(string) string) []*checkup {
	var ready, rest []*checkup
	for _, s := range provider.ListFromEnv(getenv) {
		use := fmt.Sprintf("--model %s:%s", s.Name, cmp.Or(s.DefaultModel, "NAME"))
		switch set := cmp.Or(s.KeyVar, s.URLVar); {
		case set == "" && s.Local:
			rest = append(rest, &checkup{unset, "provider", s.Name, fmt.Sprintf("start its server at %s or set %s, and use %s", s.Address, s.URLVars[0], use)})
		case set == "":
			rest = append(rest, &checkup{unset, "provider", s.Name, fmt.Sprintf("set %s, and use %s", s.KeyVars[0], use)})
		case s.Problem != "":
			ready = append(ready, &checkup{impaired, "provider", s.Name, s.Problem})
		default:
			ready = append(ready, &checkup{untried, "provider", s.Name, fmt.Sprintf("%s is set, for %s; use %s", set, s.Address, use)})
		}
	}
	return append(ready, rest...)
}
