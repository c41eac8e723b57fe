package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
)

const (
	defaultTimeout = 2 * time.Minute
	// grace is how long a tool gets to return once its context has ended.
	grace = 2 * time.Second
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// drafts are the values of $schema that the checker knows.
var drafts = []string{"", "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"}

// Validate reports why providers would refuse the tool, or it could not run.
func (t *Tool) Validate() error {
	var object struct {
		Type  any
		Draft string `json:"$schema"`
	}
	switch {
	case t == nil:
		return errors.New("tool: a tool is nil")
	case !validName.MatchString(t.Name):
		return fmt.Errorf("tool: %q cannot name a tool; use 1 to 64 ASCII letters, digits, _ or -", t.Name)
	case t.Run == nil:
		return fmt.Errorf("tool: %s has no Run function", t.Name)
	case json.Unmarshal(t.Schema, &object) != nil || object.Type != "object":
		return fmt.Errorf(`tool: the arguments of %s must be a struct, or a schema with "type": "object"`, t.Name)
	case !slices.Contains(drafts, object.Draft):
		return fmt.Errorf(`tool: the schema of %s follows %q, under which no arguments can be checked; remove its "$schema"`, t.Name, object.Draft)
	}
	return nil
}

// ValidateArguments reports why [Tool.Call] would refuse these arguments. Empty
// ones stand for {}.
func (t *Tool) ValidateArguments(arguments string) error {
	args := argumentsOf(arguments)
	var object map[string]json.RawMessage
	if err := json.Unmarshal(args, &object); err != nil || object == nil {
		return fmt.Errorf("the arguments are not a complete JSON object: %s", excerpt.Head(arguments, 200))
	}
	// A schema from elsewhere may use what the checker lacks. Its author then
	// has the last word.
	if checker, err := schema.Compile(t.Schema); err == nil {
		if err := checker.Check(args); err != nil {
			return fmt.Errorf("the arguments do not fit the tool's schema: %s", excerpt.Head(err.Error(), 1000))
		}
	}
	return nil
}

func argumentsOf(text string) json.RawMessage {
	return json.RawMessage(cmp.Or(strings.TrimSpace(text), "{}"))
}

// Failed returns the result that reports err to the model.
func Failed(err error) Result { return Result{Content: "Error: " + err.Error(), IsError: true} }

// Call runs the tool on the arguments that a model wrote, and records the
// result, so that a node that restarts does not run it again.
//
// Arguments are mended where they can be. Broken ones, and the tool's own error,
// panic or time-out, come back as a Result with IsError, for the model to read.
// The returned error is only ever one for the engine; see [weft.Halts].
func (t *Tool) Call(ctx context.Context, arguments string) (Result, error) {
	err := t.ValidateArguments(arguments)
	if err != nil {
		arguments = schema.MendArguments(t.Schema, arguments)
		err = t.ValidateArguments(arguments)
	}
	if err != nil {
		return Failed(fmt.Errorf("%w. The tool did not run; call it again with valid arguments", err)), nil
	}
	args := argumentsOf(arguments)
	record := weft.Record[Result]
	standIn := engine.StandInOf(ctx)
	if t.Logic || standIn != nil { // The stand-in is asked below, where it learns more than a name.
		record = weft.RecordLogic[Result]
	}
	result, err := record(ctx, engine.ToolRecordPrefix+t.Name, engine.Traced{Head: args}, func(ctx context.Context) (Result, error) {
		if standIn != nil {
			if s := standIn(ctx, t.Name, args, t.ReadOnly || t.Logic); s != nil {
				return Result{Content: s.Text(), IsError: s.IsError}, nil
			}
		}
		if !t.Logic {
			ctx = engine.Reading(ctx)
		}
		result, err := t.run(ctx, args)
		if weft.Halts(ctx, err) {
			return Result{}, err
		}
		if err == nil {
			_, err = jsonx.Marshal(result)
			if err != nil {
				err = fmt.Errorf("the tool ran, but its result cannot be stored as JSON: %w", err)
			}
		}
		if err != nil {
			result = Failed(err)
		}
		return result, nil
	})
	if limit := cmp.Or(t.MaxResult, engine.DefaultMaxResult); limit > 0 && len(result.Content) > limit {
		result.limit = limit
	}
	return result, err
}

// run calls Run under its time-out, or the run's time budget if that is nearer.
func (t *Tool) run(ctx context.Context, args json.RawMessage) (Result, error) {
	deadline := weft.Remaining(ctx).Deadline
	if !deadline.IsZero() && !time.Now().Before(deadline) {
		return Result{}, &llm.BudgetError{Limit: llm.LimitTime}
	}
	if t.AtMostOnce {
		if err := weft.AtMostOnce(ctx); errors.Is(err, weft.ErrOutcomeUnknown) {
			return Result{}, fmt.Errorf("%w. It was not run again; check whether it took effect before you repeat it", err)
		} else if err != nil {
			return Result{}, err
		}
	}
	limit, bound := t.Timeout, context.WithTimeout
	if limit == 0 {
		limit, bound = defaultTimeout, withTimer
	}
	if limit > 0 && !deadline.IsZero() && time.Until(deadline) < limit {
		limit, bound = max(time.Until(deadline), time.Nanosecond), context.WithTimeout
	}
	limited := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = bound(ctx, limit)
		defer cancel()
	}

	type outcome struct {
		result Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		out := outcome{err: errors.New("the tool ended its goroutine")}
		defer func() {
			if v := recover(); v != nil {
				out.err = fmt.Errorf("the tool panicked: %v", v)
			}
			done <- out
		}()
		out.result, out.err = t.Run(limited, args)
	}()
	var out outcome
	select {
	case out = <-done:
	case <-limited.Done():
		// A tool that ignores its context cannot be stopped, only left behind.
		select {
		case out = <-done:
		case <-time.After(grace):
			out.err = limited.Err()
		}
	}
	if out.err != nil && ctx.Err() == nil && limited.Err() != nil && !weft.Halts(ctx, out.err) {
		out.err = fmt.Errorf("the tool timed out after %v", limit.Round(time.Millisecond))
		if t.AtMostOnce {
			out.err = fmt.Errorf("%w; check whether it took effect before you repeat it", out.err)
		}
	}
	return out.result, out.err
}

// Message returns the result as the message that answers call, for a loop of your own. What is
// beyond the tool's MaxResult is cut there, with a notice.
func (r Result) Message(call llm.ToolCall) (llm.Message, error) {
	m := llm.ToolResult(call, r.Content)
	if r.limit > 0 && len(r.Content) > r.limit {
		m.Content = excerpt.Cut(r.Content, r.limit)
	}
	m.IsError, m.Files = r.IsError, r.Files
	if r.Artifact != nil {
		var err error
		m.Artifact, err = jsonx.Marshal(r.Artifact)
		if err != nil {
			return m, fmt.Errorf("tool: the artifact of %s cannot be stored as JSON: %w", call.Name, err)
		}
	}
	return m, nil
}
