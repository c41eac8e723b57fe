package web_test

import (
	"errors"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/web/browsertest"
	"github.com/weft/weft/tool"
)

func TestStopsAndErrorsAreShownForWhatTheyAre(t *testing.T) {
	model := llmtest.Script(llmtest.Reply{Text: "Once upon a time", Wait: make(chan struct{})}, llmtest.Fail(errors.New("the key is wrong")), llmtest.Say("Recovered."))
	cfg := serving(t, agent.Config{Model: model})
	cfg.Default = "assistant"
	cfg.Graphs["demo"] = serving(t, agent.Config{Model: parrot().SetInfo(llm.Info{Provider: "demo"})}).Graphs["assistant"]
	cfg.Graphs["frugal"] = serving(t, agent.Config{Model: parrot(), Budget: weft.Budget{Tokens: 1}}).Graphs["assistant"]
	page := browsertest.Start(t, cfg).Open(browsertest.Visit{Owner: "alice"})
	say(page, "a story")
	page.Wait(".busy .reply", "Once upon a time")
	page.Click("button", "Stop")
	answered(page, "Stopped before the end.")
	answered(page, "Once upon a time")
	say(page, "another")
	page.Wait(".tail .danger", "the key is wrong")
	page.Screenshots("error")
	page.Click(".tail button", "Retry")
	answered(page, "Recovered.")
	for _, c := range [][3]string{{"demo", ".badge", "Demo model"}, {"frugal", ".notice.warn", "Stopped by the budget"}} {
		page.Click("a", "New chat")
		page.Wait(".welcome select", "")
		page.Eval(`document.querySelector("select").value = "`+c[0]+`"`, nil)
		say(page, "hello")
		page.Wait(c[1], c[2])
	}
	page.Wait(".tail", "send a new message")
	page.WaitGone(".tail button", "")
	page.Screenshots("budget")
}

// delay keeps the answers to requests whose URL contains part from the page,
// until the test evaluates gates[part].resolve(). gates[part].met counts them.
func delay(page *browsertest.Page, part string) {
	page.Eval(`((part, real) => {
		const gate = (window.gates ??= {})[part] = {...Promise.withResolvers(), met: 0};
		window.fetch = async (url, options) => {
			const response = await real(url, options);
			if (url.includes(part)) { gate.met++; await gate.promise; }
			return response;
		};
	})("`+part+`", fetch)`, nil)
}

func TestTheEndOfATurnIsNotDrawnBeforeTheTurn(t *testing.T) {
	model := llmtest.Script(llmtest.Say("Hello."), llmtest.Fail(errors.New("the key is wrong")))
	site := browsertest.Start(t, serving(t, agent.Config{Model: model}))
	page := site.Open(browsertest.Visit{Owner: "alice"})
	say(page, "hi")
	answered(page, "Hello.")
	delay(page, "/runs")
	delay(page, "/turns")
	say(page, "another")
	page.Until(`gates["/runs"].met && gates["/turns"].met`)
	// The page gives the focus back to its box as it learns that the run was accepted.
	page.Eval(`(document.activeElement.blur(), gates["/runs"].resolve())`, nil)
	page.Until(`document.activeElement.matches(".composer textarea")`)
	expect.Has(t, page.Texts(".tail"), "another", "!Retry")
	page.Eval(`gates["/turns"].resolve()`, nil)
	page.Wait(".tail button", "Retry")
	expect.Has(t, page.Texts(".turn:last-child"), "another")
}

func TestStopWorksBeforeThePageKnowsOfTheRun(t *testing.T) {
	model := llmtest.Script(llmtest.Say("Hello."), llmtest.Reply{Text: "Once upon a time", Wait: make(chan struct{})})
	page := browsertest.Start(t, serving(t, agent.Config{Model: model})).Open(browsertest.Visit{Owner: "alice"})
	say(page, "hi")
	answered(page, "Hello.")
	delay(page, "/runs")
	delay(page, "/turns")
	say(page, "a story")
	page.Until(`gates["/runs"].met && gates["/turns"].met`)
	page.Click("button", "Stop")
	page.Eval(`(gates["/runs"].resolve(), gates["/turns"].resolve())`, nil)
	page.Wait(".conversation:not(.busy)", "Stopped before the end.")
}

func TestALimitedTurnIsAnAnswerThatCanGoOn(t *testing.T) {
	search := func(query string) llmtest.Reply { return llmtest.Call("search", `{"query": "`+query+`"}`) }
	model := llmtest.Script(search("a"), llmtest.Say("So far I have one source."), search("b"), llmtest.Say("Now I have two."), llmtest.Say("That is all."))
	cfg := serving(t, agent.Config{Model: model, Tools: []*tool.Tool{searching("A source.")}, MaxCalls: 2})
	site := browsertest.Start(t, cfg)
	page := site.Open(browsertest.Visit{Owner: "alice", Roles: []string{auth.Developer}})
	say(page, "Find some sources")
	answered(page, "Stopped by the limit on model calls.")
	page.Wait(".tail button", "Continue")
	page.WaitGone(".danger, .dot", "")
	page.Screenshots("limited")
	page.Click(".tail button", "Continue")
	answered(page, "Now I have two.")

	var thread string
	page.Eval(`location.hash.split("/")[2]`, &thread)
	page.Go("#/studio/assistant?thread=" + thread)
	page.Wait(".run-bar", "Optional next step: resume")
	page.Wait(".studio-bar", "done")
	page.Wait(".input-form", "")
	page.WaitGone("[data-status=paused]", "")
	page.Screenshots("studio-limited")
	page.Click(".run-bar button", "Continue")
	page.Wait(".checkpoint", "That is all.")
	page.WaitGone(".run-bar", "")
	page.Go("#/chat/" + thread)
	answered(page, "That is all.")
	page.WaitGone(".tail button", "")
}
