package weft

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// A thread outlives the code that wrote it. This file holds what it has stored
// against the graph that is to go on with it.

// Check reports why this graph could not go on with the thread, such as a field
// or a node that it no longer has. It runs and stores nothing, so it can test a
// deploy beforehand.
func (t *Thread[S]) Check(ctx context.Context) error {
	s, err := t.open(ctx, new(run), journal.Head, "")
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.adopt(true); err != nil {
		return err
	}
	return s.prepareAll(s.journal)
}

// adopt fails if the graph has stored a field that it no longer knows. If one has a
// former name, the next checkpoint stores the state under today's. continues means
// that the step under way is to go on.
func (s *session) adopt(continues bool) error {
	if s.cp == nil {
		return nil
	}
	_, chain := s.cp.Lineage(func(c *journal.Checkpoint) bool { return c.N == s.adopted })
	own, stored := journal.OwnFields(chain, s.g.Name), journal.Net(chain)
	if s.migrated != nil {
		stored = s.migrated.Writes()
	}
	stored = append(stored, s.pendingWrites()...)
	renamed := slices.ContainsFunc(stored, func(w journal.Write) bool { return s.g.renames(w.Field) })
	stored = slices.DeleteFunc(stored, func(w journal.Write) bool { return !own[w.Field] && !s.wroteInStep(w) })
	if err := s.g.checkStored(stored, continues && len(s.tasks) > 0); err != nil {
		return err
	}
	if !renamed {
		if s.migrated == nil {
			s.adopted = s.cp.N
		}
		return nil
	}
	return s.renameFields()
}

// pendingWrites returns those of the step's finished tasks.
func (f *frame) pendingWrites() (writes []journal.Write) {
	for _, t := range f.tasks {
		writes = append(writes, storedWrites(t.writes)...)
	}
	return writes
}

// wroteInStep reports whether a finished task of this graph has written w's field.
func (s *session) wroteInStep(w journal.Write) bool {
	return s.cp.Run.Graph == s.g.Name &&
		slices.ContainsFunc(s.pendingWrites(), func(pending journal.Write) bool { return pending.Field == w.Field })
}

// renames reports whether a name is the former one of a field that still exists.
func (l *layout) renames(name string) bool {
	_, declared := l.slots[name]
	return !declared && l.former[name] != ""
}

func (s *session) renameFields() (err error) {
	if s.migrated == nil {
		s.migrated, err = s.cp.Values()
		if err != nil {
			return fail(ErrStore, "%w: %w", journal.ErrCorrupt, err)
		}
	}
	for old, name := range s.g.former {
		if s.migrated[old] == nil || !s.g.renames(old) {
			continue
		}
		w := s.g.replacement(s.state, s.g.slots[name], journal.Set)
		if err := w.encode(); err != nil {
			return err
		}
		delete(s.migrated, old)
		s.migrated[name] = w.raw
	}
	return nil
}

// checkStored fails for a write that the graph would lose. With inside, it also
// looks at the keys in each value.
func (g *graph) checkStored(stored []journal.Write, inside bool) error {
	for _, w := range stored {
		_, declared := g.slots[w.Field]
		_, former := g.former[w.Field]
		if !declared && !former && !w.IsCarried() {
			return fail(ErrVersion, "the thread has stored the field %q, which the graph no longer declares; "+
				`list it in the graph's FormerFields, with its new name or "" to leave it unused`, w.Field)
		}
	}
	if !inside {
		return nil
	}
	writes, err := g.restore(stored)
	if err != nil {
		return err
	}
	for _, w := range writes {
		if key := renamedKey(w.raw, w.arg); key != "" {
			return fail(ErrVersion, "the thread has stored %q, which its type now seems to have under another name; "+
				"raise the graph's Version and migrate it", w.field+key)
		}
	}
	return nil
}

// renamedKey returns the path of a key that is lost when stored is decoded into
// value, in an object that also gains one. Either alone is a field that was removed
// or added.
func renamedKey(stored json.RawMessage, value any) string {
	var before, after any
	today, err := jsonx.Marshal(value)
	if err != nil || bytes.Equal(stored, today) || json.Unmarshal(stored, &before) != nil || json.Unmarshal(today, &after) != nil {
		return ""
	}
	return renamedIn(before, after)
}

func renamedIn(before, after any) string {
	if items, ok := before.([]any); ok {
		today := as[[]any](after)
		for i := range min(len(items), len(today)) {
			if path := renamedIn(items[i], today[i]); path != "" {
				return "." + strconv.Itoa(i) + path
			}
		}
	}
	old, today := as[map[string]any](before), as[map[string]any](after)
	lacks := func(object map[string]any, key string) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(object)), func(k string) bool { return strings.EqualFold(k, key) })
	}
	gained := false
	for key := range today {
		_, had := old[key]
		gained = gained || !had && lacks(old, key)
	}
	for _, key := range slices.Sorted(maps.Keys(old)) {
		if _, kept := today[key]; !kept && gained && old[key] != nil && lacks(today, key) {
			return "." + key
		}
		if path := renamedIn(old[key], today[key]); path != "" {
			return "." + key + path
		}
	}
	return ""
}

// prepareAll is prepare, after it has been tried on the subgraphs inside, so that
// a run which cannot go on fails before it has stored anything.
func (f *frame) prepareAll(j *journal.Journal) error {
	for _, t := range f.tasks {
		if t.done {
			continue
		}
		inner, err := t.inside(j)
		if err == nil && inner != nil && inner.cp != nil {
			err = inner.checkNested()
			if err == nil {
				err = inner.prepareAll(j)
			}
		}
		if err != nil {
			return t.blame(err)
		}
	}
	return f.prepare()
}

// checkNested is checkStored for all that a subgraph has written so far.
func (f *frame) checkNested() error {
	_, chain := f.cp.Lineage(nil)
	return f.g.checkStored(append(journal.Net(chain), f.pendingWrites()...), true)
}

// renamed returns today's names for those of nodes.
func (g *graph) renamed(names []string) []string {
	if len(g.formerNodes) == 0 {
		return names
	}
	today := slices.Clone(names)
	for i, name := range names {
		if n := g.formerNodes[name]; n != nil {
			today[i] = n.name
		}
	}
	return today
}

// renamedJoins returns unfinished joins under today's names of their nodes.
func (g *graph) renamedJoins(stored map[string][]string) map[string][]string {
	if len(g.formerNodes) == 0 {
		return stored
	}
	joins := map[string][]string{}
	for id, arrived := range stored {
		from, to, _ := strings.Cut(id, ":")
		joins[joinID(g.renamed(strings.Split(from, "|")), g.renamed([]string{to})[0])] = g.renamed(arrived)
	}
	return joins
}
