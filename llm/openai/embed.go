package openai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
	"github.com/weft/weft/llm/internal/driver"
)

// maxBatchBytes keeps a request under OpenAI's 300,000 tokens in any script.
const maxBatchBytes = 256 << 10

// Embedder turns texts into vectors. It is safe for concurrent use.
type Embedder struct {
	model    string
	batch    int
	endpoint *driver.Endpoint
	info     llm.Info
	listed   catalog.Entry
}

// NewEmbedder returns the embedding model of this name. opts may be nil, and its
// settings for replies do not apply; ask for shorter vectors with "dimensions"
// in its ExtraBody.
func NewEmbedder(model string, opts *llm.ModelOptions) (*Embedder, error) {
	c, d, err := configure(model, opts)
	if err != nil {
		return nil, fmt.Errorf("openai: %w", err)
	}
	c.Path = "/embeddings"
	endpoint, err := driver.New(c)
	if err != nil {
		return nil, fmt.Errorf("openai: %w", err)
	}
	info := llm.Info{Provider: c.Provider, Name: model, Price: c.Price, MaxTokens: 1}
	return &Embedder{model: c.WireName(), batch: d.embedBatch, endpoint: endpoint, info: info, listed: d.listed}, nil
}

// Embed returns one vector for each text, in order, and all of one length. It
// sends the texts in batches, each of which is retried, and inside a node counted
// and held to the budget, as a model call is. A provider's failure is an [*llm.Error].
//
// A batch has at most 64 texts, or 10 for Qwen, and 256 KiB.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, 0, len(texts))
	for len(texts) > 0 {
		batch := e.nextBatch(texts)
		dec := &embedDecoder{want: len(batch)}
		req := &llm.Request{Messages: []llm.Message{llm.User(strings.Join(batch, "\n"))}, Quiet: true}
		if _, err := llm.Call(engine.Unrecorded(ctx), embedding{e, batch, dec}, req); err != nil {
			return nil, err
		}
		vectors, texts = append(vectors, dec.vectors...), texts[len(batch):]
		if slices.ContainsFunc(dec.vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
			return nil, e.endpoint.Describe(badVectors("the vectors are empty, repeated or of different lengths"))
		}
	}
	return vectors, nil
}

// embedding is the request for one batch, in the form of a model.
type embedding struct {
	*Embedder
	texts []string
	dec   *embedDecoder
}

func (e embedding) Info() llm.Info {
	info := e.info
	if info.Price == nil {
		info.Price = e.listed.Price(time.Now(), false)
	}
	return info
}

func (e embedding) Generate(ctx context.Context, _ *llm.Request, _ func(llm.Delta)) (*llm.Response, error) {
	body := map[string]any{"model": e.model, "input": e.texts, "encoding_format": "float"}
	err := e.endpoint.Post(ctx, driver.Request{Body: body}, e.dec)
	return &llm.Response{Usage: llm.Usage{InputTokens: e.dec.tokens}}, err
}

func (e *Embedder) nextBatch(texts []string) []string {
	var batch []string
	size := 0
	for _, text := range texts[:min(len(texts), e.batch)] {
		size += len(text)
		if size > maxBatchBytes && len(batch) > 0 {
			break
		}
		if strings.TrimSpace(text) == "" { // One empty text would fail its whole batch.
			text = "(empty)"
		}
		batch = append(batch, text)
	}
	return batch
}

func badVectors(problem string) *llm.Error {
	return &llm.Error{Kind: llm.ErrUnavailable, Final: true, Message: problem, Hint: "check that this is an embedding model"}
}

type embedDecoder struct {
	want    int
	tokens  int
	vectors [][]float32
}

func (d *embedDecoder) Finished() bool { return d.vectors != nil }

func (d *embedDecoder) Event([]byte) (bool, error) {
	return false, errors.New("an event in place of vectors")
}

func (d *embedDecoder) Whole(data []byte) error {
	var reply struct {
		Error json.RawMessage `json:"error"`
		Data  []struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
		Usage struct {
			Tokens int `json:"total_tokens"`
		} `json:"usage"`
	}
	if err := jsonx.UnmarshalOwn(data, &reply); err != nil {
		return err
	}
	if driver.Present(reply.Error) {
		return driver.Classify(0, data)
	}
	d.tokens = reply.Usage.Tokens
	if len(reply.Data) != d.want {
		return badVectors(fmt.Sprintf("%d vectors came for %d texts", len(reply.Data), d.want))
	}
	numbered := false // Some servers leave every index out.
	for _, item := range reply.Data {
		numbered = numbered || item.Index != 0
	}
	vectors := make([][]float32, d.want)
	for at, item := range reply.Data {
		if numbered {
			at = item.Index
		}
		if at < 0 || at >= d.want {
			return badVectors(fmt.Sprintf("a vector has the index %d, for %d texts", at, d.want))
		}
		vectors[at] = item.Embedding
	}
	d.vectors = vectors
	return nil
}
