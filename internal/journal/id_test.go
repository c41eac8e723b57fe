package journal

import (
	"regexp"
	"strings"
	"testing"
)

func TestCheckpointIDsAreUUIDsThatRiseAndAreFound(t *testing.T) {
	version7 := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	j, last := New(), ""
	j.Salt = 1<<64 - 1
	// All but the last are made in one millisecond, and 1<<20 carries into the first half.
	for _, n := range []int{1, 2, 1<<20 - 1, 1 << 20, 1<<32 - 2, 1<<32 - 1} {
		c := &Checkpoint{N: n, At: 1_800_000_000_000 + int64(n/(1<<32-1))}
		j.Checkpoints = append(j.Checkpoints, c)
		id := j.CheckpointID(c)
		if !version7.MatchString(id) || id <= last {
			t.Errorf("checkpoint %d has the id %s, after %s", n, id, last)
		}
		last = id
		if j.Find(id) != c || j.Find(strings.ToUpper(id)) != c {
			t.Errorf("checkpoint %d is not found by its id", n)
		}
	}
	other := *j
	other.Salt = 7
	for _, id := range []string{"", "1", last + "00", strings.ReplaceAll(last, "-", ""), other.CheckpointID(j.Checkpoints[0]), TaskID(j.Salt, 1)} {
		if c := j.Find(id); c != nil {
			t.Errorf("%q finds checkpoint %d", id, c.N)
		}
	}
}

func TestTaskIDsDifferByTaskAndThread(t *testing.T) {
	version8 := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}$`)
	seen := map[string]bool{}
	for _, id := range []string{TaskID(1, 1), TaskID(1, 2), TaskID(2, 1), TaskID(1<<64-1, 1)} {
		if seen[id] || !version8.MatchString(id) {
			t.Errorf("the id %s is taken or malformed", id)
		}
		seen[id] = true
	}
}

func TestDigestKeepsPartsApart(t *testing.T) {
	seen := map[string][]string{}
	for _, parts := range [][]string{{}, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"ab", ""}, {"", "ab"}, {"\x01a\x01b"}} {
		if other, ok := seen[Digest(parts...)]; ok {
			t.Errorf("%q and %q have one digest", parts, other)
		}
		seen[Digest(parts...)] = parts
	}
}
