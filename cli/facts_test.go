package cli_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm/llmtest"
)

// remembersLyon is a machine whose assistant has kept a fact, and next recalls twice.
func remembersLyon(t *testing.T) (m *machine, id string) {
	recall := llmtest.Call("recall", `{"query":"lives"}`)
	m = newMachine(t, llmtest.Script(llmtest.Call("remember", `{"fact":"The user lives in Lyon"}`), llmtest.Say("noted"),
		recall, llmtest.Say("there"), recall, llmtest.Say("nowhere")))
	m.weft("facts", "list").exits(0, "Nothing is remembered")
	m.weft("run", "I live here").exits(0)
	return m, printed[[]struct{ ID string }](m.weft("facts", "list", "--json").exits(0))[0].ID
}

func TestTheOwnerCorrectsAndForgetsAFact(t *testing.T) {
	m, id := remembersLyon(t)
	m.weft("facts", "list").exits(0).shows(id, "The user lives in Lyon")
	m.weft("facts", "edit", id, "The user lives in Rome", "--user", "bob").exits(1, "has no fact", "facts list")
	m.weft("facts", "delete", id, "--user", "bob").exits(1, "has no fact")
	m.weft("facts", "delete", id, "unknown").exits(1, `"unknown"`)
	m.weft("facts", "edit", id, " ").exits(2, "facts delete")

	m.weft("facts", "edit", id, "The user lives in Porto").exits(0)
	m.weft("run", "Where do I live?").exits(0)
	expect.Has(t, m.lastAsked(), "Porto", "!Lyon", "!Rome")
	m.weft("facts", "delete", id).exits(0).prints("Forgot 1 fact.\n")
	m.weft("run", "Where do I live?").exits(0)
	expect.Has(t, m.lastAsked(), "Nothing is remembered")
}

func TestTheOwnerCorrectsAndForgetsAFactOverHTTP(t *testing.T) {
	m, id := remembersLyon(t)
	s := m.serving()
	item := fmt.Sprintf(`{"namespace": ["facts"], "key": %q`, id)
	s.expect(t, "ann", "POST /store/items/search", `{"namespace_prefix": ["facts"]}`, http.StatusOK, id)
	s.expect(t, "ann", "PUT /store/items", item+`, "value": {"fact": "The user lives in Porto"}}`, http.StatusNoContent, "")
	s.expect(t, "ann", "POST /chat", chatJSON("a", "Where do I live?"), http.StatusOK, "there")
	expect.Has(t, m.lastAsked(), "Porto", "!Lyon")
	s.expect(t, "ann", "DELETE /store/items", item+"}", http.StatusNoContent, "")
	s.expect(t, "ann", "POST /chat", chatJSON("b", "Where do I live?"), http.StatusOK, "nowhere")
	expect.Has(t, m.lastAsked(), "Nothing is remembered")
}
