package tables

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
)

// BlobSize is the size from which a row is stored as a blob.
const BlobSize = 32 << 10

// placeBits is how much of a position counts a thread's rows.
const placeBits = 28

// Position is the key of a row in the table log, from its thread's number and
// its place in that thread, which counts from 0.
func Position(thread, place int64) int64 { return thread<<placeBits + place }

// Split undoes Position.
func Split(position int64) (thread, place int64) {
	return position >> placeBits, position & (1<<placeBits - 1)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum covers a row's position as well as its bytes, so that a row is good
// in one place of one thread only.
func Checksum(position int64, row []byte) int64 {
	sum := crc32.Checksum(binary.BigEndian.AppendUint64(nil, uint64(position)), castagnoli)
	return int64(crc32.Update(sum, castagnoli, row))
}

// Columns returns what the table log holds of a row: a small one's bytes, or
// the hash of a large one's blob. That covers the owner, so owners share none.
func Columns(owner string, row []byte) (data, blob []byte) {
	if len(row) < BlobSize {
		return row, nil
	}
	hash := sha256.New()
	hash.Write([]byte(owner + "\x00"))
	hash.Write(row)
	return nil, hash.Sum(nil)
}

// Advance returns the version that an append leads to, and its first row's place.
func Advance(a store.Append) (next store.Version, first int64) {
	next = a.Expect
	if a.Expect == (store.Version{}) || a.Replace {
		next = store.Version{Incarnation: backend.NewIncarnation()}
	}
	first = next.Rows
	next.Rows += int64(len(a.Rows))
	return next, first
}

// First returns the place of the first row that a read of t returns.
func First(t store.Thread, since store.Version) (int64, error) {
	if since.Incarnation != t.Version.Incarnation {
		return 0, nil
	}
	return since.Rows, t.Version.ValidateSince(since)
}

// Row is a row of the table log.
type Row struct {
	Position, Checksum int64
	Data, Blob         []byte
}

// Verify returns the bytes of t's rows from the place first on. It takes those
// that the tables have, in order, and their blobs by hash.
func Verify(t store.Thread, first int64, found []Row, blobs map[string][]byte) ([][]byte, error) {
	var rows [][]byte
	next := first
	for _, r := range found {
		if _, place := Split(r.Position); place != next {
			break
		}
		data := r.Data
		if len(r.Blob) > 0 {
			data = blobs[string(r.Blob)]
			if data == nil {
				return nil, cutShort{Damaged(t.Key, "the blob of row %d is missing", next), rows}
			}
		}
		if Checksum(r.Position, data) != r.Checksum {
			return nil, cutShort{Damaged(t.Key, "row %d fails its checksum", next), rows}
		}
		rows = append(rows, data)
		next++
	}
	if next < t.Version.Rows {
		return nil, cutShort{Damaged(t.Key, "row %d is missing", next), rows}
	}
	return rows, nil
}

// cutShort is damage that some sound rows come before.
type cutShort struct {
	error
	sound [][]byte
}

func (c cutShort) Unwrap() error { return c.error }

// SoundRows is how a repair finds those rows.
func (c cutShort) SoundRows() [][]byte { return c.sound }

// Damaged returns a [store.ErrDamaged] that says what is wrong with a thread.
func Damaged(key store.Key, format string, args ...any) error {
	return fmt.Errorf("thread %q: %w: %s; restore it from a backup, cut it back with `weft threads repair`, or delete it",
		key.ID, store.ErrDamaged, fmt.Sprintf(format, args...))
}

// BadMetadata is the error for a thread whose metadata does not decode.
func BadMetadata(key store.Key) error { return Damaged(key, "its metadata is not a JSON object") }
