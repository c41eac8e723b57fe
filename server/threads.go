package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/store"
)

type threadPatch struct {
	Metadata map[string]any `json:"metadata,omitempty"`
	TTL      struct {
		Minutes  float64 `json:"ttl,omitempty"`
		Strategy string  `json:"strategy,omitempty"`
	} `json:"ttl,omitzero"`
}

type threadBody struct {
	threadPatch
	ThreadID   string `json:"thread_id,omitempty"`
	IfExists   string `json:"if_exists,omitempty"`
	Supersteps []struct {
		Updates []stateUpdate `json:"updates"`
	} `json:"supersteps,omitempty"`
}

// reservedPrefix starts the keys of a thread's metadata that are Weft's own, such
// as the options that the command line resumes it with.
const reservedPrefix = "weft_"

func (p *threadPatch) seed() (runs.ThreadSeed, error) {
	if _, err := oneOf("ttl.strategy", p.TTL.Strategy, "delete"); err != nil {
		return runs.ThreadSeed{}, err
	}
	if p.TTL.Minutes < 0 || p.TTL.Minutes > maxTTLMinutes {
		return runs.ThreadSeed{}, invalid("ttl must be from 0 to %d minutes", maxTTLMinutes)
	}
	return runs.ThreadSeed{Metadata: withoutReserved(p.Metadata), TTL: time.Duration(p.TTL.Minutes * float64(time.Minute))}, nil
}

// maxTTLMinutes is about a hundred years.
const maxTTLMinutes = 50_000_000

func withoutReserved(metadata map[string]any) map[string]any {
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return strings.HasPrefix(key, reservedPrefix) })
	return metadata
}

func isUUID(id string) bool { return len(id) == 36 && uuid.Validate(id) == nil }

func (q *request) createThread() (any, error) {
	var b threadBody
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	seed, err := b.seed()
	ifExists, err2 := oneOf("if_exists", b.IfExists, "raise", "do_nothing")
	if err = cmp.Or(err, err2); err == nil && len(b.Supersteps) > 0 {
		err = q.need("supersteps")
	}
	if err != nil {
		return nil, err
	}
	key := q.key(cmp.Or(b.ThreadID, runs.NewID()))
	if !isUUID(key.ID) { // other ids come from POST /chat, or from a run that creates its thread
		if _, err := q.runs.Thread(q.ctx, key); runs.IsNotFound(err) {
			return nil, invalid("thread_id must be a UUID here")
		}
	}
	t, err := q.runs.CreateThread(q.ctx, key, seed)
	switch {
	case err != nil:
		return nil, err
	case t == nil && ifExists == "raise":
		return nil, runs.Refuse(http.StatusConflict, "the thread exists already; use another id, or if_exists: do_nothing")
	case t == nil:
		return q.showThread(key)
	case len(b.Supersteps) == 0:
		return wireThread(t, new(weft.Snapshot[weft.Map])), nil
	}
	for _, step := range b.Supersteps {
		for i := range step.Updates {
			if _, err := q.edit(t, &step.Updates[i]); err != nil {
				_ = q.runs.DeleteThread(context.WithoutCancel(q.ctx), key) // the first error is the one to tell
				return nil, err
			}
		}
	}
	return q.showThread(key)
}

func (q *request) showThread(key store.Key) (wire.Object, error) {
	t, err := q.runs.Thread(q.ctx, key)
	if err != nil {
		return nil, err
	}
	return q.describe(t)
}

// describe returns a thread with its state, or without if that cannot be read.
func (q *request) describe(t *runs.Thread) (wire.Object, error) {
	state, err := q.runs.Snapshot(q.ctx, t, "")
	if err != nil {
		return wireThread(t, nil), err
	}
	return wireThread(t, q.arranged(state)), nil
}

// wireThread returns a thread as the API shows it. state may be nil.
func wireThread(t *runs.Thread, state *weft.Snapshot[weft.Map]) wire.Object {
	out := wire.Object{
		"thread_id": t.Key.ID, "status": t.Status, "metadata": withoutReserved(t.Metadata), "config": wire.Object{},
		"created_at": t.Created, "updated_at": t.Updated, "state_updated_at": t.Updated,
	}
	if state == nil {
		return out
	}
	interrupts := wire.Object{}
	for _, task := range state.Tasks {
		if len(task.Interrupts) > 0 {
			interrupts[task.ID] = task.Interrupts
		}
	}
	out["values"], out["interrupts"] = wire.Values(state.Values), interrupts
	return out
}

func (q *request) getThread() (any, error) { return q.showThread(q.key(q.r.PathValue("thread_id"))) }

func (q *request) patchThread() (any, error) {
	var b threadPatch
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	seed, err := b.seed()
	if err != nil {
		return nil, err
	}
	t, err := q.runs.PatchThread(q.ctx, q.key(q.r.PathValue("thread_id")), seed)
	if err != nil || strings.Contains(q.r.Header.Get("Prefer"), "return=minimal") {
		return noBody(http.StatusNoContent), err
	}
	return q.describe(t)
}

func (q *request) deleteThread() (any, error) {
	return noBody(http.StatusNoContent), q.runs.DeleteThread(q.ctx, q.key(q.r.PathValue("thread_id")))
}

func (q *request) copyThread() (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	id := runs.NewID()
	if err := q.runs.CopyThread(q.ctx, t.Key, id); err != nil {
		return nil, err
	}
	return q.showThread(q.key(id))
}

type threadSearch struct {
	listing
	Metadata map[string]any    `json:"metadata,omitempty"`
	Values   map[string]any    `json:"values,omitempty"`
	Status   store.Status      `json:"status,omitempty"`
	IDs      []string          `json:"ids,omitempty"`
	Extract  map[string]string `json:"extract,omitempty" jsonschema:"names for paths into each thread, such as values.messages[-1].content"`
}

var threadOrders = map[string]string{"created_at": "created", "updated_at": "updated", "state_updated_at": "updated", "thread_id": "id", "status": "status"}

// findThreads returns the first most threads that the body selects, or all for 0.
func (q *request) findThreads(b *threadSearch, most func() int) ([]*runs.Thread, error) {
	if err := cmp.Or(q.decode(b), b.check("created_at", "updated_at", "state_updated_at", "thread_id", "status")); err != nil {
		return nil, err
	}
	if _, err := oneOf("status", b.Status, "", store.Idle, store.Busy, store.Interrupted, store.Failed); err != nil {
		return nil, err
	}
	if len(b.Extract) > maxExtracts {
		return nil, invalid("extract may have %d paths at most", maxExtracts)
	}
	query := runs.ThreadQuery{Metadata: b.Metadata, Status: b.Status, IDs: b.IDs, SortBy: threadOrders[b.SortBy], Ascending: b.SortOrder == "asc"}
	if len(b.Values) == 0 {
		query.Limit = most()
		return q.runs.Threads(q.ctx, q.user.Owner, query)
	}
	candidates, err := q.runs.Threads(q.ctx, q.user.Owner, query)
	var found []*runs.Thread
	for _, t := range candidates {
		var values map[string]any
		if state, err := q.runs.Snapshot(q.ctx, t, ""); err == nil && jsonx.Convert(wire.Values(state.Values), &values) == nil && runs.Contains(values, b.Values) {
			if found = append(found, t); len(found) == most() {
				break
			}
		}
	}
	return found, cmp.Or(err, q.ctx.Err())
}

func (q *request) searchThreads() (any, error) {
	var b threadSearch
	found, err := q.findThreads(&b, func() int { return b.Offset + b.Limit + 1 })
	if err != nil {
		return nil, err
	}
	list := []wire.Object{}
	for _, t := range cut(q, b.paging, found) {
		var shown wire.Object
		if !b.wants("values") && !b.wants("interrupts") && len(b.Extract) == 0 {
			shown = wireThread(t, nil)
		} else if shown, err = q.describe(t); err != nil { // one thread that cannot be read must not hide the others
			shown["values"], shown["interrupts"], shown["error"] = nil, wire.Object{}, refusalOf(err).Text
		}
		if len(b.Extract) > 0 {
			if shown["extracted"], err = extract(shown, b.Extract); err != nil {
				return nil, err
			}
		}
		list = append(list, shown)
	}
	if len(b.Select) > 0 {
		b.Select = append(b.Select, "extracted")
	}
	return b.pick(list), nil
}

func (q *request) countThreads() (any, error) {
	found, err := q.findThreads(new(threadSearch), func() int { return 0 })
	return len(found), err
}

type pruneBody struct {
	ThreadIDs []string `json:"thread_ids"`
	Strategy  string   `json:"strategy,omitempty"`
}

func (q *request) pruneThreads() (any, error) {
	var b pruneBody
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	strategy, err := oneOf("strategy", b.Strategy, "delete", "keep_latest")
	if err != nil {
		return nil, err
	}
	if len(b.ThreadIDs) > maxPage {
		return nil, invalid("thread_ids may have %d ids at most", maxPage)
	}
	pruned := 0
	for _, id := range b.ThreadIDs {
		t, err := q.runs.Thread(q.ctx, q.key(id))
		switch {
		case runs.IsNotFound(err):
			continue
		case err != nil:
		case strategy == "delete":
			err = q.runs.DeleteThread(q.ctx, t.Key)
		default:
			if err = q.idle(t); err == nil {
				_, err = weft.Prune(q.ctx, q.cfg.Store, t.Key, weft.PruneOptions{Keep: 1})
			}
		}
		if err != nil {
			return nil, err
		}
		pruned++
	}
	return wire.Object{"pruned_count": pruned}, nil
}

// idle refuses a change that would take a thread away from a run that has begun.
func (q *request) idle(t *runs.Thread) error {
	unfinished, err := q.runs.ActiveRuns(q.ctx, t.Key)
	for _, run := range unfinished {
		if run.Attempt > 0 || run.Due <= time.Now().UnixMilli() {
			return runs.Refuse(http.StatusConflict, "the thread is busy with the run %s; wait for it, or cancel it", run.ID)
		}
	}
	return err
}
