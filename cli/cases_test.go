package cli_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

// filtering is the newsreader behind a provider that refuses a text.
func filtering(marker string, refusal *llm.Error) *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		switch last := req.Messages[len(req.Messages)-1]; {
		case strings.Contains(textOf(req), marker):
			return llmtest.Fail(refusal)
		case strings.Contains(last.Content, "news"):
			return llmtest.Call("web_search", `{"query":"today"}`)
		}
		return llmtest.Say("ok")
	})
}

func TestARefusedSearchResultDoesNotEndTheThread(t *testing.T) {
	m := newMachine(t, filtering("about today", &llm.Error{Kind: llm.ErrRequest, Message: "Content Exists Risk"}))
	m.weft("run", "--thread", "t", "hello").exits(0)
	m.weft("run", "--thread", "t", "any news today?").exits(0).shows("refused a result of web_search")
	m.weft("run", "--thread", "t", "never mind. what is 2+2?").exits(0).prints("ok\n")
	m.weft("threads", "show", "t").exits(0).shows("about today")
}

func TestARefusedMessageDoesNotEndTheThreadOfAnyAgent(t *testing.T) {
	m := newMachine(t, filtering("ZEBRA", &llm.Error{Kind: llm.ErrRefusal, Message: "it was considered high risk"}))
	m.weft("run", "--thread", "t", "hello").exits(0)
	m.weft("run", "--thread", "t", "notes for my novel: ZEBRA").exits(1, "high risk")
	m.weft("run", "--thread", "t", "reworded: notes for my novel").exits(0).shows("ok", "an earlier message of yours")
}

func TestThePromptNamesTheTimeZone(t *testing.T) {
	m := newMachine(t, parrot())
	m.env["TZ"] = "Pacific/Kiritimati"
	today := func() string { return time.Now().In(time.FixedZone("", 14*3600)).Format(time.DateOnly) }
	before := today()
	m.process("run", "hi").exits(0)
	expect.Has(t, m.lastAsked(), "Pacific/Kiritimati (UTC+14:00)")
	expect.Equal(t, strings.Contains(m.lastAsked(), before) || strings.Contains(m.lastAsked(), today()), true)
}

func TestThinkingWithOnlyAClosingTagStaysOutOfAPipe(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Say("Maybe 5. No.\n</think>\n\nfour")))
	m.weft("run", "2+2?").exits(0).prints("four\n")
}
