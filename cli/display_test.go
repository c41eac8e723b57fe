package cli_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/llm/llmtest"
)

func TestArgumentsThatCameAsEscapesAreShownAsText(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Call("web_search", `{"query":"\u9000\u6b3e"}`), llmtest.Say("Done.")))
	const shown = `web_search {"query":"退款"}`
	m.weft("run", "--thread", "t", "hi").exits(0, shown)
	m.weft("threads", "show", "t").exits(0).shows(shown)
	m.weft("trace", "t").exits(0).shows(shown)
}

func TestEachFailedCallIsShownOnceThoughItsToolNeverRan(t *testing.T) {
	calls := llmtest.Call("web_search", `{"words": "tea"}`).Call("calculator", `{"expression": "1/0"}`)
	m := newMachine(t, llmtest.Script(calls, llmtest.Say("Done.")))
	o := m.weft("run", "hi").exits(0, "✗ web_search: ", "✗ calculator: ")
	if n := strings.Count(o.stderr, "✗"); n != 2 {
		o.failf("%d failures are shown, want 2", n)
	}
}
