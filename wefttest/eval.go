package wefttest

import (
	"cmp"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/recording/evaluation"
	"github.com/weft/weft/internal/recording/trace"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// EvalOptions are the settings of [Eval], as the flags of `weft eval` are. A nil
// *EvalOptions is the defaults.
type EvalOptions struct {
	// Options apply to each run. Owner is the user whose evaluation it is, and MayFail is not used.
	Options
	// Judge grades the cases that have a rubric.
	Judge llm.Model
	// Baseline is a file from `weft eval --json`. With it, only a case that passed there fails the test.
	Baseline string
	// Repeat is how often each case is tried, and Parallel how many trials run at once: by default 1 and 4.
	Repeat, Parallel int
	// MaxTokens and MaxCost limit the whole evaluation. Zero is no limit.
	MaxTokens int64
	MaxCost   float64
	// Allow names tools, remote agents and records that are to run, as they only read.
	Allow []string
	// Store, if set, keeps the evaluation, so that one that was stopped goes on.
	Store store.Store
}

// Eval tries app on a file of cases, as `weft eval` does, whatever agent they name. Only
// tools that are ReadOnly run. Each case that does not pass fails the test, with its trace.
func Eval(t T, app weft.Compiled, path string, opts *EvalOptions) {
	t.Helper()
	o := *cmp.Or(opts, new(EvalOptions))
	suite, err := evaluation.Read(path)
	if err != nil {
		t.Fatalf("wefttest: %v", err)
	}
	var baseline *evaluation.Baseline
	if o.Baseline != "" {
		baseline, err = suite.ReadBaseline(o.Baseline)
		if err != nil {
			t.Fatalf("wefttest: %v", err)
		}
	}
	db, user := cmp.Or[store.Store](o.Store, store.NewMemory()), o.key().Owner
	report, err := evaluation.Run(o.wrap(t.Context()), suite, evaluation.Options{
		Store: db, User: user, Judge: o.Judge, Allowed: o.Allow,
		Repeat: o.Repeat, Parallel: o.Parallel, MaxTokens: o.MaxTokens, MaxCost: o.MaxCost,
		Agent: func(string) (evaluation.Agent, error) {
			return evaluation.Agent{Name: app.Untyped().Name(), App: app, Run: *o.checked()}, nil
		},
	})
	if err != nil {
		t.Fatalf("wefttest: %v", err)
	}
	if baseline != nil {
		report.Compare(baseline)
	}
	for _, outcome := range report.Cases {
		if outcome.Passed || outcome.Status == evaluation.Failed && !report.Fails(outcome) {
			continue
		}
		trial, tree := outcome.Telling(), ""
		if j, err := journal.Read(t.Context(), db, store.Key{Owner: evaluation.Owner(user), ID: trial.ThreadID}); err == nil {
			tree = trace.Of(j).String()
		}
		t.Errorf("wefttest: the case %q ended as %s: %s\nanswer: %s\n%s",
			outcome.ID, outcome.Status, strings.Join(trial.Reasons, "; "), trial.Answer, tree)
	}
}
