package importer

import (
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

var messages = llm.Messages(weft.Entry[[]llm.Message]("messages"))

// chatGraph answers "ok". It has a conversation, and these fields.
func chatGraph(fields ...weft.Field[weft.Map]) *weft.Graph[weft.Map] {
	g := weft.New(append(fields, messages)...)
	g.Node("reply", func(context.Context, weft.Map) (*weft.Command, error) {
		return weft.Update(messages.Append(llm.Assistant("ok"))), nil
	})
	g.Edge(weft.Start, "reply")
	return g
}

// move is a source, and the store that it is imported into.
type move struct {
	t      *testing.T
	source string
	db     store.Store
	opts   Options
	// report holds the notes of the latest import, one to a line.
	report string
}

func newMove(t *testing.T, source string) *move {
	return &move{t: t, source: source, db: store.NewMemory(), opts: Options{Owner: "me", Agent: "chat", Graph: expect.Must(chatGraph().Compile())}}
}

func sqliteFixture(t *testing.T) *move {
	path := filepath.Join(t.TempDir(), "检查点 #1?.db")
	if err := os.WriteFile(path, expect.Must(os.ReadFile("testdata/sqlite.db")), 0o600); err != nil {
		t.Fatal(err)
	}
	return newMove(t, path)
}

// eachSaver runs a test on what testdata/generate.py wrote with each saver.
func eachSaver(t *testing.T, test func(t *testing.T, m *move, saver string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, sqliteFixture(t), "sqlite") })
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.URL(t)
		pgtest.Exec(t, url, "CREATE SCHEMA "+pgtest.Parse(t, url).Query().Get("search_path")+";"+string(expect.Must(os.ReadFile("testdata/postgres.sql"))))
		test(t, newMove(t, url), "postgres")
	})
}

// writer opens a SQLite source as the saver would.
func (m *move) writer() *sql.DB {
	db := expect.Must(sql.Open("sqlite", "file:"+strings.NewReplacer("#", "%23", "?", "%3F").Replace(filepath.ToSlash(m.source))))
	m.t.Cleanup(func() { db.Close() })
	return db
}

func (m *move) run() Summary {
	m.t.Helper()
	source, err := Open(m.t.Context(), m.source)
	if err != nil {
		m.t.Fatal(err)
	}
	defer source.Close()
	m.report, m.opts.Note = "", func(n Note) error {
		m.report += n.Thread + n.Item + ": " + n.Text + "\n"
		return nil
	}
	summary, err := Import(m.t.Context(), source, m.db, m.opts)
	if err != nil {
		m.t.Fatal(err)
	}
	return summary
}

func (m *move) reports(texts ...string) {
	m.t.Helper()
	for _, text := range texts {
		if !strings.Contains(m.report, text) {
			m.t.Errorf("the report lacks %q:\n%s", text, m.report)
		}
	}
}

func (m *move) log(id string) *journal.Journal {
	return expect.Must(journal.Read(m.t.Context(), m.db, store.Key{Owner: "me", ID: id}))
}

func (m *move) values(id string) journal.Values { return expect.Must(m.log(id).Root.Head.Values()) }

func (m *move) thread(id string) *weft.Thread[weft.Map] {
	return m.opts.Graph.Thread(m.db, store.Key{Owner: "me", ID: id})
}

// transcript returns the texts of a thread's messages, as its graph reads them.
func (m *move) transcript(id string) string {
	var texts []string
	for _, message := range messages.Get(expect.Must(m.thread(id).State(m.t.Context())).Values) {
		texts = append(texts, message.Content)
	}
	return strings.Join(texts, "|")
}

func (m *move) say(id, text string) {
	expect.Must(m.thread(id).Invoke(m.t.Context(), weft.Update(messages.Append(llm.User(text))), nil))
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func equalJSON(t *testing.T, got json.RawMessage, want string) {
	t.Helper()
	if !sameJSON(got, []byte(want)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
