package langgraph

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/runs"
)

var (
	began  = runs.Event{Kind: runs.Began, Graph: "g"}
	asking = llm.Message{ID: "m1", Role: llm.RoleAssistant, ToolCalls: []llm.ToolCall{{ID: "c1", Name: "add", Arguments: `{"a":1}`}}}
	result = llm.Message{ID: "m2", Role: llm.RoleTool, ToolCallID: "c1", Name: "add", Content: "2"}
	answer = llm.Message{ID: "m3", Role: llm.RoleAssistant, Content: "two"}
)

func chunk(id, text string, path ...string) runs.Event {
	return runs.Event{Kind: runs.Chunked, Path: path, Node: "model", Task: "t", Chunk: &llm.Chunk{MessageID: id, Delta: llm.Delta{Text: text}}}
}

func wrote(path []string, messages ...llm.Message) runs.Event {
	data, _ := json.Marshal(object{"messages": messages})
	return runs.Event{Kind: runs.Updated, Path: path, Node: "model", Task: "t", Data: data}
}

func ended(status runs.Status, out runs.Outcome) runs.Event {
	return runs.Event{Kind: runs.Ended, Graph: "g", Status: status, Outcome: &out}
}

// states has the call in every state.
func states(string, string) (weft.Map, error) {
	return weft.Map{"messages": []llm.Message{asking}}, nil
}

// show translates events, and returns a line for each frame of a mode: its
// namespace, and the values of those of keys that its data has.
func show(t *testing.T, translator translator, mode, keys string, events ...runs.Event) (lines []string) {
	t.Helper()
	var last int64
	for i, e := range events {
		e.Seq = int64(i + 1)
		for _, frame := range translator.Translate(e) {
			if frame.ID <= last || frame.ID/stride != e.Seq {
				t.Fatalf("event %d has the id %d, after %d", e.Seq, frame.ID, last)
			}
			last = frame.ID
			if frame.Mode != mode {
				continue
			}
			data, err := frame.Data()
			raw, err2 := json.Marshal(data)
			var fields map[string]json.RawMessage
			if err := errors.Join(err, err2, json.Unmarshal(raw, &fields)); err != nil {
				t.Fatal(err)
			}
			words := slices.Clone(frame.Path)
			for key := range strings.FieldsSeq(keys) {
				if fields[key] != nil {
					words = append(words, strings.ReplaceAll(string(fields[key]), `"`, ""))
				}
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func TestEachSDKGetsMessagesWhereItLooks(t *testing.T) {
	events := []runs.Event{began, chunk("m", "hi", "child:1")}
	wantLines(t, show(t, &Protocol{}, "messages", "event", events...)[:1], "child:1 model:t message-start")
	wantLines(t, show(t, &Protocol{Python: true}, "messages", "event", events...)[:1], "child:1 message-start")
}

func TestMessagesOfOneTaskThatOverlapEndWhole(t *testing.T) {
	lines := show(t, &Protocol{Python: true}, "messages", "event message_id content",
		began, chunk("a", "1"), chunk("b", "2"), chunk("a", "3"), chunk("b", "4"), chunk("a", "5"), wrote(nil))
	wantLines(t, slices.DeleteFunc(lines, func(l string) bool { return !strings.HasPrefix(l, "content-block-finish") }),
		"content-block-finish a {text:1,type:text}", "content-block-finish a {text:135,type:text}", "content-block-finish b {text:24,type:text}")
}

func TestAReplyThatWasNotStreamedIsSentWithItsCalls(t *testing.T) {
	wantLines(t, show(t, &Protocol{Python: true}, "messages", "event content", began, wrote(nil, asking)),
		"message-start", "content-block-start {args:,id:c1,name:add,type:tool_call_chunk}", "content-block-delta",
		"content-block-finish {args:{a:1},id:c1,name:add,type:tool_call}", "message-finish")
}

func TestACrashBreaksOffWhatWasOpen(t *testing.T) {
	events := []runs.Event{began, chunk("m", "hi", "child:1"), began}
	wantLines(t, show(t, &Protocol{}, "messages", "event", events...)[3:], "child:1 model:t error")
	wantLines(t, show(t, &Protocol{}, "lifecycle", "event", events...),
		"running", "child:1 started", "child:1 model:t started", "child:1 model:t failed", "child:1 failed", "running")
}

func TestACallOfAnEarlierRunStartsBeforeItEnds(t *testing.T) {
	events := []runs.Event{began, wrote(nil, result)}
	wantLines(t, show(t, &Protocol{States: states}, "tools", "event input output", events...),
		"tools:c1 tool-started {a:1}", "tools:c1 tool-finished 2")
	wantLines(t, show(t, &Classic{States: states}, "tools", "event input", events...), "on_tool_start {a:1}", "on_tool_end")
}

func TestACallWithoutAResultEndsWithItsRun(t *testing.T) {
	paused, cancelled := ended(runs.Success, runs.Outcome{Paused: true}), ended(runs.Cancelled, runs.Outcome{})
	wantLines(t, show(t, &Protocol{}, "tools", "event", began, wrote(nil, asking), cancelled), "tools:c1 tool-started", "tools:c1 tool-error")
	wantLines(t, show(t, &Protocol{}, "tools", "event", began, wrote(nil, asking), paused), "tools:c1 tool-started")
	wantLines(t, show(t, &Protocol{Python: true}, "tools", "event", began, wrote(nil, asking), paused), "tool-started", "tool-error")
}

func TestWhatASubgraphHandsBackIsNotRepeated(t *testing.T) {
	child := []string{"child:1"}
	events := []runs.Event{began, wrote(child, result), wrote(child, answer), wrote(nil, asking, result, answer)}
	wantLines(t, show(t, &Protocol{States: states, Python: true}, "tools", "event", events...), "child:1 tool-started", "child:1 tool-finished")
	wantLines(t, show(t, &Protocol{Python: true}, "messages", "message_id", events...), slices.Repeat([]string{"child:1 m3"}, 5)...)
}

func TestAnInterruptIsReportedOnceFromWhereItWasRaised(t *testing.T) {
	asked := []weft.OpenInterrupt{{ID: "i", Value: json.RawMessage(`"name?"`)}}
	wantLines(t, show(t, &Protocol{}, "input", "interrupt_id payload value", began,
		runs.Event{Kind: runs.TaskEnded, Path: []string{"child:1"}, Interrupts: asked},
		runs.Event{Kind: runs.TaskEnded, Node: "child", Task: "1", Interrupts: asked},
		ended(runs.Success, runs.Outcome{Paused: true, Interrupts: asked})), "child:1 i name? name?")
}

func TestTheEndIsSentHoweverMuchItCloses(t *testing.T) {
	events := []runs.Event{began}
	for i := range stride {
		events = append(events, chunk("m", "hi", fmt.Sprint("child:", i)))
	}
	lines := show(t, &Protocol{}, "lifecycle", "event", append(events, ended(runs.Cancelled, runs.Outcome{}))...)
	wantLines(t, lines[len(lines)-1:], "interrupted")
}

func TestFilter(t *testing.T) {
	frame := Frame{Mode: "custom:tick", Path: []string{"child:1", "model:2"}}
	for filter, want := range map[string]bool{
		`{"channels": ["custom"]}`:       true,
		`{"channels": ["custom:tick"]}`:  true,
		`{"channels": ["custom:other"]}`: false,

		`{"channels": ["custom"], "depth": 1}`:                            false,
		`{"channels": ["custom"], "depth": 1, "namespaces": [["child"]]}`: true,
		`{"channels": ["custom"], "namespaces": [["child:2"], ["chi"]]}`:  false,
	} {
		var f Filter
		if err := json.Unmarshal([]byte(filter), &f); err != nil || f.Passes(frame) != want {
			t.Errorf("%s: passes = %v (%v), want %v", filter, !want, err, want)
		}
	}
}

func FuzzAnyUpdateMakesValidFrames(f *testing.F) {
	f.Add([]byte(wrote(nil, asking, result, answer).Data))
	f.Add([]byte(`{"a":[{"id":"x","type":"ai","additional_kwargs":1,"tool_calls":[{}]},null,3]}`))
	f.Fuzz(func(t *testing.T, update []byte) {
		if !json.Valid(update) {
			return
		}
		events := []runs.Event{began, {Kind: runs.Updated, Data: update}, ended(runs.Success, runs.Outcome{})}
		for _, mode := range []string{"messages", "tools"} {
			show(t, &Protocol{States: states}, mode, "", events...)
		}
		show(t, &Classic{States: states}, "events", "", events...)
	})
}

type translator interface {
	Translate(e runs.Event) []Frame
}
