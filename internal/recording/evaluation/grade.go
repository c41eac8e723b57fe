package evaluation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/recording/trace"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/store"
)

// How much of a trial's texts is reported. Its trace has them whole.
const (
	answerBytes = 2000
	reasonBytes = 600
)

// grade plays the trial, or what is left of it, and checks it.
func (t *trial) grade(ctx context.Context) Trial {
	answer, failure := t.play(ctx)
	out := Trial{ThreadID: t.thread.Key().ID, Answer: excerpt.Ends(answer, answerBytes), Tools: []string{}, Reasons: []string{}}
	j, err := t.log(ctx)
	if err != nil {
		return out.ended(Errored, err.Error())
	}
	tree, calls := trace.Of(j), callsOf(j)
	out.describe(tree, calls)
	if failure != nil {
		out.Spoilt = errors.Is(failure, errCut)
		return out.ended(statusOf(ctx, failure), cmp.Or(context.Cause(ctx), failure).Error())
	}
	reasons := t.Expect.check(answer, out.Tools, store.Usage(tree.Usage))
	if t.limit != "" && len(t.Expect.Contains) == 0 && t.Expect.Judge == "" { // No check has read the answer.
		reasons = append(reasons, fmt.Sprintf("the turn was cut short by the agent's limit on %s", t.limit))
	}
	if len(reasons) == 0 && t.Expect.Judge != "" { // A trial that has failed is not worth a judge's fee.
		v, failure := t.judge(ctx, answer, calls)
		if j, err := readLog(ctx, t.store, t.judgeKey()); err == nil {
			out.JudgeUsage = transcript.UsageOf(store.Usage(trace.Of(j).Usage))
		}
		if failure != nil && ctx.Err() != nil {
			return out.ended(Unfinished, context.Cause(ctx).Error())
		}
		if failure != nil {
			return out.ended(Errored, failure.Error())
		}
		if !v.Pass {
			reasons = append(reasons, "the judge says: "+v.Reason)
		}
	}
	switch {
	case len(reasons) > 0:
		return out.ended(Failed, reasons...)
	case t.Expect.MaxCost != nil && tree.Usage.Unpriced > 0:
		return out.ended(Errored, "max_cost cannot be checked, as a model has no known price; give it one")
	}
	return out.ended(Passed)
}

// describe fills in what the trial's thread has done.
func (t *Trial) describe(tree *trace.Trace, calls []call) {
	t.Usage = transcript.UsageOf(store.Usage(tree.Usage))
	add := func(names *[]string, name string) {
		if !slices.Contains(*names, name) {
			*names = append(*names, name)
		}
	}
	for _, c := range calls {
		add(&t.Tools, c.Name)
		if c.Neutral {
			add(&t.Neutral, c.Name)
		}
	}
	for _, run := range tree.Runs {
		t.Time += run.Latency
		walk(run, func(s *trace.Span) {
			isNode := func(child *trace.Span) bool { return child.Kind == trace.Node }
			switch {
			case s.Route != nil && s.Route.Next != "FINISH":
				add(&t.Tools, s.Route.Next)
			case s.Kind != trace.Run && s.Name != "" && slices.ContainsFunc(s.Children, isNode): // It is a worker.
				add(&t.Tools, s.Name)
			}
		})
	}
}

func (t Trial) ended(status Status, reasons ...string) Trial {
	const most = 10
	t.Status = status
	for _, reason := range reasons[:min(len(reasons), most)] {
		t.Reasons = append(t.Reasons, excerpt.Head(strings.TrimPrefix(reason, "weft: "), reasonBytes))
	}
	if len(reasons) > most {
		t.Reasons = append(t.Reasons, fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return t
}
