package config

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
)

func TestWhichModelIsPicked(t *testing.T) {
	const two = "models: {a: 'ollama:one', b: 'ollama:two'}\n"
	for _, c := range []struct {
		name, file   string
		vars         env
		opts         Options
		want, notice string
	}{
		{"nothing", "", nil, Options{}, "demo:demo", "rule-based demo"},
		{"a key", "", env{"DEEPSEEK_API_KEY": secret}, Options{}, "deepseek:", "DEEPSEEK_API_KEY is set"},
		{"Ollama", "", nil, Options{OllamaInstalled: true}, "ollama:", "Ollama is installed"},
		{"the only one", "models: {a: 'ollama:one'}", env{"DEEPSEEK_API_KEY": secret}, Options{}, "ollama:one", "only one"},
		{"the file", two + "model: b", nil, Options{}, "ollama:two", ""},
		{"the variable", two + "model: b", env{"WEFT_MODEL": "a"}, Options{}, "ollama:one", ""},
		{"the flag", two + "model: b", env{"WEFT_MODEL": "a"}, Options{Model: "demo", NoDemo: true}, "demo:demo", ""},
		{"the agent's own", two + "agents: {assistant: {model: b}}", nil, Options{Model: "a"}, "ollama:two", ""},
		{"several", two, nil, Options{}, "`model: a`", ""},
		{"no demo", "", nil, Options{NoDemo: true}, "no model is set up", ""},
		{"named without a key", "", nil, Options{Model: "openai:gpt-4o-mini"}, "set OPENAI_API_KEY", ""},
		{"misspelt", "models: {fast: demo}", nil, Options{Model: "fats"}, `did you mean "fast"?`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var notices []string
			c.opts.Notice = func(s string) { notices = append(notices, s) }
			rt := load(t, c.file, c.vars).Open(c.opts)
			a, err := rt.Agent(t.Context(), "")
			if err != nil {
				contains(t, err.Error(), c.want)
			} else {
				contains(t, a.Models[0].String(), c.want)
			}
			if c.notice != "" {
				_, err = rt.Agent(t.Context(), "team")
				must(t, err)
			}
			if len(notices) != min(1, len(c.notice)) {
				t.Errorf("notices: %q", notices)
			}
			contains(t, strings.Join(notices, ""), c.notice)
		})
	}
}

func TestSettingsAndFallbacksReachTheProvider(t *testing.T) {
	down := llmtest.NewServer(llmtest.Script(llmtest.Fail(llm.ErrUnavailable), llmtest.Fail(llm.ErrUnavailable)), nil)
	defer down.Close()
	up := llmtest.NewServer(llmtest.Script(llmtest.Say("from the spare")), &llmtest.ServerOptions{APIKey: secret})
	defer up.Close()
	rt := load(t, `
model: main
models:
  main: {model: "openai:big", base_url: "${DOWN}", api_key: x, retries: 1, backoff: 1ms, fallback: [spare]}
  spare:
    model: openai:small
    base_url: ${UP}
    api_key: ${KEY}
    temperature: 0
    extra_body: {seed: 7}
    price: {input: 1, output: 2}
    fallback: [main]
`, env{"DOWN": down.URL, "UP": up.URL, "KEY": secret}).Open(Options{})
	contains(t, ask(t, rt, "", "hi").Content, "from the spare")
	contains(t, string(up.Bodies()[0]), `"temperature":0`, `"seed":7`, `"model":"small"`)
	a, err := rt.Agent(t.Context(), "")
	must(t, err)
	if len(down.Bodies()) != 2 || len(a.Models) != 2 || a.Models[1].Price.Output != 2 {
		t.Errorf("%d tries, models %+v", len(down.Bodies()), a.Models)
	}
}

func TestMissingKeyIsReportedAtItsModel(t *testing.T) {
	_, err := load(t, "model: a\nmodels:\n  a: deepseek:x", nil).Open(Options{}).Agent(t.Context(), "team")
	contains(t, fmt.Sprint(err), "weft.yaml:3: models.a: ", "DEEPSEEK_API_KEY")
	if !errors.Is(err, llm.ErrAuth) {
		t.Errorf("%v is no ErrAuth", err)
	}
}

func TestWrapStoreEmbeds(t *testing.T) {
	var sent []byte
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		fmt.Fprint(w, `{"data":[{"index":0,"embedding":[1,0]}]}`)
	})
	rt, _ := open(t, "embedding: e\nmodels:\n  e: {model: 'openai:embedder', base_url: '"+url+"'}", Options{},
		llmtest.Call("remember", `{"fact":"likes tea"}`), llmtest.Say("noted"))
	db, err := rt.WrapStore(store.NewMemory())
	must(t, err)
	say(t, thread(t, rt, "", db, "ann"), "I like tea")
	contains(t, string(sent), "embedder", "likes tea")
}
