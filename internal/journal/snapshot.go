package journal

import (
	"bytes"
	"compress/lzw"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/jsonx"
)

// Snapshots part a log into sections. One has no state, so it is small however long the
// conversation is, and the end of a log can be read by itself. The state is in a summary
// just before it, as a change from an earlier summary's. That still belongs to the section
// that ends, so it refers to the section's strings and does not repeat them.

// snapshot is what a reader of the rows after it needs of those before, but for the state.
type snapshot struct {
	Entries []*Entry `json:"entries"`
	// Head is the newest checkpoint that is not hidden.
	Head int `json:"head"`
	// Cuts are the checkpoints that have lost their parents, and whose states the summary has.
	Cuts []int `json:"cuts,omitempty"`
	// Requests has the Chain of the latest ones, for the next to extend.
	Requests []string `json:"requests,omitempty"`
}

// summary is what a reader of the newest state needs of a section.
type summary struct {
	Runs   []string `json:"runs,omitempty"`
	States []change `json:"states,omitempty"`
}

// change leads to the state of the checkpoint To, from that of one in an earlier change,
// or from none.
type change struct {
	From   int     `json:"from,omitempty"`
	To     int     `json:"to"`
	Writes []Write `json:"w,omitempty"`
}

// A section has at least leastSection bytes, and snapshotRatio times what the next may
// have to repeat. Once the rows since the start have snapshotRatio times the size of the
// state, a summary has the state whole, and is the new start.
const (
	snapshotRatio = 3
	leastSection  = 128 << 10
)

// section is what a journal knows of the newest snapshot, and of the rows since.
type section struct {
	// base is the place of the snapshot's "!" row, and start the place from which
	// summaries give the state. Both are 0 in a log without snapshots.
	base, start int64
	// head and cuts are the snapshot's, and summed has the cuts of all since the start, sorted.
	head         int
	cuts, summed []int
	// newRuns are those that no summary has.
	newRuns []string
	// bytes counts the rows since the base, and earlier those from the start to there.
	bytes, earlier int
	// due is the bytes at which another snapshot is worth considering.
	due int
	// stranded means that a branch has begun before the snapshot, so that no reader can
	// start there.
	stranded bool
	// passed counts the snapshots that the journal holds entries from before.
	passed int
}

// count takes in a row. A large string is left out of what is due, as a store keeps it once.
func (s *section) count(row []byte) {
	s.bytes += len(row)
	if jsonx.First(row) != '"' {
		s.due = max(s.due, snapshotRatio*len(row))
	}
}

// restart forgets the strings, which no later row refers to.
func (j *Journal) restart(start int64) {
	j.codec = codec{}
	s := &j.section
	s.earlier, s.bytes, s.due = s.earlier+s.bytes, 0, 0
	if start != s.start {
		s.start, s.summed, s.earlier = start, nil, 0
	}
}

// pass begins the section that follows a snapshot.
func (s *section) pass(base int64, snap *snapshot) {
	s.base, s.head, s.cuts = base, snap.Head, snap.Cuts
	s.summed = slices.Concat(s.summed, snap.Cuts)
	slices.Sort(s.summed)
	s.summed = slices.Compact(s.summed)
	s.newRuns, s.stranded = nil, false
}

// readSnapshot takes in a snapshot, whose entries only an empty journal needs.
func (j *Journal) readSnapshot(base int64, text []byte) error {
	var snap snapshot
	if err := jsonx.UnmarshalOwn(text, &snap); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if len(j.Entries) > 0 {
		j.section.passed++
	} else if err := j.enter(&snap); err != nil {
		return err
	}
	j.section.pass(base, &snap)
	return nil
}

// enter starts a journal at a snapshot.
func (j *Journal) enter(snap *snapshot) error {
	if err := j.applyStored(snap.Entries); err != nil {
		return err
	}
	if !j.partial || j.Root.Head.Visible() == nil || j.Root.Head.Visible().N != snap.Head {
		return fmt.Errorf("%w: a snapshot is out of place", ErrCorrupt)
	}
	for _, chain := range snap.Requests {
		j.requests[chain] = &Request{Chain: chain}
	}
	j.floor, j.inherited = snap.Head, j.LastCheckpoint
	if j.changes == nil {
		return nil
	}
	for _, n := range snap.Cuts {
		c := j.Checkpoint(n)
		writes, known := stateOf(j.changes, n)
		if c == nil || !known {
			return fmt.Errorf("%w: checkpoint %d has lost its state", ErrCorrupt, n)
		}
		c.Writes = writes
		j.size += 3 * sizeOf(writes) // as JSON, and decoded in the Memo
	}
	j.changes = nil
	return nil
}

// stateOf returns the writes that lead to a checkpoint, if changes has them all.
func stateOf(changes map[int]change, n int) (writes []Write, known bool) {
	var chain []*Checkpoint
	for n != 0 {
		c, known := changes[n]
		if !known || c.From >= n {
			return nil, false
		}
		chain, n = append(chain, &Checkpoint{Writes: c.Writes}), c.From
	}
	slices.Reverse(chain)
	return Net(chain), true
}

// skim takes the summaries out of the rows from the start up to a snapshot. It decodes no others.
func (j *Journal) skim(rows [][]byte) error {
	j.changes = map[int]change{}
	for _, row := range rows {
		j.section.earlier += len(row)
		_, row = cutBase(row)
		switch jsonx.First(row) {
		case restartMark:
			j.codec = codec{}
		case uploadMark:
		case summaryMark:
			if err := j.readSummary(row[1:]); err != nil {
				return err
			}
		default:
			j.codec.skim(row)
		}
	}
	return nil
}

func (j *Journal) readSummary(row []byte) error {
	shared, err := io.ReadAll(lzw.NewReader(bytes.NewReader(row), lzw.LSB, 8))
	if err != nil {
		return err
	}
	text, err := j.codec.expand(shared)
	if err != nil {
		return err
	}
	var sum summary
	if err := jsonx.UnmarshalOwn(text, &sum); err != nil {
		return err
	}
	for _, id := range sum.Runs {
		j.runs[id] = true
	}
	for _, c := range sum.States {
		j.changes[c.To], j.section.summed = c, append(j.section.summed, c.To)
	}
	return nil
}

func sizeOf(writes []Write) (size int) {
	for _, w := range writes {
		size += len(w.Value)
	}
	return size
}

// outgrown reports whether the journal should let go of what is before its newest snapshot.
// It waits a little, as the turn that has just ended is the one most often asked for.
func (j *Journal) outgrown() bool {
	s := &j.section
	return !s.stranded && (s.passed > 1 || s.passed == 1 && s.bytes >= leastSection/2)
}

// shrunk returns what a new reader has when it comes to the newest snapshot, and the Memo.
func (j *Journal) shrunk() *Journal {
	s := &j.section
	next := startingAt(j.Thread, s.base)
	next.Memo, next.runs, next.changes = j.Memo, j.runs, map[int]change{}
	next.section = section{start: s.start, summed: s.summed, earlier: s.earlier}
	for _, n := range s.cuts {
		if c := j.Checkpoint(n); c != nil {
			_, chain := c.Lineage(nil)
			next.changes[n] = change{To: n, Writes: Net(chain)}
		}
	}
	return next
}

// runBytes is about the size of a run's id.
const runBytes = 40

// snapshotRows returns the rows that end a section at a place in the log, or none if that
// is not due.
func (j *Journal) snapshotRows(place int64) ([][]byte, error) {
	s, head := &j.section, j.Root.Head.Visible()
	if head == nil || s.bytes < max(leastSection, s.due) && !s.stranded {
		return nil, nil
	}
	snap, err := j.snapshotAt(head)
	if err != nil {
		return nil, err
	}
	text, err := jsonx.Marshal(snap)
	// What a task has under way goes into it too, and may be much.
	s.due = max(s.due, snapshotRatio*len(text))
	if err != nil || s.bytes < s.due && !s.stranded {
		return nil, err
	}
	rows, err := j.summaryRows(place, snap.Cuts)
	if err != nil {
		return nil, err
	}
	j.restart(s.start)
	s.pass(place+int64(len(rows)), snap)
	s.passed++
	own, err := j.pack(text)
	return slices.Concat(rows, [][]byte{restartRow(s.start)}, own), err
}

func (j *Journal) snapshotAt(head *Checkpoint) (*snapshot, error) {
	// With its parent, the newest checkpoint reads just as it does in the whole log.
	keep := []*Checkpoint{head}
	if parent := head.Prev.Visible(); parent != nil {
		keep = append(keep, parent)
	}
	p := &pruner{bare: true}
	if err := p.prune(j, keep); err != nil {
		return nil, err
	}
	snap := &snapshot{Entries: stored(p.into.Entries, 0), Head: head.N, Cuts: p.cuts}
	for _, e := range slices.Backward(j.Entries) {
		if e.Record != nil && e.Record.Request != nil && e.Record.Request.Chain != "" {
			snap.Requests = append(snap.Requests, e.Record.Request.Chain)
		}
		if len(snap.Requests) == latestRequests {
			break
		}
	}
	return snap, nil
}

// latestRequests is how many requests a snapshot names.
const latestRequests = 16

// summaryRows returns the rows of a summary that starts at a place in the log.
func (j *Journal) summaryRows(place int64, cuts []int) (rows [][]byte, err error) {
	s := &j.section
	sum := summary{Runs: s.newRuns}
	_, lineage := j.Root.Head.Lineage(nil)
	whole := s.earlier+s.bytes >= snapshotRatio*(runBytes*len(j.runs)+sizeOf(Net(lineage)))
	if whole {
		j.restart(place)
		rows, sum.Runs = [][]byte{restartRow(place)}, slices.Sorted(maps.Keys(j.runs))
	}
	for i, n := range cuts {
		from, chain := j.Checkpoint(n).Lineage(func(c *Checkpoint) bool {
			_, summed := slices.BinarySearch(s.summed, c.N)
			return summed || slices.Contains(cuts[:i], c.N)
		})
		if len(chain) == 0 { // An earlier summary has it.
			continue
		}
		state := change{To: n, Writes: joined(Net(chain))}
		if from != nil {
			state.From = from.N
		} else if whole {
			values, err := Fold(state.Writes)
			if err != nil {
				return nil, err
			}
			state.Writes = values.Writes()
		}
		sum.States = append(sum.States, state)
	}
	text, err := jsonx.Marshal(sum)
	if err != nil {
		return nil, err
	}
	own, err := j.packSummary(text)
	return append(rows, own...), err
}

// packSummary is pack for a summary. Without its strings that is mostly the same keys over
// and over, so it is compressed.
func (j *Journal) packSummary(text []byte) ([][]byte, error) {
	rows := j.codec.share(nil, text)
	row := bytes.NewBuffer(append(j.section.prefix(), summaryMark))
	compressor := lzw.NewWriter(row, lzw.LSB, 8)
	_, err := compressor.Write(rows[len(rows)-1])
	err = errors.Join(err, compressor.Close())
	rows[len(rows)-1] = row.Bytes()
	for _, row := range rows {
		j.section.count(row)
	}
	return rows, err
}

// joined makes one write of each row of writes that add to the same list.
func joined(writes []Write) (out []Write) {
	isList := func(w Write) bool {
		return (w.Op == Append || w.Op == Upsert) && len(w.Value) > 2 && w.Value[0] == '[' && w.Value[len(w.Value)-1] == ']'
	}
	last := new(Write)
	for _, w := range writes {
		if isList(w) && isList(*last) && last.Field == w.Field && last.Op == w.Op && last.Key == w.Key {
			last.Value = append(append(last.Value[:len(last.Value)-1], ','), w.Value[1:]...)
			continue
		}
		w.Value = bytes.Clone(w.Value)
		out = append(out, w)
		last = &out[len(out)-1]
	}
	return out
}

func restartRow(start int64) []byte { return strconv.AppendInt([]byte{restartMark}, start, 10) }

// beforeSnapshot returns what makes j forget a snapshot that it makes after the call.
func (j *Journal) beforeSnapshot() (undo func()) {
	literals, section := j.codec.literals, j.section
	return func() { j.codec, j.section = codec{literals: literals}, section }
}
