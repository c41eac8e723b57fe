// Package wefttest tests graphs without a model, a network or a database. [Run]
// runs a graph and [Node] one of its nodes, [Crash] kills a run at each step, and
// [Replay] checks today's code against an exported thread. All of them set
// [weft.RunOptions.Check], so a node that changes its state in place fails.
package wefttest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/recording/archive"
	"github.com/weft/weft/store"
)

// T is the part of [testing.TB] that this package uses.
type T interface {
	// Helper keeps this package's lines out of the place that a failure reports.
	Helper()
	// Context is the parent of each run's context.
	Context() context.Context
	// Errorf fails the test, and lets it go on.
	Errorf(format string, args ...any)
	// Fatalf fails the test, and must not return.
	Fatalf(format string, args ...any)
}

// Options are the settings of a test's runs. A nil *Options is the defaults.
type Options struct {
	// Run is passed to each run. A replay takes only its Context, and the rest
	// from the recording.
	Run weft.RunOptions
	// Wrap adds to the context of each run, such as agent.WithMiddleware does.
	Wrap func(context.Context) context.Context
	// Owner owns the thread; the default is "test". A replay has the recorded one.
	Owner string
	// MayFail has [Run] and [Node] put a run's error in [Result.Err], rather
	// than end the test.
	MayFail bool
}

func (o *Options) orDefault() Options { return *cmp.Or(o, new(Options)) }

func (o Options) wrap(ctx context.Context) context.Context {
	if o.Wrap != nil {
		return o.Wrap(ctx)
	}
	return ctx
}

func (o Options) key() weft.Key { return weft.Key{Owner: cmp.Or(o.Owner, "test"), ID: "test"} }

func (o Options) checked() *weft.RunOptions {
	o.Run.Check = true
	return &o.Run
}

// Result is a thread in memory, after a run.
type Result[S any] struct {
	// Snapshot has the whole state, the next nodes and the open interrupts.
	*weft.Snapshot[S]
	// Path has the top-level node of each step that the run finished. The nodes
	// of a parallel step are sorted and joined, as in "a+b".
	Path []string
	// Err is the run's error, under [Options.MayFail].
	Err error

	t     T
	opts  Options
	store store.Store
	// ahead is how far the thread's clock has been moved.
	ahead  *time.Duration
	thread *weft.Thread[S]
}

// Run runs a graph on a new thread, until it ends or pauses.
func Run[S any](t T, app *weft.App[S], input *weft.Command, opts *Options) *Result[S] {
	t.Helper()
	return start(t, app, opts).Then(input)
}

func start[S any](t T, app *weft.App[S], opts *Options) *Result[S] {
	r := &Result[S]{t: t, opts: opts.orDefault(), store: store.NewMemory(), ahead: new(time.Duration)}
	r.thread = app.Thread(r.store, r.opts.key())
	return r
}

// Then makes another run on the same thread: a new turn, an answer, or nil to
// go on.
func (r *Result[S]) Then(input *weft.Command) *Result[S] {
	r.t.Helper()
	return r.run(input, r.opts.checked())
}

func (r *Result[S]) run(input *weft.Command, opts *weft.RunOptions) *Result[S] {
	r.t.Helper()
	ctx, next := r.context(), *r
	known := len(r.log().Checkpoints)
	_, next.Err = r.thread.Invoke(ctx, input, opts)
	if next.Err != nil && !r.opts.MayFail {
		r.t.Fatalf("wefttest: the run failed: %v", next.Err)
	}
	var err error
	next.Snapshot, err = r.thread.State(ctx)
	if err != nil {
		r.t.Fatalf("wefttest: %v", err)
	}
	next.Path = []string{}
	for _, c := range r.log().Checkpoints[known:] {
		if c.Scope.Task == nil && c.Source == journal.Loop && !slices.Contains(c.Ran, weft.Start) {
			next.Path = append(next.Path, strings.Join(slices.Sorted(slices.Values(c.Ran)), "+"))
		}
	}
	return &next
}

func (r *Result[S]) log() *journal.Journal {
	r.t.Helper()
	j, err := journal.Read(r.t.Context(), r.store, r.thread.Key())
	if err != nil {
		r.t.Fatalf("wefttest: %v", err)
	}
	return j
}

// AssertPath fails the test unless the run's Path is exactly this one.
func (r *Result[S]) AssertPath(nodes ...string) {
	r.t.Helper()
	if !slices.Equal(r.Path, nodes) {
		r.t.Errorf("wefttest: the run took another path\n got: %s\nwant: %s", strings.Join(r.Path, " → "), strings.Join(nodes, " → "))
	}
}

// Export writes the thread to a file, for [Replay] or `weft threads import`.
func (r *Result[S]) Export(path string) {
	r.t.Helper()
	var file bytes.Buffer
	err := archive.Export(r.t.Context(), &file, r.store, r.thread.Key())
	if err == nil {
		err = os.WriteFile(path, file.Bytes(), 0o600)
	}
	if err != nil {
		r.t.Fatalf("wefttest: exporting the thread: %v", err)
	}
}

// Node runs one node, and its routers, on a state. The result has the state
// after it and the nodes that would be next, or the node's interrupts.
func Node[S any](t T, app *weft.App[S], name string, state S, opts *Options) *Result[S] {
	t.Helper()
	input, err := overwrite(state)
	if err != nil {
		t.Fatalf("wefttest: the state cannot be written as a JSON object: %v", err)
	}
	r := start(t, app, opts)
	once := r.opts.checked()
	once.BreakBefore, once.BreakAfter = []string{name}, []string{name}
	// Stopping first, and going on, passes a breakpoint of the graph's own too.
	r = r.run(input.Goto(name), once)
	if r.Err != nil {
		return r
	}
	return r.run(nil, once)
}

// overwrite returns the writes that give an empty thread this state.
func overwrite(state any) (*weft.Command, error) {
	var fields map[string]json.RawMessage
	if err := jsonx.Convert(state, &fields); err != nil {
		return nil, err
	}
	update := map[string]any{}
	for name, value := range fields {
		update[name] = map[string]any{journal.OverwriteKey: value}
	}
	raw, err := jsonx.Marshal(update)
	if err != nil {
		return nil, err
	}
	return weft.ParseUpdate(raw)
}
