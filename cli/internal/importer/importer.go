// Package importer imports the threads and store items of a database that
// LangGraph's SQLite or Postgres saver wrote. It holds one thread in memory at
// a time, and stores each whole or not at all.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// Options say who gets what is imported.
type Options struct {
	// Owner gets everything, unless OwnerKey or Owners is set.
	Owner string
	// OwnerKey is the key of the checkpoints' metadata that names a thread's owner.
	OwnerKey string
	// Owners holds the owner of each thread, by its id.
	Owners map[string]string
	// ItemOwners, if set, alone say who owns the store's items.
	ItemOwners []Pattern

	// Agent is the name of Graph, which continues the threads. Both are required.
	Agent string
	Graph *weft.App[weft.Map]

	// Note, if set, is told of all that is not carried over as it was. Its
	// error ends the import.
	Note func(Note) error
	// Progress, if set, is called after each thread and item.
	Progress func(Summary)

	// maxLog replaces defaultMaxLog.
	maxLog int
}

// Note is a line of the report. It is about a thread, an item, or neither.
type Note struct {
	Thread string `json:"thread_id,omitempty"`
	// Item is a namespace and a key, joined by slashes.
	Item string `json:"item,omitempty"`
	Text string `json:"text"`
}

// Summary counts what an import has done.
type Summary struct {
	Threads Counts `json:"threads"`
	Items   Counts `json:"items"`
}

// Counts divides the source's threads or items by what became of them.
type Counts struct {
	Total    int `json:"total"`
	Imported int `json:"imported"`
	// Unchanged were there from an earlier import.
	Unchanged int `json:"unchanged"`
	// Skipped have a Note each.
	Skipped int `json:"skipped"`
}

// Done is how many have been dealt with.
func (c Counts) Done() int { return c.Imported + c.Unchanged + c.Skipped }

// skipped is the reason why one thread or item is left out. It fails no import.
type skipped string

func (s skipped) Error() string { return string(s) }

func skipf(format string, args ...any) error { return skipped(fmt.Sprintf(format, args...)) }

// errUnchanged means that a thread or item needs no import.
var errUnchanged = errors.New("unchanged")

type importer struct {
	Options
	source  *Source
	db      store.Store
	target  *target
	summary Summary
	// owners holds those of the source's threads, and those that Owners lists.
	owners map[string]bool
	// listed counts the source's threads that Owners lists.
	listed int
}

// Import copies source into db. After an error, what the Summary counts is
// stored, and another Import goes on from there.
func Import(ctx context.Context, source *Source, db store.Store, opts Options) (Summary, error) {
	im := &importer{Options: opts, source: source, db: db, owners: map[string]bool{}}
	im.maxLog = cmp.Or(im.maxLog, defaultMaxLog)
	for _, owner := range im.Owners {
		im.owners[owner] = owner != ""
	}
	err := im.run(ctx)
	return im.summary, err
}

func (im *importer) run(ctx context.Context) (err error) {
	im.target, err = newTarget(ctx, im.Graph)
	if err != nil {
		return err
	}
	if s := im.source; s.hasThreads() {
		im.summary.Threads.Total, err = s.number(ctx, `SELECT count(DISTINCT thread_id) FROM checkpoints`)
		if err != nil {
			return err
		}
		if err := s.threads(ctx, func(row threadRow) error {
			if im.Owners[row.id] != "" {
				im.listed++
			}
			return im.count(&im.summary.Threads, Note{Thread: row.id}, im.thread(ctx, row))
		}); err != nil {
			return err
		}
		if unknown := len(im.Owners) - im.listed; unknown > 0 {
			text := fmt.Sprintf("the source lacks %d of the %d threads in the list of owners; check its ids, and that the thread's column comes first or has a heading", unknown, len(im.Owners))
			if err := im.note(Note{Text: text}); err != nil {
				return err
			}
		}
	}
	return im.items(ctx)
}

// count records how the import of one thread or item ended.
func (im *importer) count(counts *Counts, about Note, err error) error {
	reason, skip := errors.AsType[skipped](err)
	switch {
	case err == nil:
		counts.Imported++
	case errors.Is(err, errUnchanged):
		counts.Unchanged++
	case skip:
		counts.Skipped++
		about.Text = "skipped: " + string(reason)
		if err := im.note(about); err != nil {
			return err
		}
	default:
		return err
	}
	if im.Progress != nil {
		im.Progress(im.summary)
	}
	return nil
}

func (im *importer) note(n Note) error {
	if im.Note == nil {
		return nil
	}
	return im.Note(n)
}

func (im *importer) thread(ctx context.Context, row threadRow) error {
	t, err := readThread(ctx, im.source, row.id, im.OwnerKey)
	if err != nil {
		return err
	}
	if len(t.points) == 0 {
		return skipf("it has only checkpoints of subgraphs")
	}
	owner, err := im.ownerOf(t)
	if err != nil {
		return err
	}
	key := store.Key{Owner: owner, ID: t.id}
	if err := key.Validate(); err != nil {
		return skipf("Weft cannot take its id or owner (%v)", err)
	}
	if im.source.hasItems() {
		im.owners[owner] = true
	}
	mark := stamp{Checkpoint: t.head().id, Writes: len(t.pending), Agent: im.Agent}
	expect, err := im.vacancy(ctx, key, t, mark)
	if err != nil {
		return err
	}
	j, err := im.build(ctx, t)
	if err != nil {
		return err
	}
	if row.nested > 0 {
		t.notef("the checkpoints inside its subgraphs (%d) are left out; what the subgraphs returned is kept", row.nested)
	}
	j.Thread.Metadata = t.metadata(mark)
	if err := im.save(ctx, j, key, expect); err != nil {
		return err
	}
	for _, text := range t.notes {
		if err := im.note(Note{Thread: t.id, Text: text}); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) save(ctx context.Context, j *journal.Journal, key store.Key, expect store.Version) error {
	if err := im.source.steady(); err != nil {
		return err
	}
	switch err := j.Save(ctx, im.db, key, expect); {
	case errors.Is(err, store.ErrStale):
		return skipf("another program wrote to it in Weft meanwhile")
	case errors.Is(err, store.ErrInvalid):
		return skipf("%v", err)
	case err != nil:
		return fmt.Errorf("langgraph: storing the thread %q: %w", key.ID, err)
	}
	return nil
}
