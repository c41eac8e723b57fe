package cli_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/llm/llmtest"
)

const langGraphFile = "internal/importer/testdata/sqlite.db"

func TestAThreadFromEachSaverContinues(t *testing.T) {
	for saver, open := range map[string]func(t *testing.T) string{
		"sqlite": func(*testing.T) string { return langGraphFile },
		"postgres": func(t *testing.T) string {
			dump, err := os.ReadFile("internal/importer/testdata/postgres.sql")
			if err != nil {
				t.Fatal(err)
			}
			url := pgtest.URL(t)
			pgtest.Exec(t, url, "CREATE SCHEMA "+pgtest.Parse(t, url).Query().Get("search_path")+";"+string(dump))
			return url
		},
	} {
		t.Run(saver, func(t *testing.T) {
			m := newMachine(t, parrot())
			source := open(t)
			m.weft("import", "langgraph", source).exits(0, "threads: 9 of 9").
				shows(`thread "paused": it is paused`, `thread "pickled"`, "Threads: 7 imported, 0 unchanged, 2 skipped", "Items: 3 imported")
			m.weft("run", "--thread", "chat", "还在吗").exits(0).prints("You said 还在吗\n")
			if asked := m.lastAsked(); !strings.HasSuffix(asked, "edited\n再见\nre: 再见\n还在吗\n") {
				t.Errorf("the model was sent %q", asked)
			}
			m.weft("run", "--thread", "tools", "Why?").exits(0)
			if asked := m.lastAsked(); !strings.Contains(asked, "no sensor\nUnknown.\nWhy?") {
				t.Errorf("the model was sent %q", asked)
			}
			m.weft("import", "langgraph", source, "--json").exits(0).shows(`"threads":{"total":9,"imported":0,"unchanged":7,"skipped":2}`)
			m.weft("threads", "show", "chat").exits(0).shows("agent assistant", "edited", "You said 还在吗", `notes: ["你好","再见"]`, `topic: "tea"`)
		})
	}
}

func TestImportedThreadsGoToTheirOwnersAndAgent(t *testing.T) {
	m := newMachine(t, parrot())
	m.forgetProvider()
	owners := m.write("owners.csv", "\uFEFFthread;owner\r\nchat;张三\r\n")
	m.weft("import", "langgraph", langGraphFile, "--owners", owners, "--agent", "team").exits(0).shows(`thread "tools": skipped`, "Threads: 1 imported")
	m.weft("threads", "show", "chat", "--user", "张三").exits(0).shows("agent team")
	m.weft("import", "langgraph", langGraphFile, "--owner-key", "user_id").exits(0).shows("Threads: 3 imported")
	m.weft("threads", "show", "paused", "--user", "bob").exits(0).shows("re: delete")
	m.weft("threads", "list", "--json").exits(0).prints("[]\n")
}

func TestAFieldThatDoesNotFitTheAgentShowsUnderItsOwnName(t *testing.T) {
	m := newMachine(t, parrot())
	g := weft.New(weft.Sum(weft.Entry[int]("topic")))
	g.Node("count", func(context.Context, weft.Map) (*weft.Command, error) { return nil, nil })
	g.Edge(weft.Start, "count")
	app, err := g.Compile()
	if err != nil {
		t.Fatal(err)
	}
	m.cfg.Graphs = map[string]weft.Compiled{"counter": app}
	m.weft("import", "langgraph", langGraphFile).exits(0).shows(`"langgraph_topic"`)
	m.weft("threads", "show", "chat").exits(0).shows("\ntopic: \"tea\"")
	m.weft("run", "--thread", "chat", "--input", `{"topic": 2}`).exits(0)
	m.weft("threads", "show", "chat").exits(0).shows(`langgraph_topic: "tea"`, "\ntopic: 2")
}

func TestAWrongImportSaysWhyAndShowsNoPassword(t *testing.T) {
	m := newMachine(t, parrot())
	closed := "127.0.0.1:" + pgtest.FreePort(t)
	for _, c := range []struct {
		status int
		says   string
		args   []string
	}{
		{2, "give only one", []string{langGraphFile, "--user", "a", "--owner-key", "k"}},
		{2, "--owner-key is empty", []string{langGraphFile, "--owner-key", ""}},
		{2, "there is no agent", []string{langGraphFile, "--agent", "nobody"}},
		{2, "also the database", []string{m.write("own.db", ""), "--db", m.write("own.db", "")}},
		{1, "no such file", []string{"password=hunter2"}},
		{1, "not a SQLite database", []string{m.write("notes.txt", "a text that is longer than a header")}},
		{1, `the Postgres database "app"`, []string{"postgres://me:hunter2@" + closed + "/app"}},
		{1, "percent-encoded", []string{"postgres://me:x@hunter2@" + closed + "/app"}},
		{1, "nor a postgres:// URL", []string{"mysql://me:hunter2@" + closed}},
	} {
		o := m.weft(append([]string{"import", "langgraph"}, c.args...)...).exits(c.status, c.says).prints("")
		if strings.Contains(o.stderr, "hunter2") {
			o.failf("the password is shown")
		}
	}
}

func TestRecallFindsAnImportedLangmemMemory(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Call("recall", `{"query":"allergic"}`), llmtest.Say("ok")))
	path := filepath.Join(t.TempDir(), "old.db")
	old := expect.Must(sql.Open("sqlite", path))
	expect.Must(old.Exec(`CREATE TABLE store (prefix text, key text, value text, updated_at timestamp DEFAULT CURRENT_TIMESTAMP);
		INSERT INTO store (prefix, key, value) VALUES ('memories.alice', 'k', '{"content":"The user is allergic to peanuts"}')`))
	expect.Must(0, old.Close())

	m.weft("import", "langgraph", path, "--user", "alice").exits(0).shows("Items: 1 imported")
	m.weft("import", "langgraph", path, "--item-owner", "memories.{owner}").exits(0).shows("Items: 0 imported, 1 unchanged")
	m.weft("import", "langgraph", path, "--item-owner", "memories").exits(2, "users.{owner}")
	m.weft("run", "--user", "alice", "What must I avoid?").exits(0)
	if asked := m.lastAsked(); !strings.Contains(asked, "- The user is allergic to peanuts") || strings.Contains(asked, "No fact") {
		t.Errorf("the model was sent %q", asked)
	}
}
