package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWhatOnlyOtherProgramsTakeForADatabaseBecomesNoFile(t *testing.T) {
	m := newMachine(t, parrot())
	for _, name := range []string{
		"host=db password=" + mockKey, "file:my.db?mode=ro", "sqlite:///my.db", "postgresql+psycopg://u:" + mockKey + "@db/d", ":memory:",
	} {
		m.process("run", "hi", "--db", name).exits(1, "by its path")
		m.weft("db", "copy", name, "to.db").exits(1, "by its path")
	}
	if entries, _ := filepath.Glob(filepath.Join(m.home, "[^c]*")); len(entries) > 0 { // but for coverage data
		t.Errorf("the folder holds %v", entries)
	}
}

func TestTheDatabaseOfADotenvIsTheSameFromAnyFolder(t *testing.T) {
	m := newMachine(t, parrot())
	path := m.write("weft.yaml", "")
	for setting, file := range map[string]string{"~/tilde.db": "tilde.db", "beside.db": "beside.db"} {
		m.write(".env", "WEFT_DB="+setting)
		m.weft("run", "hi", "--thread", "t", "--config", path).exits(0)
		m.weft("threads", "show", "t", "--db", filepath.Join(m.home, file)).exits(0).shows("You said hi")
	}
}

func TestThreadsCanBeReadWhateverIsWrongInTheConfiguration(t *testing.T) {
	m := newMachine(t, parrot())
	m.weft("run", "hi", "--thread", "t").exits(0)
	for _, text := range []string{"models: {a: {model: 'openai:x', api_key: '${UNSET_KEY}'}}", "mdoel: ["} {
		path := m.write("weft.yaml", text)
		m.weft("threads", "list", "--config", path).exits(0).shows("assistant")
		m.weft("threads", "show", "t", "--config", path).exits(0).shows("You said hi")
		m.weft("run", "hi", "--config", path).exits(1, "weft.yaml:1")
	}
}

func TestAThreadDoesNotGetTheKeysOfAnotherProject(t *testing.T) {
	m := newMachine(t, parrot())
	delete(m.env, "OPENAI_API_KEY")
	if err := os.Mkdir(filepath.Join(m.home, "shop"), 0o700); err != nil {
		t.Fatal(err)
	}
	m.write("shop/.env", "OPENAI_API_KEY="+mockKey)
	m.write(".env", "OPENAI_API_KEY=sk-of-another-project")
	m.weft("run", "one", "--thread", "t", "--config", m.write("shop/weft.yaml", "")).exits(0)
	m.process("run", "two", "--thread", "t").exits(0).prints("You said two\n")
}

func TestAnExportNeverReplacesTheDatabase(t *testing.T) {
	m := newMachine(t, parrot())
	m.env["WEFT_DB"] = filepath.Join(m.home, "my.db")
	m.weft("run", "hi", "--thread", "t").exits(0)
	m.weft("threads", "export", "t", "--output", m.env["WEFT_DB"]).exits(2, "database itself")
	m.weft("threads", "export", "t", "--output", "-").exits(0).shows(`"weft_thread"`, "You said hi")
}
