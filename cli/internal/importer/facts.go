package importer

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/store"
)

// factOf returns a memory of langmem's as the item that recall looks for. Its tool
// writes {"content": …}, and its manager {"kind": …, "content": {…}}, under a UUID.
func factOf(item store.Item) (store.Item, bool) {
	fields := serde.Fields(item.Value)
	content := fields["content"]
	delete(fields, "kind")
	if content == nil || len(fields) > 1 || string(content) == "null" {
		return store.Item{}, false
	}
	if !slices.Contains(item.Namespace, memoriesLabel) && uuid.Validate(item.Key) != nil {
		return store.Item{}, false
	}
	if inner := serde.Fields(content); len(inner) == 1 && inner["content"] != nil {
		content = inner["content"]
	}
	text := string(content) // a memory with a schema of its own stays JSON
	if content[0] == '"' {
		text = strings.TrimSpace(serde.Text(content))
	}
	sum := sha256.Sum256(encode([]any{item.Namespace, item.Key}))
	return store.Item{
		Namespace: []string{"facts"}, Key: hex.EncodeToString(sum[:8]),
		Value: encode(map[string]string{"fact": text}), Expires: item.Expires,
	}, text != ""
}
