package openai_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/openai"
)

func TestEmbedBatchesAndKeepsTheOrder(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		var body struct{ Input []string }
		if json.NewDecoder(r.Body).Decode(&body) != nil || r.URL.Path != "/embeddings" || len(body.Input) > 10 || slices.Contains(body.Input, "") {
			http.Error(w, "bad batch", http.StatusBadRequest)
			return
		}
		var data []any
		for i, text := range slices.Backward(body.Input) {
			data = append(data, map[string]any{"index": i, "embedding": []int{len(text)}})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}))
	defer server.Close()
	embedder, err := openai.NewEmbedder("e", &llm.ModelOptions{Provider: "qwen", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	texts := make([]string, 25)
	for i := range texts {
		texts[i] = strings.Repeat("x", i)
	}
	vectors, err := embedder.Embed(t.Context(), texts)
	if err != nil || len(vectors) != 25 || requests.Load() != 3 {
		t.Fatalf("%d vectors from %d requests: %v", len(vectors), requests.Load(), err)
	}
	for i := 1; i < len(vectors); i++ {
		if vectors[i][0] != float32(i) {
			t.Errorf("vector %d is %v", i, vectors[i])
		}
	}
}

// FuzzEmbed's seeds are replies that must not pass for two good vectors, and one that must.
func FuzzEmbed(f *testing.F) {
	const unnumbered = `{"data":[{"embedding":[1]},{"embedding":[2]}]}`
	for _, reply := range []string{
		unnumbered,
		`{"data":[{"embedding":[1]}]}`,
		`{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`,
		`{"data":[{"index":1,"embedding":[1]},{"index":1,"embedding":[2]}]}`,
		`{"data":[{"index":-1,"embedding":[1]},{"index":2,"embedding":[2]}]}`,
		`{"error":"no"}`, events("{}"),
	} {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		embedder, err := openai.NewEmbedder("e", &llm.ModelOptions{BaseURL: "http://h.invalid", HTTPClient: (&drivertest.Wire{Reply: reply}).Client()})
		if err != nil {
			t.Fatal(err)
		}
		v, err := embedder.Embed(t.Context(), []string{"a", "b"})
		if err == nil && (len(v) != 2 || len(v[0]) == 0 || len(v[0]) != len(v[1])) || err != nil && reply == unnumbered {
			t.Errorf("got %v, %v", v, err)
		}
	})
}
