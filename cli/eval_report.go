package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/recording/evaluation"
	"github.com/weft/weft/internal/text/excerpt"
)

// progressBar shows how far an evaluation is: on a terminal in place, and else by a line for each tenth.
type progressBar struct {
	*program
	quiet, begun bool
	tenths       int
}

func (b *progressBar) show(s evaluation.Summary) {
	const width = 20
	if !b.begun && s.Resumed {
		b.notef("Going on with the evaluation %s; --fresh starts anew.", s.ID)
	}
	b.begun = true
	total := s.Trials.Total()
	done := total - s.Trials.Unfinished
	filled := width * done / total
	line := fmt.Sprintf("[%s%s] %d/%d, %d failed, %s",
		strings.Repeat("#", filled), strings.Repeat(" ", width-filled), done, total, s.Trials.Failed, spendOf(s))
	switch _, onScreen := terminal(b.stderr); {
	case b.quiet:
	case onScreen:
		fmt.Fprint(b.stderr, "\r\x1b[K"+line)
	case 10*done/total > b.tenths:
		b.tenths = 10 * done / total
		b.notef("%s", line)
	}
}

func (b *progressBar) clear() {
	if _, onScreen := terminal(b.stderr); onScreen && b.begun && !b.quiet {
		fmt.Fprint(b.stderr, "\r\x1b[K")
	}
}

func spendOf(s evaluation.Summary) string {
	return fmt.Sprintf("%s, %s", counted(s.Usage.InputTokens+s.Usage.OutputTokens, "token"), dollars(s.Usage.Cost))
}

// describe returns a report for people: a line for each case, and more for one that has not passed.
func (e *evalCommand) describe(r *evaluation.Report, baseline *evaluation.Baseline) string {
	var b strings.Builder
	put := func(format string, args ...any) {
		b.WriteString(excerpt.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	labels := map[evaluation.Status]string{
		evaluation.Passed: "pass", evaluation.Failed: "FAIL", evaluation.Errored: "ERROR", evaluation.Unfinished: "left",
	}
	var neutral []string
	for _, o := range r.Cases {
		put("%-5s %s%s", labels[o.Status], o.ID, remarkOn(o, baseline))
		for _, t := range o.Trials {
			neutral = append(neutral, t.Neutral...)
		}
		t := o.Telling()
		for _, reason := range t.Reasons {
			put("      %s", reason)
		}
		if o.Status == evaluation.Failed && t.Answer != "" {
			put("      answer: %s", excerpt.Line(t.Answer, 300))
		}
		if o.Status == evaluation.Failed || o.Status == evaluation.Errored {
			put("      trace: %s", e.traceHint(t.ThreadID))
		}
	}
	put("")
	if len(neutral) > 0 {
		put("Not run, and without a result in their case: %s.", strings.Join(slices.Compact(slices.Sorted(slices.Values(neutral))), ", "))
	}
	counts := fmt.Sprintf("%d of %d passed, %d failed, %s", r.Passed, r.Total(), r.Failed, counted(r.Errors, "error"))
	if r.Unfinished > 0 {
		counts += fmt.Sprintf(", %d left", r.Unfinished)
	}
	put("%s; %s, %s in runs.", counts, spendOf(r.Summary), lengthOf(r.Time))
	if r.Interval != nil {
		put("%s", describeRepeats(r))
	}
	if r.Judge != "" {
		put("The judge was %s.", r.Judge)
	}
	if baseline != nil {
		put("Against the baseline: %s.", counted(len(r.Regressions), "regression"))
	}
	return b.String()
}

// remarkOn says how often a repeated case passed, and how it compares with the baseline.
func remarkOn(o evaluation.Outcome, baseline *evaluation.Baseline) (remark string) {
	if len(o.Trials) > 1 {
		others := slices.DeleteFunc(slices.Clone(o.Trials), func(t evaluation.Trial) bool { return t.Status == evaluation.Passed })
		remark = fmt.Sprintf("  %d/%d", len(o.Trials)-len(others), len(o.Trials))
	}
	if baseline == nil {
		return remark
	}
	switch passed, known := baseline.Passed[o.ID]; {
	case !known:
		remark += "  (not in the baseline)"
	case o.Status == evaluation.Failed && passed:
		remark += "  (a regression)"
	case o.Status == evaluation.Failed:
		remark += "  (as in the baseline)"
	case o.Passed && !passed:
		remark += "  (fixed)"
	}
	return remark
}

func describeRepeats(r *evaluation.Report) string {
	var costs []*float64
	var times []int64
	for n := range r.Repeat {
		round := r.Round(n)
		costs, times = append(costs, round.Usage.Cost), append(times, round.Time)
	}
	graded := r.Trials.Passed + r.Trials.Failed
	text := fmt.Sprintf("%d of %d trials passed: %.0f%%, with a 95%% interval of %.0f%% to %.0f%%. A round took %s to %s",
		r.Trials.Passed, graded, 100*float64(r.Trials.Passed)/float64(graded), 100*r.Interval[0], 100*r.Interval[1],
		lengthOf(slices.Min(times)), lengthOf(slices.Max(times)))
	if r.Usage.Cost != nil {
		slices.SortFunc(costs, func(a, b *float64) int { return cmp.Compare(*a, *b) })
		text += fmt.Sprintf(", and cost %s to %s", dollars(costs[0]), dollars(costs[len(costs)-1]))
	}
	return text + "."
}

func lengthOf(milliseconds int64) time.Duration {
	d := time.Duration(milliseconds) * time.Millisecond
	if d > time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d
}
