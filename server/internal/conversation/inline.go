package conversation

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/filename"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
)

// fileBlock is a block of a message's content that holds a file, in LangChain's shapes
// for Python and JavaScript, before and since 1.0, or in OpenAI's.
type fileBlock struct {
	Type      string `json:"type"`
	MIME      string `json:"mime_type"`
	CamelMIME string `json:"mimeType"`
	Base64    string `json:"base64"`
	Data      string `json:"data"`
	Text      string `json:"text"`
	URL       string `json:"url"`
	Filename  string `json:"filename"`
	Title     string `json:"title"`
	Metadata  struct{ Filename, Name string }
	Extras    struct{ Filename string }
	File      struct {
		Filename string `json:"filename"`
		Data     string `json:"file_data"`
	}
}

// InlineFiles collects the files that come inside an input, by name.
type InlineFiles map[string][]byte

// takeInlineFiles moves the bytes of the file blocks in a spec's messages to its Files.
// Each block then names its file, so the bytes never reach the state.
func takeInlineFiles(g *registry.Graph, spec *runs.Spec) error {
	var input map[string]json.RawMessage
	mayHave := bytes.Contains(spec.Input, []byte(`"file"`)) || bytes.Contains(spec.Input, []byte(`"text-plain"`))
	if !mayHave || json.Unmarshal(spec.Input, &input) != nil {
		return nil
	}
	files := InlineFiles{}
	for _, field := range slices.Sorted(maps.Keys(input)) {
		if g.IsConversation(field) {
			var err error
			input[field], err = files.fromMessages(input[field])
			if err != nil {
				return err
			}
		}
	}
	if len(files) == 0 {
		return nil
	}
	var err error
	spec.Files = files
	spec.Input, err = jsonx.Marshal(input)
	return err
}

// fromMessages takes a message or a list of them. What is neither is left for the graph to refuse.
func (f InlineFiles) fromMessages(raw json.RawMessage) (json.RawMessage, error) {
	if jsonx.First(raw) == '[' {
		return mapList(raw, f.fromMessage)
	}
	return f.fromMessage(raw)
}

func (f InlineFiles) fromMessage(raw json.RawMessage) (_ json.RawMessage, err error) {
	if jsonx.First(raw) == '[' { // a role and a content
		return mapList(raw, func(part json.RawMessage) (json.RawMessage, error) { return mapList(part, f.fromBlock) })
	}
	var m map[string]json.RawMessage
	if json.Unmarshal(raw, &m) != nil || m["content"] == nil {
		return raw, nil
	}
	m["content"], err = mapList(m["content"], f.fromBlock)
	if err != nil {
		return nil, err
	}
	return jsonx.Marshal(m)
}

// mapList changes each item of raw, if that is a list.
func mapList(raw json.RawMessage, change func(json.RawMessage) (json.RawMessage, error)) (_ json.RawMessage, err error) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return raw, nil
	}
	for i := range items {
		items[i], err = change(items[i])
		if err != nil {
			return nil, err
		}
	}
	return jsonx.Marshal(items)
}

func (f InlineFiles) fromBlock(raw json.RawMessage) (json.RawMessage, error) {
	var b fileBlock
	if json.Unmarshal(raw, &b) != nil || b.Type != "file" && b.Type != "text-plain" {
		return raw, nil
	}
	data, mediaType, err := b.content()
	if err != nil || data == nil {
		return raw, err
	}
	name := cmp.Or(b.Filename, b.Metadata.Filename, b.Metadata.Name, b.Extras.Filename, b.File.Filename, b.Title)
	return jsonx.Marshal(map[string]string{"type": "file", "file_id": f.Add(name, mediaType, data)})
}

// Add takes a file, and returns the name that it has got.
func (f InlineFiles) Add(given, mediaType string, data []byte) (name string) {
	// One without a name must not take the place of another.
	sum := sha256.Sum256(data)
	first := filename.Suggested(cmp.Or(given, fmt.Sprintf("file-%x", sum[:4])), mediaType)
	name = first
	for n := 2; f[name] != nil && !bytes.Equal(f[name], data); n++ {
		name = filename.Numbered(first, n)
	}
	f[name] = data
	return name
}

// Read decodes a message, and takes the files that are in it.
func (f InlineFiles) Read(raw json.RawMessage) (m llm.Message, err error) {
	raw, err = f.fromMessage(raw)
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(raw, &m)
	return m, err
}

// namedIn returns those of the files that messages name, or nil.
func (f InlineFiles) namedIn(messages []llm.Message) (named InlineFiles) {
	for _, m := range messages {
		for _, name := range m.Files {
			if named == nil {
				named = InlineFiles{}
			}
			named[name] = f[name]
		}
	}
	return named
}

// content returns the bytes of the block's file, or nil if it has none.
func (b *fileBlock) content() (data []byte, mediaType string, err error) {
	encoded, mediaType := cmp.Or(b.Base64, b.Data, b.File.Data), cmp.Or(b.MIME, b.CamelMIME)
	if head, rest, ok := strings.Cut(cmp.Or(encoded, b.URL), ";base64,"); ok && strings.HasPrefix(head, "data:") {
		encoded, mediaType = rest, cmp.Or(mediaType, strings.TrimPrefix(head, "data:"))
	}
	switch {
	case encoded != "":
		data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
		if err != nil {
			return nil, "", refusal.Invalid.Errorf("the data of a file block is not base64: %v", err)
		}
		return data, mediaType, nil
	case b.Text != "":
		return []byte(b.Text), cmp.Or(mediaType, "text/plain"), nil
	case b.URL != "":
		return nil, "", refusal.Invalid.Errorf("a file block has a url, and the server fetches none; " +
			"send the file in base64, or with PUT /threads/{thread_id}/files/{name} and its name as file_id")
	}
	return nil, "", nil
}
