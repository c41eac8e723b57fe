package runs

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
)

func TestEventsComeBackFromTheirRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rarely := func(s string) string {
		if random.IntN(6) > 0 {
			return ""
		}
		return s
	}
	var want []Event
	var events []*Event
	for seq := int64(1); len(want) < 5000; seq += int64(1 + len(rarely("gap"))) {
		e := Event{Seq: seq, Kind: Chunked, RunID: "r", Task: rarely("t"), Step: len(rarely("1"))}
		e.Chunk = &llm.Chunk{MessageID: rarely("m"), Agent: rarely("a"), Aside: rarely("y") != "", Replaces: rarely("old")}
		e.Chunk.Text, e.Chunk.Reasoning = []string{"", "你", " b"}[random.IntN(3)], rarely("hm")
		if rarely("y") != "" {
			e.Chunk.ToolCall, e.Chunk.ToolIndex = &llm.ToolCall{Arguments: "{"}, 1
		}
		if rarely("y") != "" {
			e.Kind, e.Chunk = TaskBegan, nil
		}
		want, events = append(want, e), append(events, &e)
	}
	got := expect.Must(decodeEvents(encodeEvents(events), "r"))
	if len(got) != len(want) {
		t.Fatalf("got %d events of %d", len(got), len(want))
	}
	for i := range want {
		got[i].Interrupts = nil
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("got %+v with %+v, want %+v with %+v", got[i], got[i].Chunk, want[i], want[i].Chunk)
		}
	}
}

func TestAReplysTokensShareTheirEnvelope(t *testing.T) {
	var events []*Event
	for seq := range int64(100) {
		chunk := &llm.Chunk{MessageID: "m", Delta: llm.Delta{Text: " word"}}
		events = append(events, &Event{Seq: seq, Kind: Chunked, Node: "model", Chunk: chunk})
	}
	if size := len(encodeEvents(events)); size > 1000 {
		t.Errorf("100 tokens of 5 bytes take %d", size)
	}
}
