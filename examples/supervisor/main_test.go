package main

import (
	"context"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/examples/internal/oneshot"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/tool/search"
)

type almanac struct{}

func (almanac) Name() string { return "almanac" }

func (almanac) Search(context.Context, string) ([]search.Result, error) {
	return []search.Result{{Title: "Harvest", URL: "https://example.com/tea", Snippet: "Up 4%."}}, nil
}

func TestTheWriterGetsTheResearchersFacts(t *testing.T) {
	model := llmtest.Script(
		llmtest.Say(`{"next":"researcher","reason":"no facts yet","task":"Find the harvest."}`),
		llmtest.Call("web_search", `{"query":"tea harvest"}`), llmtest.Say("It rose by 4%."),
		llmtest.Say(`{"next":"writer","reason":"we have facts","task":"Write it up."}`),
		llmtest.Say("A good year for tea."),
		llmtest.Say(`{"next":"FINISH","reason":"it is written","task":""}`),
	)
	build := func(model llm.Model) (*weft.App[agent.SupervisorState], error) { return newsroom(model, almanac{}) }
	answer, err := oneshot.Ask(t.Context(), build, model, "Write on the tea harvest.")
	if err != nil || answer.Content != "A good year for tea." {
		t.Fatal(answer, err)
	}
	if brief := model.Requests()[4].Messages[1].Content; !strings.Contains(brief, "It rose by 4%.") {
		t.Errorf("the writer got %q", brief)
	}
}
