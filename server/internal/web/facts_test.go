package web_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server/internal/web/browsertest"
	"github.com/weft/weft/tool"
)

func TestTheOwnerCorrectsAndForgetsAFact(t *testing.T) {
	model := llmtest.Script(
		llmtest.Call("remember", `{"fact": "The user lives in Lyon"}`),
		llmtest.Call("remember", `{"fact": "The user likes <b>tea</b>"}`),
		llmtest.Say("Noted."), llmtest.Call("recall", `{}`), llmtest.Say("I looked."))
	site := browsertest.Start(t, serving(t, agent.Config{Model: model, Tools: []*tool.Tool{agent.Remember(), agent.Recall()}}))
	page := site.Open(browsertest.Visit{Owner: "alice"})
	say(page, "Remember me.")
	answered(page, "Noted.")

	page.Click(".sidebar button", "Memory")
	page.Wait(".facts li", "<b>tea</b>")
	page.Screenshots("facts")
	row := slices.IndexFunc(page.Texts(".facts li"), func(text string) bool { return strings.Contains(text, "tea") })
	page.Click(fmt.Sprintf(".facts li:nth-child(%d) [aria-label=Forget]", row+1), "")
	page.Click("dialog .danger", "Forget")
	page.WaitGone(".facts li", "tea")
	page.Click(".facts [aria-label=Correct]", "")
	page.Fill("dialog input", "The user lives in Porto")
	page.Click("dialog .primary", "Save")
	page.Wait(".facts li", "Porto")
	page.Click(".facts button", "Close")

	say(page, "What do you know?")
	answered(page, "I looked.")
	messages := model.Requests()[4].Messages
	expect.Has(t, messages[len(messages)-1].Content, "Porto", "!Lyon", "!tea")

	page = site.Open(browsertest.Visit{Owner: "bob"})
	page.Click(".sidebar button", "Memory")
	page.Wait(".facts", "Nothing is remembered yet.")
}
