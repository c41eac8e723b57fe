package conversation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
)

// chat returns the log of a thread in which these were said.
func chat(tb testing.TB, cfg agent.Config, said ...string) *journal.Journal {
	db, key := store.NewMemory(), weft.Key{Owner: "alice", ID: "chat"}
	thread := expect.Must(agent.New(cfg)).Thread(db, key)
	for _, text := range said {
		expect.Must(thread.Invoke(tb.Context(), agent.Say(text), nil))
	}
	return expect.Must(journal.Read(tb.Context(), db, key))
}

func threeTurns(tb testing.TB) *journal.Journal {
	return chat(tb, agent.Config{Model: llmtest.Script(llmtest.Say("A"), llmtest.Say("B"), llmtest.Say("C (sic)"))}, "a", "b", "c")
}

func texts(page Page) string {
	var all []string
	for _, turn := range page.Turns {
		for _, item := range turn.Items {
			all = append(all, item.Text)
		}
	}
	return strings.Join(all, ",")
}

func TestPagesGoBackToTheFirstTurn(t *testing.T) {
	j := threeTurns(t)
	last, _ := readPage(j, "", 2)
	expect.Equal(t, texts(last), "b,B,c,C (sic)")
	first, _ := readPage(j, last.Earlier, 2)
	expect.Equal(t, texts(first), "a,A")
	expect.Equal(t, first.Earlier, "")
	for _, cursor := range []string{"unknown", last.Tip + "~x", last.Tip + "~-1"} {
		if _, found := readPage(j, cursor, 2); found {
			t.Errorf("the cursor %q was found", cursor)
		}
	}
}

func TestALimitIsToldOnce(t *testing.T) {
	for said, want := range map[string]string{"hello": "There is no answer yet.", "你好": "目前还没有答案。"} {
		page, _ := readPage(chat(t, agent.Config{Model: llmtest.Script(), Budget: weft.Budget{Tokens: 1}}, said), "", 1)
		reply := page.Turns[0].Items[1]
		expect.Has(t, fmt.Sprint(reply.Limit, ": ", reply.Text), "tokens: "+want)
		expect.Equal(t, strings.ContainsAny(reply.Text, "(（"), false)
	}
}

func FuzzCursor(f *testing.F) {
	j := threeTurns(f)
	tip := j.CheckpointID(j.Root.Head)
	f.Add("~1", true)
	f.Add("~9223372036854775807", true)
	f.Add(tip, false)
	f.Fuzz(func(t *testing.T, cursor string, atTip bool) {
		if atTip {
			cursor = tip + cursor
		}
		if page, found := readPage(j, cursor, 2); len(page.Turns) > 2 || !found && len(page.Turns) > 0 {
			t.Errorf("%q gives %d turns, found: %v", cursor, len(page.Turns), found)
		}
	})
}
