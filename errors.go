package weft

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/internal/engine"
)

// Why a graph, an input or a run was refused. Tell them apart with [errors.Is].
var (
	// ErrInvalidGraph is wrapped by the error of [Graph.Compile].
	ErrInvalidGraph = errors.New("invalid graph")
	// ErrBadWrite means a write to an unknown field, of the wrong type, or of
	// a value that cannot be stored.
	ErrBadWrite = errors.New("bad write")
	// ErrConflict means that two tasks of one step replaced the same field.
	ErrConflict = errors.New("conflicting writes")
	// ErrUnknownKey means a removal from a keyed list of a key that it lacks.
	ErrUnknownKey = errors.New("unknown key")
	// ErrBadRoute means that a node or a router chose where it cannot go.
	ErrBadRoute = errors.New("bad route")
	// ErrNoParent means that a top-level node addressed an enclosing graph.
	ErrNoParent = errors.New("there is no enclosing graph")
	// ErrUnknownNode means that an option or a stored task names no node.
	ErrUnknownNode = errors.New("unknown node")
	// ErrRecursionLimit means that a run took too many steps.
	ErrRecursionLimit = errors.New("recursion limit reached")
	// ErrBudget means that a [Budget] has too little left for a call.
	ErrBudget = errors.New("budget reached")
	// ErrDrained means that a run stopped between steps because it was asked
	// to, by [RunOptions.Drain]. It can be continued.
	ErrDrained = errors.New("the run was drained")
	// ErrInterrupted is what [Interrupt], [Sleep] and [WaitFor] return while they
	// wait. A node passes it on; the run then ends as [Interrupted], with no error.
	ErrInterrupted = errors.New("waiting for an answer")
	// ErrExpired is what [Interrupt] returns for a [Question] that nobody answered
	// in time.
	ErrExpired = errors.New("the question has expired")
	// ErrWaiting means that a thread which waits for others cannot hold an input.
	ErrWaiting = errors.New("the thread is waiting")
	// ErrBadAnswer means that an interrupt refused its answer, and still waits.
	ErrBadAnswer = errors.New("the answer was refused")
	// ErrNotWaiting means that no open interrupt matches an answer.
	ErrNotWaiting = errors.New("nothing waits for this answer")
	// ErrAmbiguous means that an answer needs an interrupt's id, or an update
	// a node's name.
	ErrAmbiguous = errors.New("ambiguous")
	// ErrNoInput means that there is neither an input nor a run to continue.
	ErrNoInput = errors.New("no input")
	// ErrNoThread means that an operation needs a thread and has none.
	ErrNoThread = errors.New("this needs a thread")
	// ErrThreadExists means that a [Copy] would replace a thread.
	ErrThreadExists = errors.New("the thread exists already")
	// ErrVersion means that a stored state has a version or a field that the
	// graph cannot read.
	ErrVersion = errors.New("the stored state has another version")
	// ErrStore wraps every failure to read or write a thread's log.
	ErrStore = errors.New("the store failed")
	// ErrOutcomeUnknown is returned by [AtMostOnce] for a call that an earlier
	// try began and did not finish, or made with another input.
	ErrOutcomeUnknown = errors.New("the call was cut off, so its outcome is unknown")
)

// NodeError is the failure of a node, or of its router.
type NodeError struct {
	// Path is the node's name, after those of the nodes around it.
	Path []string
	// Err is the cause, which [errors.Is] and [errors.As] see.
	Err error
}

// Error names the node and the cause.
func (e *NodeError) Error() string {
	where := "node " + strings.Join(e.Path, "/")
	if where == "node "+Start {
		where = "input"
	}
	return fmt.Sprintf("weft: %s: %s", where, strings.TrimPrefix(e.Err.Error(), "weft: "))
}

// Unwrap returns the cause.
func (e *NodeError) Unwrap() error { return e.Err }

// PanicError is a panic in a node, a router or a reducer.
type PanicError struct {
	// Value is what was passed to panic.
	Value any
	// Stack is the trace of the goroutine that panicked, from [runtime/debug.Stack].
	Stack []byte
}

// Error gives the panic's value, without the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Halts reports whether err, met by code running under ctx, must be passed on
// to the engine rather than handled or retried: an interrupt, a cancellation,
// a drain, a budget stop, a failure of the store, an outage in an evaluation, or
// a called graph's [Command.Parent].
func Halts(ctx context.Context, err error) bool {
	return err != nil && (errors.Is(err, ErrBudget) || suspends(ctx, err))
}

// suspends is Halts without budget stops, which a node's OnError may handle.
func suspends(ctx context.Context, err error) bool {
	var up *jump
	return ctx.Err() != nil || errors.As(err, &up) ||
		errors.Is(err, ErrInterrupted) || errors.Is(err, ErrDrained) || errors.Is(err, ErrStore) || errors.Is(err, engine.ErrOutage)
}

// fail returns an error of the given kind.
func fail(kind error, format string, args ...any) error {
	return fmt.Errorf("weft: %w: %w", kind, fmt.Errorf(format, args...))
}
