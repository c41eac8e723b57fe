package weft

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// Key names a thread: an owner, and the owner's id for it.
type Key = store.Key

// Thread is an App on one stored thread. It is only a name, cheap to make and
// safe for concurrent use; the thread comes to exist with its first run.
//
// One run at a time may write a thread. Of two that overlap, in any processes,
// one fails with [store.ErrStale] at its next save: the older, unless it saves
// between the newer one's reading the thread and its first save.
type Thread[S any] struct {
	g     *graph
	store store.Store
	key   Key
}

// Thread returns the thread with this key in s.
func (a *App[S]) Thread(s store.Store, key Key) *Thread[S] { return &Thread[S]{a.g, s, key} }

// Key returns the thread's key.
func (t *Thread[S]) Key() Key { return t.key }

// Invoke runs the graph on the thread until it ends or pauses. The input is
//
//   - an [Update], to start a new turn, which abandons any unfinished step. While
//     the thread waits for a role, a signal or a timer, it is held until after that;
//   - a [Withdraw], to give up what the thread waits for;
//   - a [Resume] or [Answer], to answer interrupts;
//   - nil, to go on after a wait, a breakpoint, a failure or a crash;
//   - a command with a Goto, to go on with its writes and nodes added to the
//     step. Going to [End] adds only the writes.
//
// An input with an unknown field, a wrong type or an answer that nothing waits
// for stores nothing. Writes beside an answer stay even if the node refuses it.
func (t *Thread[S]) Invoke(ctx context.Context, input *Command, opts *RunOptions) (*Result[S], error) {
	r, err := t.invoke(ctx, input, opts, nil)
	return (*Result[S])(r), err
}

// Stream is Invoke, with events as they happen. The last is an [EventEnd] or
// an error. The run waits for the loop's body, and leaving the loop stops it.
func (t *Thread[S]) Stream(ctx context.Context, input *Command, opts *RunOptions) iter.Seq2[Event[S], error] {
	return stream[S](ctx, func(ctx context.Context, to sink) (*Result[Map], error) {
		return t.invoke(ctx, input, opts, to)
	})
}

func (t *Thread[S]) invoke(ctx context.Context, input *Command, opts *RunOptions, to sink) (*Result[Map], error) {
	r, err := newRun(t.g, opts, to)
	if err != nil {
		return nil, err
	}
	extent := journal.Head
	if r.opts.Keep > 0 { // To prune takes the whole log.
		extent = journal.Whole
	}
	s, err := t.open(ctx, r, extent, r.opts.From)
	if err != nil {
		return nil, err
	}
	defer s.close()
	idle := s.cp != nil && len(s.tasks)+len(s.journal.Held) == 0
	attaches := len(r.opts.Files) > 0 && !s.journal.HasRun(r.opts.RunID)
	if input == nil && idle && !attaches && (r.opts.From == "" || s.beginsBranch()) {
		return s.idleResult(), nil
	}
	if err := s.begin(ctx, input); err != nil {
		return nil, err
	}
	if err := r.attach(ctx); err != nil {
		return nil, err
	}
	s.account = openAccount(nil, r.opts.Budget.within(t.g.Budget), s.journal.Root)
	result, err := r.drive(ctx, s.frame)
	if r.opts.Keep > 0 && r.log.Clean() {
		err = cmp.Or(err, s.prune(context.WithoutCancel(ctx), PruneOptions{Keep: r.opts.Keep}))
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// head is a graph's state at a checkpoint, which is cached with the journal.
type head struct {
	g *graph
	// cp and adopted, which is that of the session, are numbers, as the head outlasts the
	// journal's older checkpoints.
	cp, adopted int
	state       state
	memos       []memo
}

// session is a thread that has been loaded, with its top-level frame.
type session struct {
	*frame
	reader  journal.Reader
	journal *journal.Journal
	// atHead means that the frame was placed at the newest checkpoint.
	atHead bool
	// adopted is the number of a checkpoint whose fields the graph is known to declare.
	adopted int
}

// open loads the thread, and places a frame of r at the checkpoint with this
// id, or at the newest.
func (t *Thread[S]) open(ctx context.Context, r *run, extent journal.Extent, id string) (*session, error) {
	j, err := t.read(ctx, extent, id)
	if err != nil {
		return nil, err
	}
	return t.sessionAt(r, j, id)
}

func (t *Thread[S]) reader() journal.Reader { return journal.ReaderOf(t.store, t.g.threads) }

func (t *Thread[S]) read(ctx context.Context, extent journal.Extent, id string) (*journal.Journal, error) {
	if t.store == nil {
		return nil, fail(ErrNoThread, "the store is nil; pass one to App.Thread")
	}
	if err := t.key.Validate(); err != nil {
		return nil, err
	}
	j, err := t.reader().Open(ctx, t.key, extent, id)
	if err != nil {
		return nil, storeError("reading", t.key, err)
	}
	return j, nil
}

func (t *Thread[S]) sessionAt(r *run, j *journal.Journal, id string) (*session, error) {
	r.store, r.key, r.salt = t.store, t.key, j.Salt
	s := &session{frame: r.root(t.g), reader: t.reader(), journal: j, atHead: true}
	at := j.Root.Head
	if id != "" {
		c := j.Find(id)
		if c == nil || c.Scope != j.Root {
			return nil, fmt.Errorf("weft: the checkpoint %q was %w in the thread %q; "+
				"it may have been pruned", id, store.ErrNotFound, t.key.ID)
		}
		s.atHead = c == at.Visible()
		if !s.atHead {
			at = c.Amended()
		}
	}
	if at == nil {
		return s, nil
	}
	var known map[*journal.Checkpoint]state
	if h, ok := j.Memo.(*head); ok && h.g == t.g && j.Checkpoint(h.cp) != nil {
		known, s.memos = map[*journal.Checkpoint]state{j.Checkpoint(h.cp): h.state}, h.memos
		s.adopted = h.adopted
	}
	current, err := s.stateAt(at, known)
	if err != nil {
		return nil, err
	}
	if err := s.moveTo(at, current); err != nil {
		return nil, err
	}
	if s.atHead {
		s.recall(j)
	}
	return s, nil
}

// close puts the thread back in the cache, unless it holds what was not stored.
func (s *session) close() {
	if log := s.run.log; log != nil && !log.Clean() {
		return
	}
	if s.cp != nil {
		s.journal.Memo = &head{s.g, s.cp.N, s.adopted, s.state, s.memos}
	}
	s.reader.Release(s.journal)
}

// idleResult is the result of continuing a thread that has nothing left to do.
func (s *session) idleResult() *Result[Map] {
	return &Result[Map]{
		Status: Done, Next: []string{}, Interrupts: []OpenInterrupt{}, Usage: s.journal.Root.Spent,
		RunID: s.journal.Run.ID, CheckpointID: s.journal.CheckpointID(s.cp.Visible()),
		layout: s.g.layout, state: s.g.only(s.state, s.g.output), files: s.run.files(s.g),
	}
}

// openLog makes the session a writer, and logs the start of its run. Nothing is
// stored until the first save, which is the run's claim on the thread. continues
// means that the run belongs to the turn under way.
func (s *session) openLog(input *Command, update *UpdateOptions, continues bool) error {
	r, j := s.run, s.journal
	metadata := make(map[string]json.RawMessage, len(r.opts.Metadata))
	for name, value := range r.opts.Metadata {
		raw, err := journal.Encode(value)
		if err != nil {
			return fmt.Errorf("weft: the metadata %q cannot be stored as JSON: %w", name, err)
		}
		metadata[name] = raw
	}
	if continues && j.Run != nil {
		r.opts.inherit(j.Run)
	}
	r.opts.RunID = cmp.Or(r.opts.RunID, rand.Text())
	r.log = journal.NewWriter(r.store, j, metadata)
	r.salt = j.Salt
	given := s.given(input, update, metadata)
	r.log.Log(&journal.Entry{Run: &journal.Run{ID: r.opts.RunID, Graph: s.g.Name, Claims: r.opts.Claims, Given: given}})
	return nil
}

// inherit takes from the run that is continued what the options leave unset.
func (o *RunOptions) inherit(earlier *journal.Run) {
	if o.Claims == nil {
		o.Claims = earlier.Claims
	}
	o.Budget = cmp.Or(o.Budget, Budget(earlier.Budget))
	if o.Budget.Cost == math.MaxFloat64 {
		o.Budget.Cost = math.Inf(1)
	}
}

// given returns what a replay needs in order to start the session's run again.
func (s *session) given(input *Command, update *UpdateOptions, metadata map[string]json.RawMessage) journal.Given {
	o := &s.run.opts
	g := journal.Given{
		MaxConcurrency: o.MaxConcurrency, Budget: journal.Budget(o.Budget),
		BreakBefore: slices.Clone(o.BreakBefore), BreakAfter: slices.Clone(o.BreakAfter),
	}
	g.Budget.Cost = min(g.Budget.Cost, math.MaxFloat64) // JSON has no infinity
	if o.RecursionLimit != defaultRecursionLimit {
		g.RecursionLimit = o.RecursionLimit
	}
	from := o.From
	if update != nil {
		from, g.Update, g.AsNode, g.Inside = update.From, true, update.AsNode, slices.Clone(update.Inside)
	}
	if from != "" {
		g.From = s.journal.Find(from).N
	}
	if input != nil && (update != nil || !input.startsTurn()) && len(input.writes)+len(input.targets) > 0 {
		g.Command, _ = input.result() // one that cannot be stored is refused when it is applied
	}
	for name, value := range metadata {
		if !bytes.Equal(value, s.journal.Thread.Metadata[name]) {
			if g.Metadata == nil {
				g.Metadata = map[string]json.RawMessage{}
			}
			g.Metadata[name] = value
		}
	}
	return g
}

// begin logs the start of a run, and applies its input.
func (s *session) begin(ctx context.Context, input *Command) error {
	r, j := s.run, s.journal
	r.arrival = engine.Arrival(ctx)
	// A run that is started again has had its input, branch and answers applied.
	again := j.HasRun(r.opts.RunID)
	switch {
	case again && j.Run.ID != r.opts.RunID:
		return fmt.Errorf("weft: the run %q is over, and others have followed it; "+
			"give each run an id of its own", r.opts.RunID)
	case again:
		if head := j.Root.Head; s.cp != head {
			if err := s.moveToHead(); err != nil {
				return err
			}
		}
		input, r.answering, r.opts.Files = nil, true, nil
	case input == nil && s.cp == nil:
		return fail(ErrNoInput, "the thread %q is empty, so there is nothing to continue", r.key.ID)
	case input != nil && len(input.answers) > 0 && !s.atHead:
		s.recall(j)
		if len(publicInterrupts(s.waits())) == 0 {
			return fail(ErrNotWaiting, "the earlier checkpoint has no open interrupt; "+
				"run from it with no input, and it asks again")
		}
	}
	holds := input.startsTurn() && s.waitsForOthers()
	if holds && j.Run.Graph != s.g.Name {
		return fail(ErrWaiting, "the graph %q is in the middle of a turn; send this to that graph, or withdraw first", j.Run.Graph)
	}
	continues := holds || !input.startsTurn()
	withdraws := input != nil && input.withdraws
	if err := s.adopt(continues && !withdraws); err != nil {
		return err
	}
	if err := s.openLog(input, nil, continues); err != nil {
		return err
	}
	switch {
	case holds:
		if err := s.hold(input); err != nil {
			return err
		}
		r.answering = true
		return s.goOn(ctx, nil, again)
	case withdraws:
		return s.withdraw(input)
	case continues:
		return s.goOn(ctx, input, again)
	case !s.atHead:
		s.forget()
	case len(j.Held) > 0: // Those came first.
		if err := s.hold(input); err != nil {
			return err
		}
		return s.startHeldTurn()
	}
	return s.accept(input)
}

// goOn readies the step that the session is at, with an input that starts no turn.
func (s *session) goOn(ctx context.Context, input *Command, again bool) error {
	r, j := s.run, s.journal
	if input != nil && len(input.answers) > 0 {
		if err := s.logAnswers(input.answers); err != nil {
			return err
		}
		r.answering = true
	}
	if r.opts.From == "" || r.answering {
		if err := s.endDueWaits(ctx); err != nil {
			return err
		}
	}
	// A branch that an update or a fork has just begun needs no second start.
	begun := s.atHead && (again || r.answering || s.cp == nil || s.beginsBranch())
	branch := r.opts.From != "" && !begun
	if branch && !r.answering {
		s.forget()
	} else {
		s.recall(j)
	}
	if err := s.prepareAll(j); err != nil {
		return err
	}
	if branch {
		s.fork()
	}
	if input == nil {
		return nil
	}
	return s.accept(input)
}

func (s *session) moveToHead() error {
	head := s.journal.Root.Head
	current, err := s.stateAt(head, nil)
	if err != nil {
		return err
	}
	s.atHead, s.migrated = true, nil
	return s.moveTo(head, current)
}
