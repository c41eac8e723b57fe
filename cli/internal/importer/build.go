package importer

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/weft/weft"
	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/journal"
)

// defaultMaxLog is the most bytes of writes in one thread's history. Storing it
// takes about seven times that in memory.
const defaultMaxLog = 64 << 20

var errLongHistory = errors.New("the history is too long")

// builder turns a thread of the source into a log.
type builder struct {
	*thread
	source *Source
	target *target
	// first is the index of the oldest point that is logged.
	first int
	// room is the bytes that the changes after that one may still take.
	room int

	log *journal.Journal
	at  int64
	// known holds the points that a later one descends from.
	known map[*point]*built
	// unreadable is why the latest unreadable checkpoint is.
	unreadable error
	// readable means that something of the thread could be read.
	readable bool
}

// built is a point that has been read.
type built struct {
	state      state
	checkpoint *journal.Checkpoint
}

func (im *importer) build(ctx context.Context, t *thread) (*journal.Journal, error) {
	b := builder{thread: t, source: im.source, target: im.target, room: im.maxLog}
	j, err := b.run(ctx)
	for errors.Is(err, errLongHistory) {
		b.first += (len(t.points) - b.first) / 2
		b.room = im.maxLog
		j, err = b.run(ctx)
	}
	if b.first > 0 {
		t.notef("its history takes more than %d MiB, so the oldest %d of its %d checkpoints are left out",
			im.maxLog>>20, b.first, len(t.points))
	}
	return j, err
}

func (b *builder) run(ctx context.Context) (*journal.Journal, error) {
	b.log, b.at, b.known = journal.New(), 0, map[*point]*built{}
	for i, p := range b.points {
		parent := cmp.Or(b.known[p.parent], new(built))
		if p.parent != nil && p.parent.lastChild == p {
			delete(b.known, p.parent)
		}
		c, err := b.read(ctx, p, parent.state)
		if err != nil {
			return nil, err
		}
		b.at = max(b.at, c.time.UnixMilli())
		now := &built{state: c.state}
		if p == b.head() {
			b.finish(c)
		}
		if i >= b.first {
			if parent.checkpoint == nil {
				parent = new(built)
			}
			now.checkpoint, err = b.commit(p, c, parent)
			if err != nil {
				return nil, err
			}
		}
		if p.lastChild != nil {
			b.known[p] = now
		}
	}
	if !b.readable {
		return nil, skipf("its values are %v; write them again with LangGraph's default serializer", b.unreadable)
	}
	return b.log, nil
}

// contents is what a checkpoint holds.
type contents struct {
	time  time.Time
	state state
	tasks []*journal.Task
}

// read returns the contents of p, given its parent's state.
func (b *builder) read(ctx context.Context, p *point, before state) (*contents, error) {
	stored, err := b.source.checkpoint(ctx, b.id, p.id)
	if err != nil {
		return nil, err
	}
	c := &contents{time: timeOf(p.id), state: state{}}
	raw, err := stored.decode(b.lose)
	checkpoint := serde.Fields(raw)
	if checkpoint == nil {
		b.unreadable = cmp.Or(err, serde.ErrDamaged)
		b.notef("some checkpoints are %v; there its messages are rebuilt from what the nodes wrote, and its other fields are as before or left out", b.unreadable)
		maps.Copy(c.state, before)
		return c, b.replayAfter(ctx, p, c.state, func(string) bool { return true })
	}
	if at, err := time.Parse(time.RFC3339, serde.Text(checkpoint["ts"])); err == nil {
		c.time = at
	}
	values, versions := serde.Fields(checkpoint["channel_values"]), serde.Fields(checkpoint["channel_versions"])
	channels := slices.AppendSeq(slices.Collect(maps.Keys(values)), maps.Keys(versions))
	slices.Sort(channels)
	// Before format 4, each node had a channel of its own name.
	var nodes map[string]json.RawMessage
	if format, _ := strconv.Atoi(string(checkpoint["v"])); format < 4 {
		nodes = serde.Fields(checkpoint["versions_seen"])
	}
	absent := maps.Clone(b.deltas)
	for _, name := range slices.Compact(channels) {
		value, version, old := values[name], scalar(versions[name]), before[name]
		if isControl(name) {
			if err := b.schedule(ctx, c, name, version, value); err != nil {
				return nil, err
			}
			continue
		}
		if nodes[name] != nil && (value == nil || serde.Text(value) == name) {
			continue
		}
		if b.source.postgres && value == nil && old != nil && old.version == version && !b.deltas[name] {
			c.state[name] = old
			continue
		}
		// PostgresSaver leaves true in the place of a DeltaChannel's snapshot.
		if value == nil || string(value) == "true" {
			blob, err := b.source.blob(ctx, b.id, name, version)
			if err != nil {
				return nil, err
			}
			if blob != nil {
				value = b.decodeField(name, blob)
				absent[name] = value == nil
			}
		}
		if value != nil {
			c.state[name], b.readable = b.field(name, value, old), true
			c.state[name].version, absent[name] = version, false
		}
	}
	maps.DeleteFunc(absent, func(_ string, is bool) bool { return !is })
	if len(absent) == 0 {
		b.readable = b.readable || b.unreadable == nil && p == b.head()
		return c, nil
	}
	for name := range absent {
		if old := before[name]; old != nil && (old.conversation || b.deltas[name]) {
			c.state[name] = old
		}
	}
	return c, b.replayAfter(ctx, p, c.state, func(name string) bool { return absent[name] })
}

// decodeField returns a value of a field, or nil if it cannot be read.
func (b *builder) decodeField(name string, e *encoded) json.RawMessage {
	value, err := e.decode(b.lose)
	if err != nil {
		b.unreadable = err
		b.notef("a value of the field %.60q is %v, and is left out", name, err)
	}
	return value
}

// timeOf reads the time in a checkpoint's id, a UUID of version 6.
func timeOf(id string) time.Time {
	u, err := uuid.Parse(id)
	if err != nil || u.Version() != 6 {
		return time.Time{}
	}
	high := binary.BigEndian.Uint64(u[:])
	return time.Unix(uuid.Time(high>>16<<12 | high&0xfff).UnixTime())
}

// commit logs p as a change from its parent.
func (b *builder) commit(p *point, c *contents, parent *built) (*journal.Checkpoint, error) {
	checkpoint := &journal.Checkpoint{
		N: b.log.LastCheckpoint + 1, Source: p.source, Step: p.step, Version: b.target.version,
		Writes: b.changes(parent.state, c.state), Tasks: c.tasks,
	}
	if prev := parent.checkpoint; prev != nil {
		checkpoint.Parent = prev.N
		if len(prev.Tasks) == 1 && prev.Tasks[0].Node == weft.Start && p.source == journal.Loop {
			prev.Tasks[0].Input = checkpoint.Writes
		}
	}
	size := 0
	for i, task := range c.tasks {
		task.ID = b.log.LastTask + 1 + i
		size += len(task.Payload)
	}
	for _, w := range checkpoint.Writes {
		size += len(w.Value)
	}
	if len(b.log.Entries) > 0 {
		b.room -= size
	}
	if b.room < 0 {
		return nil, errLongHistory
	}
	entries := []*journal.Entry{{Checkpoint: checkpoint}}
	if len(b.log.Entries) == 0 {
		// The same salt gives the same ids when the thread is imported again.
		salt := journal.Sum(b.id, b.points[0].id)
		entries = slices.Insert(entries, 0,
			&journal.Entry{Begin: &journal.Begin{Format: journal.Format, Salt: binary.BigEndian.Uint64(salt[:])}},
			&journal.Entry{Run: &journal.Run{ID: b.runID(), Given: journal.Given{Update: true}}})
	}
	for _, e := range entries {
		e.At = b.at
		if err := b.log.Apply(e); err != nil {
			return nil, fmt.Errorf("langgraph: the thread %q: %w", b.id, err)
		}
	}
	return checkpoint, nil
}
