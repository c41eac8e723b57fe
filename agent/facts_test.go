package agent_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
)

// memory is one owner's facts.
type memory struct {
	t *testing.T
	store.Items
}

func newMemory(t *testing.T, facts ...string) memory {
	m := memory{t, store.Items{Store: store.NewMemory(), Owner: "alice"}}
	for _, fact := range facts {
		m.remember(fact, "")
	}
	return m
}

// use returns what a tool tells the model.
func (m memory) use(name string, args map[string]string) string {
	model := llmtest.Script(llmtest.Call(name, string(expect.Must(json.Marshal(args)))), llmtest.Say("ok"))
	thread := loopOf(model, agent.Remember(), agent.Recall()).Thread(m.Store.(store.Store), weft.Key{Owner: m.Owner, ID: "t"})
	messages := expect.Must(thread.Invoke(m.t.Context(), agent.Say("hi"), nil)).Values().Messages
	return messages[len(messages)-2].Content
}

func (m memory) remember(fact, replaces string) string {
	return m.use("remember", map[string]string{"fact": fact, "replaces": replaces})
}

func (m memory) facts() (texts []string) {
	for _, item := range expect.Must(m.Search(m.t.Context(), store.ItemQuery{Limit: 100})) {
		var value struct{ Fact string }
		expect.Must(0, json.Unmarshal(item.Value, &value))
		texts = append(texts, value.Fact)
	}
	slices.Sort(texts)
	return texts
}

func TestACorrectedFactIsNotRecalled(t *testing.T) {
	const lyon, porto = "The user lives in Lyon", "The user lives in Porto"
	m := newMemory(t, lyon)
	bob := memory{t, store.Items{Store: m.Store, Owner: "bob"}}
	bob.remember(lyon, "")
	expect.Equal(t, m.remember(porto, lyon), "Remembered.\nForgot: "+lyon)
	expect.Has(t, m.use("recall", map[string]string{"query": "lives"}), "Porto", "!Lyon")
	expect.Equal(t, m.remember("", porto), "Forgot: "+porto)
	expect.Has(t, m.use("recall", map[string]string{}), "Nothing is remembered")
	expect.Has(t, bob.use("recall", map[string]string{}), lyon)
}

func TestALooselyQuotedFactIsForgotten(t *testing.T) {
	others := []string{"The user's sister lives in Lyon", "The user works in Lyon", "用户的姐姐住在成都"}
	for _, c := range []struct{ old, quote, next string }{
		{"The user lives in Lyon", "user lives in lyon.", ""},
		{"The user lives in Lyon", `"Lives in Lyon"`, ""},
		{"The user lives in Lyon", "- The user lives in Lyon (2026-01-02)", ""},
		{"The user lives in Lyon", "I currently live in Lyon", ""},
		{"The user lives in Lyon", "The user lived in Lyon", "The user moved to Porto"},
		{"The user lives in Lyon", "Lyon", "The user now lives in Porto"},
		{"The user's name is Zoë", "My name is ZOË", ""},
		{"The user has two cats", "I have two cats", ""},
		{"The user is vegetarian", "I am a vegetarian", ""},
		{"用户住在成都。", "我现在住在成都", ""},
		{"用户住在成都", "成都", "用户住在杭州"},
	} {
		m := newMemory(t, append(others, c.old)...)
		expect.Has(t, m.remember(c.next, c.quote), "Forgot: "+c.old)
		want := slices.DeleteFunc(append(others, c.next), func(fact string) bool { return fact == "" })
		expect.Equal(t, fmt.Sprint(m.facts()), fmt.Sprint(slices.Sorted(slices.Values(want))))
	}
}

func TestAnotherFactIsNeverForgotten(t *testing.T) {
	for _, c := range []struct{ known, quote, next string }{
		{"The user's sister lives in Lyon", "The user lives in Lyon", "The user lives in Porto"},
		{"The user's sister lives in Lyon", "The user lives in Lyon", "The user lives in Porto with a sister"},
		{"The user lives in Lyon", "The user's sister lives in Lyon", ""},
		{"The user lives in Lyon", "The user lives in Paris", "The user lives in Porto"},
		{"The user lives in Lyon", "my old town", ""},
		{"The user lives in Lyon", "the user", ""},
		{"The user lives in Lyon and has two cats", "The user lives in Lyon", ""},
		{"The user works in Lyon", "Lyon", "The user lives in Porto"},
		{"The user does not like tea", "The user likes tea", ""},
		{"The user prefers tea to coffee", "The user prefers coffee to tea", ""},
		{"The user writes C#", "The user writes C++", ""},
		{"The user takes vitamin A", "The user takes a vitamin", ""},
		{"The user runs at 6 am", "The user runs at 6", ""},
		{"The freezer is at -5", "The freezer is at 5", ""},
		{"The user pays $20", "The user pays €20", ""},
		{"The user lived in Lyon|The user lives in Lyon", "living in Lyon", ""},
		{"用户不喜欢喝茶", "用户喜欢喝茶", ""},
		{"用户的姐姐住在成都", "用户住在成都", "用户住在杭州"},
	} {
		known := strings.Split(c.known, "|")
		m := newMemory(t, known...)
		// The model is shown the fact, and can try again.
		expect.Has(t, m.remember(c.next, c.quote), "Nothing was forgotten", "\n- "+known[0])
		for _, fact := range known {
			if !slices.Contains(m.facts(), fact) {
				t.Errorf("%q removed %q", c.quote, fact)
			}
		}
		expect.Equal(t, m.remember("", known[0]), "Forgot: "+known[0])
	}
}

func TestAFactDoesNotReplaceItself(t *testing.T) {
	m := newMemory(t, "User likes tea.", "the user likes tea")
	m.remember("The user likes tea", "User likes tea.")
	expect.Equal(t, m.remember("The user likes tea", "The user likes tea"), "Remembered.")
	expect.Equal(t, m.remember("The user has a cat", "none"), "Remembered.\nNothing was forgotten, as no fact reads so.")
	expect.Has(t, m.remember(" ", ""), "give a new fact")
	expect.Equal(t, fmt.Sprint(m.facts()), "[The user has a cat The user likes tea]")
}

func TestTheOwnersCorrectionIsNotOverwritten(t *testing.T) {
	m := newMemory(t, "The user has a cat")
	item := expect.Must(m.Search(t.Context(), store.ItemQuery{}))[0]
	expect.Must(0, m.Put(t.Context(), item.Namespace, item.Key, map[string]string{"fact": "The user has a dog"}, nil))
	for range 2 {
		m.remember("The user has a cat", "")
		m.remember("The user has a dog", "")
	}
	expect.Equal(t, fmt.Sprint(m.facts()), "[The user has a cat The user has a dog]")
}

func TestAnOldFactAmongManyIsFound(t *testing.T) {
	m := newMemory(t)
	for i := range 1500 {
		value := map[string]string{"fact": fmt.Sprint("The user read book ", i)}
		expect.Must(0, m.Put(t.Context(), []string{"facts"}, fmt.Sprint(i), value, nil))
	}
	for _, fact := range []string{"The user read book 0", "The user read book 1499"} {
		expect.Equal(t, m.remember("", fact), "Forgot: "+fact)
	}
}

func FuzzAFactIsForgottenByItsOwnText(f *testing.F) {
	for _, seed := range []string{"The user", "- x (2026-01-02)", "我的", "C++ ²", "…"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fact string) {
		m := newMemory(t, fact)
		m.remember("", fact)
		expect.Equal(t, len(m.facts()), 0)
	})
}
