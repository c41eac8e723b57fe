package importer

import (
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// saver adds checkpoints to a file, in the JSON format. It keeps them in the WAL.
type saver struct {
	db    *sql.DB
	count int
}

func (m *move) saver() *saver {
	db := m.writer()
	expect.Must(db.Exec(`PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0`))
	return &saver{db: db}
}

// put adds a checkpoint after the thread's newest.
func (s *saver) put(thread, values, metadata string) {
	s.count++
	expect.Must(s.db.Exec(`INSERT INTO checkpoints SELECT $1, '', $2, max(checkpoint_id), 'json', $3, $4 FROM checkpoints WHERE thread_id = $1 AND checkpoint_ns = ''`,
		thread, fmt.Sprintf("z%06d", s.count), `{"v": 4, "ts": "2030-01-01T00:00:00+00:00", "channel_values": `+values+`}`, metadata))
}

func TestAThreadFollowsItsSourceUntilItIsContinued(t *testing.T) {
	m := sqliteFixture(t)
	m.say("objects", "mine")
	m.run()
	m.reports(`objects: skipped: "me" has another thread with this id`)
	first := m.log("tools").CheckpointID(m.log("tools").Root.Head)
	m.say("chat", "here")
	s := m.saver()
	s.put("chat", `{"messages": ["there"]}`, "{}")
	s.put("tools", `{"messages": ["there"]}`, "{}")
	equal(t, m.run().Threads.Imported, 1)
	m.reports("chat: skipped: it has been continued in Weft")
	equal(t, m.transcript("chat"), "edited|再见|re: 再见|here|ok")
	equal(t, m.transcript("objects"), "mine|ok")
	equal(t, m.transcript("tools"), "there")
	if m.log("tools").Find(first) == nil {
		t.Error("the checkpoints' ids have changed")
	}
}

func TestAThreadWithTwoOwnersGoesToNeither(t *testing.T) {
	m := sqliteFixture(t)
	m.saver().put("chat", "{}", `{"user_id": "bob"}`)
	m.opts.OwnerKey = "user_id"
	equal(t, m.run().Threads.Imported, 2)
	m.reports("chat: skipped: its metadata names more than one owner")
}

func TestCredentialsStayOutOfAThreadsMetadata(t *testing.T) {
	m := sqliteFixture(t)
	m.saver().put("t", "{}", `{"openaiKey": "a", "key": "a", "jwt": "a", "x-auth": "a", "db": "postgres://u:p@h/d", "dsn": "host=h password=p",
		"header": "Bearer a", "llm": "sk-0123456789abcdefg", "author": "me", "max_tokens": 5, "site": "https://a.test:8443/@me"}`)
	m.run()
	metadata := m.log("t").Thread.Metadata
	equal(t, strings.Join(slices.Sorted(maps.Keys(metadata)), " "), "assistant_id author graph_id max_tokens site weft_import")
	m.reports(`t: the metadata "db" is left out, as it may be a secret`)
}

func TestAConversationThatTheAgentWouldNotSeeIsReported(t *testing.T) {
	m := sqliteFixture(t)
	s := m.saver()
	const list = `[{"type": "human", "content": "hi", "additional_kwargs": {}}]`
	s.put("renamed", `{"chat_history": `+list+`}`, "{}")
	s.put("entrypoint", `{"__previous__": `+list+`}`, "{}")
	s.put("unstarted", `{"messages": ["old"], "__start__": {"messages": ["new"]}}`, "{}")
	m.run()
	m.reports(`renamed: the agent reads its conversation from the field "messages", and the thread has only "chat_history"`,
		"unstarted: its last run stopped before it took in its input")
	equal(t, strings.Count(m.report, "reads its conversation"), 1)
	equal(t, m.transcript("entrypoint"), "hi")
}

func TestTheSourceIsLeftAsItIs(t *testing.T) {
	m := sqliteFixture(t)
	check := func() {
		t.Helper()
		files := func() (all string) {
			for _, f := range expect.Must(os.ReadDir(filepath.Dir(m.source))) {
				all += f.Name() + string(expect.Must(os.ReadFile(filepath.Join(filepath.Dir(m.source), f.Name()))))
			}
			return all
		}
		before := files()
		m.run()
		if files() != before {
			t.Error("the source's folder has changed")
		}
	}
	check()

	// What a crash leaves: a thread that is only in the WAL.
	m.saver().put("late", `{"messages": ["in the WAL"]}`, "{}")
	crashed := filepath.Join(t.TempDir(), "crashed.db")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.WriteFile(crashed+suffix, expect.Must(os.ReadFile(m.source+suffix)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m.source = crashed
	check()
	equal(t, m.transcript("late"), "in the WAL")
}

func TestALogGrowsWithWhatChanges(t *testing.T) {
	m := sqliteFixture(t)
	s := m.saver()
	var list, keys []string
	const steps = 200
	for i := range steps {
		list, keys = append(list, fmt.Sprintf(`"m%d"`, i)), append(keys, fmt.Sprintf(`"k%d": 1`, i))
		s.put("long", fmt.Sprintf(`{"messages": [%s], "seen": [%[1]s], "files": {%s}}`, strings.Join(list, ","), strings.Join(keys, ",")), "{}")
	}
	m.run()
	_, rows, err := m.db.Read(t.Context(), store.Key{Owner: "me", ID: "long"}, store.Version{})
	if size := len(slices.Concat(rows...)); err != nil || size > 250*steps {
		t.Errorf("the log has %d bytes (%v)", size, err)
	}
	whole := encode(m.values("long"))

	m.db, m.opts.maxLog = store.NewMemory(), 10000
	m.run()
	m.reports("long: its history takes more than")
	if kept := len(m.log("long").History()); kept < 10 || kept >= steps {
		t.Errorf("%d of %d checkpoints are kept", kept, steps)
	}
	equalJSON(t, encode(m.values("long")), string(whole))
}

func TestAnyEditOfAConversationIsKept(t *testing.T) {
	m := sqliteFixture(t)
	s, random := m.saver(), rand.New(rand.NewPCG(1, 2))
	var list []llm.Message
	var want []string
	for step := range 300 {
		fresh := llm.Message{ID: []string{"", "twin", fmt.Sprint(step)}[random.IntN(3)], Role: llm.RoleUser, Content: fmt.Sprint(random.IntN(9))}
		switch i := random.IntN(len(list) + 1); {
		case i == len(list) || step%3 == 0:
			list = slices.Insert(list, i, fresh)
		case step%4 == 0:
			list[0], list[i] = list[i], list[0]
		case step%5 == 0:
			list = list[i+1:]
		default:
			list[i].Content = fresh.Content
		}
		s.put("edits", `{"messages": `+string(encode(list))+`}`, "{}")
		want = append(want, contentsOf(list))
	}
	m.run()
	j := m.log("edits")
	for i, c := range j.History() {
		equal(t, contentsOf(messages.Get(expect.Must(m.thread("edits").StateAt(t.Context(), j.CheckpointID(c))).Values)), want[i])
	}
}

func contentsOf(list []llm.Message) (text string) {
	for _, m := range list {
		text += m.Content
	}
	return text
}
