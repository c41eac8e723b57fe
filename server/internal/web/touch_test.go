package web_test

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server/internal/web/browsertest"
)

// typist is a model that streams what it is sent, until the channel is closed.
type typist chan string

func (typist) Info() llm.Info { return llm.Info{Provider: "test", Name: "typist", Price: &llm.Price{}} }

func (pieces typist) Generate(ctx context.Context, _ *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	var text strings.Builder
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case piece, more := <-pieces:
			if !more {
				return &llm.Response{Message: llm.Assistant(text.String())}, nil
			}
			text.WriteString(piece)
			emit(llm.Delta{Text: piece})
		}
	}
}

func TestAStreamingReplyKeepsTheSelectionAndTakesClicks(t *testing.T) {
	model := make(typist, 1)
	page := browsertest.Start(t, serving(t, agent.Config{Model: model})).Open(browsertest.Visit{Owner: "alice"})
	page.Eval(`void (window.setTimeout = ((real) => (f, ms, ...args) => ms === 1500 ? 0 : real(f, ms, ...args))(setTimeout))`, nil) // so that Copied stays
	say(page, "a story")
	model <- "Once upon a"
	page.Wait(".busy .markdown", "Once upon a")
	page.Eval(`((text) => getSelection().setBaseAndExtent(text, 5, text, 9))(document.querySelector(".markdown p").firstChild)`, nil)
	const selected = `getSelection().toString() === "upon"`
	model <- " **time**.\n\n```\nfirst\n"
	page.Wait(".busy .code-block", "first")
	page.Until(selected)

	// The button is the same one after its block has grown, and copies all of it.
	page.Eval(`void (window.copy = document.querySelector(".code-block button"))`, nil)
	model <- "second\n"
	page.Wait(".busy .code-block", "second")
	page.Click(".busy .code-block button", "Copy")
	page.Until(`copy.isConnected && copy.ariaLabel === "Copied"`)

	// The page does not scroll away from what is selected.
	model <- "```\n\n" + strings.Repeat("A line.\n\n", 80) + "The end."
	close(model)
	answered(page, "The end.")
	page.Until(selected + ` && document.querySelector(".transcript").scrollTop === 0`)
	page.Screenshots("to-end")
	page.Click("button", "Go to the end")
	page.Until(`((e) => e.scrollHeight - e.scrollTop - e.clientHeight < 2)(document.querySelector(".transcript"))`)
	page.WaitGone(".to-end", "")
}

func TestAThreadDoesNotJumpAsItLoads(t *testing.T) {
	model := llmtest.Script(llmtest.Say(strings.Repeat("A line.\n\n", 80)), llmtest.Reply{Text: strings.Repeat("More.\n\n", 9), Wait: make(chan struct{})})
	page := browsertest.Start(t, serving(t, agent.Config{Model: model})).Open(browsertest.Visit{Owner: "alice"})
	say(page, "one")
	answered(page, "A line.")
	say(page, "two")
	page.Wait(".busy .reply", "More.")
	page.Click("a", "New chat")
	page.Wait(".welcome", "")
	// The stream's first view adds the reply that is under way. It comes a frame after the turns, at least.
	page.Eval(`void (window.setTimeout = () => 0)`, nil)
	delay(page, "/live")
	page.Eval(`void (function watch(seen = window.places = new Set()) {
		const turn = document.querySelector(".turn:nth-child(2)");
		if (turn?.checkVisibility({visibilityProperty: true})) seen.add(turn.getBoundingClientRect().top);
		requestAnimationFrame(() => watch(seen));
	})()`, nil)
	page.Eval(`history.back()`, nil)
	const frames = `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))`
	page.Until(`gates["/live"].met`)
	page.Eval(frames+`.then(gates["/live"].resolve)`, nil)
	page.Wait(".busy .reply", "More.")
	var places int
	page.Eval(frames+`.then(() => places.size)`, &places)
	expect.Equal(t, places, 1)
}

func TestOnAPhoneAnyThreadCanBeRenamedAndDeleted(t *testing.T) {
	site := browsertest.Start(t, serving(t, agent.Config{Model: parrot()}))
	site.Call(site.Token("alice"), "POST", "chat", map[string]string{"session_id": "t", "user_message": "first"}, nil)
	page := site.Open(browsertest.Visit{Owner: "alice", Language: "zh-CN"})
	page.Look(false, true)
	page.Click(".menu", "")
	page.Click(".threads button", "重命名")
	page.Fill("dialog input", "计划")
	page.Screenshots("rename-zh")
	page.Press(kb.Enter)
	page.Wait(".threads a", "计划")
	page.Click(".threads button", "删除")
	page.Click("dialog button", "删除")
	page.Wait(".threads", "还没有对话")
}

func TestOnAPhoneAllOfADevelopersTabsAreInSight(t *testing.T) {
	site := browsertest.Start(t, serving(t, agent.Config{Model: parrot()}))
	page := site.Open(browsertest.Visit{Owner: "alice", Roles: []string{"developer", "operator"}})
	page.Look(false, true)
	page.Wait(".topbar nav", "Operations")
	page.Wait(".composer", "")
	page.Screenshots("tabs")
	page.Until(`((nav) => nav.scrollWidth <= nav.clientWidth && nav.scrollHeight <= nav.clientHeight)(document.querySelector(".topbar nav"))`)
}
