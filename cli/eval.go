package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/recording/evaluation"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool/docs"
)

// evalCommand is `weft eval`, with its flags.
type evalCommand struct {
	*program
	agent, judge, baseline, junit string
	repeat, parallel              int
	tokens                        limit[int64]
	cost                          limit[float64]
	allowed                       names
	fresh, json, quiet            bool
}

func (p *program) evalCommand() *cobra.Command {
	e := &evalCommand{program: p}
	cmd := &cobra.Command{
		Use: "eval CASES", Short: "Try an agent on a file of cases, without effects, and count what passes", Args: arguments("CASES"),
		Long: "Try an agent on a file of cases, in JSON Lines or CSV. Only tools that are known to read really run.\n" +
			"The exit status is 1 if a case fails, 2 for a mistake in the file, and else 3 if some are left without a result.\n" +
			"The same command then goes on, without paying again.",
		Example: `  echo '{"id": "sum", "input": "17 * 23?", "expect": {"contains": ["391"], "tools": ["calculator"]}}' > cases.jsonl` +
			"\n  " + p.name + " eval cases.jsonl --json > good.json\n  " + p.name + " eval cases.jsonl --baseline good.json",
		RunE: func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&e.agent, "agent", "", "the `NAME` of the agent, for the cases that name none")
	flags.StringVar(&e.judge, "judge", "", "the `MODEL` that grades by a rubric (default the default model, whatever --model says)")
	flags.StringVar(&e.baseline, "baseline", "", "fail only for cases that passed in this `FILE`, from --json")
	flags.StringVar(&e.junit, "junit", "", "also write JUnit XML to this `FILE`")
	flags.IntVar(&e.repeat, "repeat", 1, "try each case `N` times")
	flags.IntVar(&e.parallel, "parallel", 4, "try `N` at once")
	flags.Var(&e.tokens, "max-tokens", "stop within `N` tokens in all")
	flags.Var(&e.cost, "max-cost", "stop within this many `DOLLARS` in all")
	flags.Var(&e.allowed, "allow", "really run this `TOOL`, remote agent or record, which only reads (repeatable)")
	flags.BoolVar(&e.fresh, "fresh", false, "start anew, though the last such evaluation is unfinished")
	flags.BoolVar(&e.json, "json", false, "print one JSON object, which serves as a baseline")
	flags.BoolVarP(&e.quiet, "quiet", "q", false, "show no progress")
	return cmd
}

func (e *evalCommand) run(ctx context.Context, path string) error {
	if e.repeat < 1 || e.repeat > evaluation.MaxRepeat || e.parallel < 1 {
		return usagef("--repeat is from 1 to %d, and --parallel at least 1", evaluation.MaxRepeat)
	}
	database, _ := e.databaseName() // Its error comes when it is opened.
	if sameFile(e.junit, path) || sameFile(e.junit, e.baseline) || sameFile(e.junit, database) {
		return usagef("--junit names a file that this command reads; name another")
	}
	suite, err := evaluation.Read(path)
	if err != nil {
		return usageError{err}
	}
	var baseline *evaluation.Baseline
	if e.baseline != "" {
		baseline, err = suite.ReadBaseline(e.baseline)
		if err != nil {
			return usageError{err}
		}
	}
	opts, err := e.options(ctx, suite)
	if err != nil {
		return err
	}
	if baseline != nil && baseline.Judge != "" && opts.Judge != nil && baseline.Judge != opts.Judge.Info().String() {
		e.notef("The judge is %s, but the baseline's was %.100q; --judge keeps it the same.", opts.Judge.Info(), baseline.Judge)
	}
	if e.junit != "" { // Nothing is spent for a report that cannot be written, and no old one is left.
		if err := os.WriteFile(e.junit, nil, 0o600); err != nil {
			return usagef("--junit: %w", err)
		}
	}
	bar := &progressBar{program: e.program, quiet: e.quiet}
	opts.Progress = bar.show
	report, err := evaluation.Run(ctx, suite, opts)
	bar.clear()
	if _, wrong := errors.AsType[*evaluation.Mistakes](err); wrong {
		return usageError{err}
	}
	if err != nil {
		return err
	}
	if baseline != nil {
		report.Compare(baseline)
	}
	return e.finish(report, baseline)
}

func (e *evalCommand) options(ctx context.Context, suite *evaluation.Suite) (opts evaluation.Options, err error) {
	file, err := e.configFile(config.Load)
	if err != nil {
		return opts, err
	}
	rt := e.openRuntime(file, config.Options{})
	opts = evaluation.Options{
		User: e.flags.user, WrapStore: rt.WrapStore, Allowed: e.allowed, Repeat: e.repeat, Parallel: e.parallel,
		MaxTokens: e.tokens.value, MaxCost: e.cost.value, Fresh: e.fresh,
		Agent: func(name string) (evaluation.Agent, error) { return e.buildAgent(ctx, rt, suite, name) },
	}
	opts.Recipe, err = file.Digest()
	if err != nil {
		return opts, err
	}
	if slices.ContainsFunc(suite.Cases, func(c evaluation.Case) bool { return c.Expect.Judge != "" }) {
		opts.Judge, err = e.judgeModel(file, rt)
		if err != nil {
			return opts, fmt.Errorf("the judge: %w", err)
		}
	}
	opts.Store, err = e.store(ctx)
	return opts, err
}

// judgeModel is not changed by --model, so that two models are compared under one judge.
func (e *evalCommand) judgeModel(file *config.File, rt *config.Runtime) (llm.Model, error) {
	if e.judge != "" {
		return rt.Model(e.judge)
	}
	name, err := file.DefaultModel(e.hasOllama())
	if err != nil {
		return nil, usagef("there is no default model, and --model names only the agent's; name the judge with --judge")
	}
	if !e.quiet {
		e.notef("The judge is the default model, %s. Choose another with --judge.", name)
	}
	return rt.Model(name)
}

// buildAgent returns the agent of the cases that have this name, which may be empty.
func (e *evalCommand) buildAgent(ctx context.Context, rt *config.Runtime, suite *evaluation.Suite, name string) (evaluation.Agent, error) {
	a, err := e.findAgent(rt, cmp.Or(name, e.agent), func(name string) (*config.Agent, error) { return rt.Agent(ctx, name) })
	if _, unknown := errors.AsType[unknownAgent](err); unknown {
		err = usageError{err}
	}
	if err != nil {
		return evaluation.Agent{}, err
	}
	_, own := e.cfg.Graphs[a.Name]
	if own && e.flags.model != "" {
		return evaluation.Agent{}, usagef("the agent %s is compiled into this program, so --model cannot change it", a.Name)
	}
	if !own { // A program's graph may have tools and records that it does not list.
		e.noteUnknownTools(suite, name, a, rt.Names())
	}
	return evaluation.Agent{Name: a.Name, App: a.App, Models: a.Models, Run: weft.RunOptions{
		RecursionLimit: a.RecursionLimit, Context: e.cfg.Context, ReadText: docs.Text, Metadata: map[string]any{keyAgent: a.Name},
	}}, nil
}

// noteUnknownTools warns of the names that would do nothing, in the cases that name this agent.
func (e *evalCommand) noteUnknownTools(suite *evaluation.Suite, named string, a *config.Agent, agents []string) {
	noted := map[string]bool{}
	note := func(place, name string) {
		if !noted[name] && !slices.Contains(a.Tools, name) && !slices.Contains(agents, name) && !transcript.IsFileTool(name) {
			e.notef("%s names %.64q, which %s does not have; its tools are: %s", place, name, a.Name, strings.Join(a.Tools, ", "))
		}
		noted[name] = true
	}
	for _, name := range e.allowed {
		note("--allow", name)
	}
	for _, c := range suite.Cases {
		if c.Agent != named {
			continue
		}
		place := fmt.Sprintf("%s: line %d", suite.Path, c.Line)
		for _, name := range c.Expect.NotTools {
			note(place, name)
		}
		for _, result := range c.Results {
			note(place, result.Tool)
		}
	}
}

// finish writes the report, and returns the exit status.
func (e *evalCommand) finish(report *evaluation.Report, baseline *evaluation.Baseline) (err error) {
	if e.json {
		err = e.printJSON(report)
	} else {
		err = e.printf("%s", e.describe(report, baseline))
	}
	if e.junit != "" {
		xml, failure := report.JUnit(e.traceHint)
		err = cmp.Or(err, failure, os.WriteFile(e.junit, xml, 0o600))
	}
	if !report.Complete {
		e.notef("Not every case has a result. The same command goes on with the rest, and pays nothing again.")
	}
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(report.Cases, report.Fails):
		return exit(exitFailure)
	case !report.Complete:
		return exit(exitWaiting)
	}
	return nil
}

// traceHint returns the command that shows a trial's trace.
func (e *evalCommand) traceHint(threadID string) string {
	asOwner := *e.program
	asOwner.flags.user, asOwner.flags.config = evaluation.Owner(e.flags.user), ""
	return asOwner.hint("trace", threadID)
}
