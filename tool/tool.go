// Package tool turns typed Go functions into tools that a model can call. Its
// subpackages hold ready-made ones.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/llm"
)

// Tool is something that a model can call. Make one with [New], or fill in
// the fields when the schema is only known at run time.
type Tool struct {
	// Name has 1 to 64 letters, digits, underscores or hyphens.
	Name string
	// Description tells the model what the tool does, and when to call it.
	Description string
	// Schema is the JSON Schema of the arguments, an object.
	Schema json.RawMessage
	// Run does the work, with arguments that fit Schema. Its error goes back
	// to the model as the call's result, so it must hold no secret.
	Run func(ctx context.Context, args json.RawMessage) (Result, error)

	// Timeout bounds one call. Zero means two minutes, not counting the time for
	// which it runs an agent or another graph. A negative value means no limit.
	Timeout time.Duration
	// MaxResult is the most bytes of a result that the model gets at once. An
	// agent makes a longer one a file, and shows its start. Zero means 32 KiB,
	// and a negative value no limit.
	MaxResult int
	// AtMostOnce is for tools whose effect must not be repeated. A call that
	// was in flight at a crash is then not run again; the model is told that
	// its outcome is unknown.
	AtMostOnce bool
	// ReadOnly says that the tool changes nothing but the thread and its owner's
	// items. An evaluation runs such a tool, and stands in for any other.
	ReadOnly bool
	// Logic is for a tool that reaches the outside world only through model
	// calls, other tools and graphs. A replay runs it; see [weft.RecordLogic].
	Logic bool
	// Source says where the text of its results comes from, and so which of the
	// web addresses in them read_page will open.
	Source Source
}

// Source is where the text of a tool's results comes from.
type Source int

const (
	// Mixed results may repeat what the model has handed to this tool or to another.
	// An address counts as given unless the model has written its host in a call.
	Mixed Source = iota
	// Retrieved results are what others have published, and the tool keeps nothing.
	// An address counts unless it stands in the call's own arguments.
	Retrieved
	// Composed results are whatever the model wants, as those of an interpreter are.
	// Only [Result.Addresses] count.
	Composed
)

// Result is what a tool returns.
//
// A call that is reused after a restart gives its Artifact as decoded JSON, not as
// the tool's own type.
type Result struct {
	// Content is the text that the model gets.
	Content string `json:"content"`
	// IsError marks Content as the report of a failure.
	IsError bool `json:"is_error,omitempty"`
	// Files names files of the thread that the model is to be shown with Content, such
	// as a picture that the tool has written with [weft.FilesOf].
	Files []string `json:"files,omitempty"`
	// Artifact is kept, as JSON, in the tool's message. No model sees it.
	Artifact any `json:"artifact,omitempty"`
	// Update writes to the state of the agent that called the tool. It can also
	// hand over to another node, with Goto and Parent.
	Update *weft.Command `json:"update,omitempty"`
	// EndTurn makes Content the agent's answer, without another model call.
	EndTurn bool `json:"end_turn,omitempty"`
	// Addresses, for a [Composed] tool, are the web addresses in Content that no
	// model made up.
	Addresses []string `json:"addresses,omitempty"`

	// limit is the tool's MaxResult, if Content is longer.
	limit int
}

// New makes a tool of fn. The schema comes from A, a struct: a field is
// required unless its json tag says omitempty, and its jsonschema tag
// describes it to the model. A tag such as enum:"low,high" lists its values. R is a string, a [Result], or any other type,
// which the model gets as JSON.
//
// New panics if A has no JSON Schema, as that is a mistake in the program.
//
// The jsonschema tag can hold keywords instead:
// "enum=north,enum=south,description=where", and minimum and maximum too. Unknown
// keys in the arguments are refused. If fn ignores its context, it is left running
// two seconds after its time-out.
func New[A, R any](name, description string, fn func(context.Context, A) (R, error)) *Tool {
	s, err := schema.For(reflect.TypeFor[A]())
	if err != nil {
		panic(fmt.Sprintf("tool: the arguments of %q have no JSON Schema: %v", name, err))
	}
	run := func(ctx context.Context, raw json.RawMessage) (Result, error) {
		var args A
		if err := jsonx.Unmarshal(raw, &args); err != nil {
			return Result{}, fmt.Errorf("invalid arguments: %w", err)
		}
		out, err := fn(ctx, args)
		if err != nil {
			return Result{}, err
		}
		return resultOf(out)
	}
	return &Tool{Name: name, Description: description, Schema: s, Run: run}
}

func resultOf(out any) (Result, error) {
	switch out := out.(type) {
	case Result:
		return out, nil
	case *Result:
		if out == nil {
			return Result{}, nil
		}
		return *out, nil
	case string:
		return Result{Content: out}, nil
	}
	data, err := jsonx.Marshal(out)
	if err != nil {
		return Result{}, fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	return Result{Content: string(data)}, nil
}

// Spec returns the tool as a model is told of it.
func (t *Tool) Spec() llm.ToolSpec {
	return llm.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.Schema}
}
