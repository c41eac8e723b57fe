package importer

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/store"
)

func TestAnItemGoesOnlyToACertainOwner(t *testing.T) {
	for patterns, want := range map[string]string{
		"":                               "7:memories.7",
		"users.{owner}":                  "42:users.42.projects.7",
		"users.{owner} *.*.*.{owner}":    "",
		"memories.*.{owner} {owner}.pad": "7:7.pad 42:memories.7.42",
	} {
		m := sqliteFixture(t)
		source := m.writer()
		expect.Must(source.Exec(`DELETE FROM store`))
		for _, prefix := range []string{"users.42.projects.7", "projects.7", "7.pad", "memories.7", "memories.7.42", "memories.42"} {
			expect.Must(source.Exec(`INSERT INTO store (prefix, key, value) VALUES (?, 'k', '{"a":1}')`, prefix))
		}
		m.opts.Owners = map[string]string{"chat": "7"}
		for text := range strings.FieldsSeq(patterns) {
			m.opts.ItemOwners = append(m.opts.ItemOwners, expect.Must(ParsePattern(text)))
		}
		counts := m.run().Items
		var got []string
		for _, owner := range []string{"me", "7", "42"} {
			for _, item := range expect.Must(m.db.SearchItems(t.Context(), owner, store.ItemQuery{})) {
				got = append(got, owner+":"+strings.Join(item.Namespace, "."))
			}
		}
		equal(t, strings.Join(got, " "), want)
		equal(t, counts.Skipped, 6-len(got))
		m.reports("\nprojects/7/k: skipped: it has no certain owner")
	}
}

func TestOnlyLangmemsMemoriesBecomeFacts(t *testing.T) {
	const id = "0b8f6f0e-3c1a-4c55-9d53-0d6f2b1c7a11"
	for _, c := range []struct{ label, key, value, fact string }{
		{"memories", "k", `{"content":"Likes tea"}`, `{"fact":"Likes tea"}`},
		{"chat", id, `{"kind":"Memory","content":{"content":"Likes tea"}}`, `{"fact":"Likes tea"}`},
		{"chat", id, `{"kind":"Taste","content":{"drink":"tea"}}`, `{"fact":"{\"drink\":\"tea\"}"}`},
		{"files", "a.txt", `{"content":"text"}`, ""},
		{"memories", id, `{"content":"text","path":"a.txt"}`, ""},
		{"memories", id, `{"content":null}`, ""},
		{"memories", id, `{"content":" "}`, ""},
	} {
		fact, ok := factOf(store.Item{Namespace: []string{c.label}, Key: c.key, Value: []byte(c.value)})
		equal(t, ok, c.fact != "")
		if ok {
			equalJSON(t, fact.Value, c.fact)
		}
	}
}

func FuzzAPatternGivesALabelOfTheNamespace(f *testing.F) {
	f.Add("users.*.{owner}", "users.a.b.c")
	f.Add("{owner}.{owner}", "a")
	f.Fuzz(func(t *testing.T, text, prefix string) {
		p, err := ParsePattern(text)
		if err != nil {
			return
		}
		namespace := strings.Split(prefix, ".")
		if owner := p.owner(namespace); owner != "" && !slices.Contains(namespace, owner) {
			t.Errorf("got %q", owner)
		}
	})
}
