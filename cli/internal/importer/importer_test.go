package importer

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

func TestEveryCheckpointIsWhatLangGraphReads(t *testing.T) {
	eachSaver(t, func(t *testing.T, m *move, saver string) {
		var expected map[string][]struct {
			Parent, Step int
			Source       string
			Time         time.Time
			Next         []string
			Values       json.RawMessage
		}
		if err := json.Unmarshal(expect.Must(os.ReadFile("testdata/"+saver+".json")), &expected); err != nil {
			t.Fatal(err)
		}
		equal(t, m.run().Threads, Counts{Total: 9, Imported: 7, Skipped: 2})
		equal(t, len(expected), 6)
		for id, history := range expected {
			log := m.log(id).History()
			seen := expect.Must(m.thread(id).History(t.Context(), &weft.HistoryOptions{Limit: 100}))
			if len(log) != len(history) || len(seen) != len(history) {
				t.Fatalf("%s has %d checkpoints, want %d", id, len(log), len(history))
			}
			for i, want := range history {
				c, snapshot := log[i], seen[len(seen)-1-i]
				equal(t, [3]int64{int64(c.Parent), int64(c.Step), c.At}, [3]int64{int64(want.Parent), int64(want.Step), want.Time.UnixMilli()})
				equal(t, string(snapshot.Source), want.Source)
				if i == len(history)-1 {
					want.Next = nil
				}
				equal(t, strings.Join(snapshot.Next, " "), strings.Join(want.Next, " "))
				equalJSON(t, outline(expect.Must(c.Values()), messages.Get(snapshot.Values)), string(want.Values))
			}
		}
	})
}

// outline returns a state as generate.py notes it.
func outline(values journal.Values, conversation []llm.Message) json.RawMessage {
	var rows [][3]string
	for _, m := range conversation {
		kind := map[llm.Role]string{llm.RoleUser: "human", llm.RoleAssistant: "ai"}[m.Role]
		rows = append(rows, [3]string{m.ID, cmp.Or(kind, string(m.Role)), m.Content})
	}
	values["messages"] = encode(rows)
	for name, value := range values {
		if name == "objects" || string(value) == "null" || string(value) == "[]" {
			delete(values, name)
		}
	}
	return encode(values)
}

func TestPythonObjectsBecomePlainData(t *testing.T) {
	eachSaver(t, func(t *testing.T, m *move, _ string) {
		m.run()
		equalJSON(t, m.values("objects")["objects"], `{
			"model": {"placed": "2024-02-29", "price": "19.90"}, "dataclass": {"x": -300, "colour": "red"},
			"datetime": "2024-05-06T07:08:09+00:00", "time": "07:08:00+08:00", "timedelta": 90,
			"uuid": "00000000-0000-0000-0000-000000000001", "set": [7], "file": "/a/b", "pattern": "a+", "bytes": "AP8=",
			"big": 18446744073709551615, "floats": ["NaN", "-Infinity", 0.1], "keys": {"1": "a", "[2,3]": "b"},
			"matrix": [[1, -2], [3, 4]], "halves": [0.5, -2], "words": ["你好", "a"], "secret": "**********"}`)
	})
}

func TestMessagesKeepTheirParts(t *testing.T) {
	eachSaver(t, func(t *testing.T, m *move, _ string) {
		m.run()
		got := messages.Get(expect.Must(m.thread("tools").State(t.Context())).Values)
		for i := range got {
			got[i].ID = ""
		}
		equalJSON(t, encode(got), `[
			{"role": "user", "content": "Weather here?", "images": [{"url": "data:image/jpeg;base64,AAAA"}],
			 "metadata": {"langgraph": "{\"content\":[{\"type\":\"audio\",\"base64\":\"BBBB\",\"mime_type\":\"audio/wav\"}]}"}},
			{"role": "assistant", "content": "One moment.", "reasoning": "Look it up.",
			 "tool_calls": [{"id": "c1", "name": "weather", "arguments": "{\"city\":\"Oslo\"}"}],
			 "metadata": {"langgraph": "{\"content\":[{\"signature\":\"c2ln\",\"type\":\"thinking\"}]}"}},
			{"role": "tool", "content": "no sensor", "name": "weather", "tool_call_id": "c1", "is_error": true, "artifact": {"code": 7}},
			{"role": "assistant", "content": "Unknown.", "reasoning": "It failed."}]`)
	})
}

func TestTheReportListsWhatIsLeftBehind(t *testing.T) {
	eachSaver(t, func(t *testing.T, m *move, _ string) {
		m.run()
		m.reports(`chat: the metadata "openai_api_key" is left out`, `tools: content blocks of the type "audio"`, "objects: the value of a pydantic SecretStr",
			"paused: it is paused by an interrupt inside a node at n1", "nested: the checkpoints inside its subgraphs", `deltas: the field "files" is a DeltaChannel`,
			"bad\nid: skipped: Weft cannot take its id", `pickled: a value of the field "objects" is pickled`, "encrypted: skipped: its values are encrypted",
			"bob/expired: skipped: it has expired")
		equal(t, m.transcript("pickled"), "third|re: third")
		m.say("paused", "never mind")
		equal(t, m.transcript("paused"), "delete|re: delete|never mind|ok")
		metadata := m.log("chat").Thread.Metadata
		delete(metadata, keyStamp)
		equalJSON(t, encode(metadata), `{"user_id": "alice", "graph_id": "chat", "assistant_id": "eb6db400-e3c8-5d06-a834-015cb89efe69"}`)
	})
}

func TestAFieldThatDoesNotFitTheAgentIsKeptBesideIt(t *testing.T) {
	m := sqliteFixture(t)
	g := chatGraph(weft.Value(weft.Entry[int]("topic")), weft.Value(weft.Entry[[]string]("notes")), weft.Merge(weft.Entry[map[string]string]("files")))
	g.Version = 3
	m.opts.Graph = expect.Must(g.Compile())
	m.run()
	m.reports(`chat: where the field "topic" does not fit the agent's, it is kept as "langgraph_topic"`)
	m.say("chat", "more")
	equalJSON(t, m.values("chat")["langgraph_topic"], `"tea"`)
	equalJSON(t, encode(expect.Must(m.thread("chat").State(t.Context())).Values["notes"]), `["你好", "再见"]`)
	equalJSON(t, encode(expect.Must(m.thread("deltas").State(t.Context())).Values["files"]), `{"x": "1", "y": "2"}`)
}

func TestNothingGoesToSomebodyWhoIsNotNamedItsOwner(t *testing.T) {
	eachSaver(t, func(t *testing.T, m *move, _ string) {
		holdings := func() (all string) {
			for _, owner := range []string{"me", "", "alice", "bob", "42"} {
				for _, thread := range expect.Must(m.db.Threads(t.Context(), owner, store.ThreadQuery{})) {
					all += owner + ":" + thread.Key.ID + " "
				}
				for _, item := range expect.Must(m.db.SearchItems(t.Context(), owner, store.ItemQuery{})) {
					all += owner + ":" + strings.Join(item.Namespace, "/") + "/" + item.Key + " "
				}
			}
			return all
		}
		m.opts.OwnerKey = "user_id"
		m.run()
		equal(t, holdings(), "alice:chat alice:memories/alice/drink bob:paused 42:tools ")
		m.reports(`objects: skipped: it has no owner, as its metadata lacks "user_id"`, "shared/motto: skipped: it has no certain owner")
		m.opts.ItemOwners = []Pattern{{ownerLabel}}
		m.run()
		if later := expect.Must(m.db.Item(t.Context(), "bob", []string{"bob"}, "later")); later.Expires.Year() < 2070 {
			t.Errorf("the item expires at %v", later.Expires)
		}

		m.opts.ItemOwners = nil
		m.db, m.opts.OwnerKey, m.opts.Owners = store.NewMemory(), "", map[string]string{"chat": "bob", "tools": "bob", "bob": "paused"}
		m.run()
		equal(t, holdings(), "bob:tools bob:chat ")
		m.reports("paused: skipped: the list of owners names no owner", "the source lacks 1 of the 3 threads")
	})
}

func TestASecondImportChangesNothing(t *testing.T) {
	eachSaver(t, func(t *testing.T, m *move, _ string) {
		equal(t, m.run().Items, Counts{Total: 4, Imported: 3, Skipped: 1})
		m.say("chat", "more")
		before := m.log("chat").Thread.Version
		if err := (store.Items{Store: m.db, Owner: "me"}).Put(t.Context(), []string{"shared"}, "motto", map[string]int{"mine": 1}, nil); err != nil {
			t.Fatal(err)
		}
		equal(t, m.run(), Summary{Counts{Total: 9, Unchanged: 7, Skipped: 2}, Counts{Total: 4, Unchanged: 2, Skipped: 2}})
		equal(t, m.log("chat").Thread.Version, before)
		equalJSON(t, expect.Must(m.db.Item(t.Context(), "me", []string{"shared"}, "motto")).Value, `{"mine": 1}`)
	})
}

func TestTheNewestPartOfAHistoryWithBranchesIsKeptAsItWas(t *testing.T) {
	m := sqliteFixture(t)
	m.run()
	whole := m.log("chat").History()
	for limit := 1; limit < 4000; limit *= 3 {
		m.db, m.opts.maxLog = store.NewMemory(), limit
		m.run()
		kept := m.log("chat").History()
		for i, c := range kept {
			want := expect.Must(whole[len(whole)-len(kept)+i].Values())
			equalJSON(t, encode(expect.Must(c.Values())["messages"]), string(encode(want["messages"])))
		}
	}
}
