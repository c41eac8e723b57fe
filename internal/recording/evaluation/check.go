package evaluation

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/recording/trace"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// grouped matches a number whose digits stand in groups, such as 4,196,994.
var grouped = regexp.MustCompile(`\b\d{1,3}(?:,\d{3})+\b`)

func fold(s string) string {
	return strings.Join(strings.Fields(strings.ToLower(width.Fold.String(s))), " ")
}

// sameName reports whether a case means a tool, however its name is typed.
func sameName(typed, name string) bool { return strings.TrimRight(fold(typed), ".。") == fold(name) }

// holds reports whether an answer has a text, whatever the case and width of its
// letters, its spacing, and the commas that group digits. A whole number is not found inside another.
func holds(answer, text string) bool {
	ungroup := func(s string) string {
		return grouped.ReplaceAllStringFunc(s, func(number string) string { return strings.ReplaceAll(number, ",", "") })
	}
	has := func(answer, text string) bool {
		if strings.Trim(text, "0123456789,") != "" {
			return strings.Contains(answer, text)
		}
		return regexp.MustCompile(`(^|\D)` + text + `($|\D)`).MatchString(answer)
	}
	return has(fold(answer), fold(text)) || has(fold(ungroup(answer)), fold(ungroup(text)))
}

// check returns why a trial fails the checks that need no judge.
func (e Expect) check(answer string, called []string, usage store.Usage) (reasons []string) {
	fail := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	wasCalled := func(typed string) bool {
		return slices.ContainsFunc(called, func(name string) bool { return sameName(typed, name) })
	}
	for _, text := range e.Contains {
		if !holds(answer, text) {
			fail("the answer lacks %.200q", text)
		}
	}
	for _, text := range e.NotContains {
		if holds(answer, text) {
			fail("the answer has %.200q", text)
		}
	}
	for _, name := range e.Tools {
		if !wasCalled(name) {
			fail("%.100s was not called", name)
		}
	}
	for _, name := range e.NotTools {
		if wasCalled(name) {
			fail("%.100s was called", name)
		}
	}
	if e.MaxCalls != nil && float64(usage.Calls) > *e.MaxCalls {
		fail("it made %d model calls, and max_calls is %g", usage.Calls, *e.MaxCalls)
	}
	if e.MaxCost != nil && usage.Cost > *e.MaxCost {
		fail("it cost $%.6f, and max_cost is $%g", usage.Cost, *e.MaxCost)
	}
	return reasons
}

// setupError is a failure of the evaluation, rather than of the agent.
type setupError struct{ error }

// outages are the failures that say nothing of an agent. A request that a provider refuses
// for what is in it is not among them: the agent made it, and would make it again.
var outages = []error{engine.ErrOutage, llm.ErrAuth, weft.ErrStore, store.ErrStale}

// statusOf tells whose fault the error of a run is.
func statusOf(ctx context.Context, err error) Status {
	_, isSetup := errors.AsType[setupError](err)
	switch {
	case ctx.Err() != nil || errors.Is(err, errCut):
		return Unfinished
	case isSetup || slices.ContainsFunc(outages, func(kind error) bool { return errors.Is(err, kind) }):
		return Errored
	}
	return Failed
}

func walk(s *trace.Span, visit func(*trace.Span)) {
	visit(s)
	for _, child := range s.Children {
		walk(child, visit)
	}
}
