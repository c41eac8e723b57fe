package web_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server/internal/web/browsertest"
	"github.com/weft/weft/tool"
)

func TestWhatIsUnderThePointerStaysWhileARunGoesOn(t *testing.T) {
	hold := make(chan struct{})
	again := llmtest.Call("search", `{"query": "more"}`)
	again.Wait = hold
	model := llmtest.Script(llmtest.Call("search", `{"query": "first"}`), again, llmtest.Say(strings.Repeat("A line.\n\n", 80)+"The end."))
	site := browsertest.Start(t, serving(t, agent.Config{Model: model, Tools: []*tool.Tool{searching("Use backoff.")}}))
	page := site.Open(browsertest.Visit{Owner: "alice"})
	say(page, "Search twice.")
	page.Wait(".busy .tool summary", "Retries")
	page.Point(".tool summary", "first")
	close(hold)
	// The hand trembles on the spot until the server has ended the run, and its last view has had time to come.
	page.Eval(`(async () => {
		const url = "threads/" + location.hash.split("/").at(-1);
		for (let after = 0; after < 10; ) {
			aim.e.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
			if ((await (await fetch(url)).json()).status === "idle") after++;
			await new Promise((done) => setTimeout(done, 50));
		}
	})()`, nil)
	page.ClickThere()
	answered(page, "The end.")
	page.Wait(".tool .code", "Use backoff.")
}
