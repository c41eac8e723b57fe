package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/store"
)

// keyStamp is the key of a thread's metadata that holds its stamp.
const keyStamp = "weft_import"

// stamp says how far the source's thread had got when it was imported.
type stamp struct {
	Checkpoint string `json:"checkpoint_id"`
	// Writes counts those of the unfinished step.
	Writes int    `json:"writes,omitempty"`
	Agent  string `json:"agent"`
}

// runID names the one run of an imported log.
func (t *thread) runID() string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("langgraph\n"+t.id)).String()
}

// vacancy returns the version to expect at key, if t may be stored there: the
// place is free, or holds nothing but an earlier import of t.
func (im *importer) vacancy(ctx context.Context, key store.Key, t *thread, now stamp) (none store.Version, err error) {
	existing, err := im.db.Thread(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return none, nil
	}
	if err != nil {
		return none, fmt.Errorf("langgraph: looking for the thread %q: %w", key.ID, err)
	}
	var was stamp
	_ = json.Unmarshal(existing.Metadata[keyStamp], &was) // without one, it is another thread
	switch {
	case existing.Version.Rows == 0: // a client has only named it
		return existing.Version, nil
	case was == now:
		return none, errUnchanged
	case t.byID[was.Checkpoint] == nil:
		return none, skipf("%q has another thread with this id in Weft, which is kept; delete that one, or import for another owner", key.Owner)
	}
	j, err := journal.Read(ctx, im.db, key)
	if err != nil {
		return none, fmt.Errorf("langgraph: reading the thread %q: %w", key.ID, err)
	}
	if j.Run == nil || j.Run.ID != t.runID() {
		return none, skipf("it has been continued in Weft, so what has changed since the last import is left out")
	}
	return j.Thread.Version, nil
}

// maxMetadata is half of what the server allows a thread.
const maxMetadata = 32 << 10

// These find the credentials among a run's configurable values, all of which
// LangGraph copies to the metadata. In Weft, the thread's owner can read that.
var (
	secretKey   = regexp.MustCompile(`(?i)(key|token|auth|pwd)$|secret|passw|credential|authorization|cookie|jwt|bearer`)
	secretValue = regexp.MustCompile(`(?i)://[^/@\s]*:[^/@\s]+@|passw(or)?d=|^"(bearer |sk-[\w-]{16}|eyJ[\w-]+\.eyJ)`)
)

// metadata returns that of the imported thread: the application's own keys from
// all its checkpoints, under those that name its agent.
func (t *thread) metadata(mark stamp) map[string]json.RawMessage {
	metadata, size := map[string]json.RawMessage{}, 0
	for _, key := range slices.Sorted(maps.Keys(t.labels)) {
		switch value := t.labels[key].value; {
		case strings.HasPrefix(key, "weft_"):
			t.notef("the metadata %.60q is left out, as Weft reserves that name", key)
		case secretKey.MatchString(key), secretValue.Match(value):
			t.notef("the metadata %.60q is left out, as it may be a secret", key)
		case size+len(key)+len(value) > maxMetadata:
			t.notef("the metadata %.60q is left out, as a thread keeps %d KiB of it", key, maxMetadata>>10)
		default:
			metadata[key], size = value, size+len(key)+len(value)+len(`"":,`)
		}
	}
	metadata[transcript.KeyGraph] = encode(mark.Agent)
	metadata[transcript.KeyAssistant] = encode(transcript.AssistantID(mark.Agent))
	metadata[keyStamp] = encode(mark)
	return metadata
}

// encode is for values that are made of strings and of JSON, and so cannot fail.
func encode(v any) json.RawMessage {
	raw, _ := jsonx.Marshal(v)
	return raw
}
