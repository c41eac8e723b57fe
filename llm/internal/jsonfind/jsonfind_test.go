package jsonfind_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/llm/internal/jsonfind"
)

const a1 = `{"a":1}`

// replies use ~~~ for a code fence.
var replies = []struct {
	name, text string
	want       []string
}{
	{"bare", a1, []string{a1}},
	{"array", ` [true, null, -1.5e3, {"a": []}] `, []string{`[true, null, -1.5e3, {"a": []}]`}},
	{"one literal", `[null]`, []string{`[null]`}},
	{"BOM and CRLF", "\uFEFF{\"a\":\r\n1}\r\n", []string{"{\"a\":\r\n1}"}},
	{"fence", "~~~json\n" + a1 + "\n~~~", []string{a1}},
	{"unclosed fence", "~~~\n" + a1, []string{a1}},
	{"prose", "结果如下：" + a1 + "。", []string{a1}},
	{"no JSON", `I'll hand this to the "researcher". 42`, nil},
	{"nothing", "", nil},

	{"empty thinking", "<think></think>" + a1, []string{a1}},
	{"draft in thinking", `<think>maybe {"a":0} or {"a": "</think>` + a1, []string{a1}},
	{"long tag", `<thinking>{"a":0}</thinking>` + a1, []string{a1}},
	{"unclosed thinking", "<think>maybe " + a1, nil},
	{"only the closing tag", `maybe {"a":0}</think>` + a1, []string{a1}},
	{"abandoned draft before the closing tag", `{"a":0} or {"a": hmm</think>` + a1, []string{a1}},
	{"abandoned string before the closing tag", `try {"a": "x</think>` + a1, []string{a1}},
	{"thinking after the answer", a1 + `<think>{"a":0}</think>`, []string{a1}},
	{"tags in a string", `{"a":"</think> <think>"}`, []string{`{"a":"</think> <think>"}`}},

	{"trailing commas", "{\"a\":[1,2, ],\n}", []string{"{\"a\":[1,2 ]\n}"}},
	{"commas in a string", `{"a":",}"}`, []string{`{"a":",}"}`}},
	{"raw newline and tab", "{\"a\":\"x\n\ty\"}", []string{`{"a":"x\n\u0009y"}`}},
	{"fence in a string", "~~~json\n{\"a\":\"~~~\n[1]\n~~~\"}\n~~~", []string{`{"a":"~~~\n[1]\n~~~"}`}},

	{"cut off", `{"a":{"b":1},"c":[1,2],"d":"x`, nil},
	{"cut off in a closed fence", "~~~json\n[{\"a\":1},{\"a\":\n~~~", nil},
	{"cut off and tried again", "~~~\n{\"b\":[1],\n~~~\nSorry:\n~~~\n" + a1 + "\n~~~", []string{a1}},
	{"malformed", `{"b":oops,"c":{"d":"}"},"e":[1]} I mean ` + a1, []string{a1}},
	{"a parenthesis in a malformed value", `{"b":f(x),"c":[1]}`, nil},
	{"bad escape", `{"b":"\d }","c":[1]}`, nil},
	{"missing comma", `[{"a":1} {"a":2}]`, nil},
	{"only a comma", `[,] {,}`, nil},
	{"JavaScript", `{b: {"a":1}, c:`, nil},
	{"Python", `{'b': [1], 'c': None} [None, [2]]`, nil},
	{"comment", "{ // note\n\"b\": [1]}", nil},

	{"brackets in prose", `Use {name}, [see below], "{" or { and x in [0, 1) :-[ so ` + a1, []string{a1}},
	{"citations come last", `By [1], ` + a1 + ` (see [2]).`, []string{a1, "[2]", "[1]"}},
	{"fence, own line, prose", "~~~json\n[1]\n~~~\nor\n[2]\nnot {\"a\":3}", []string{"[1]", "[2]", `{"a":3}`}},
	{"correction first", "{\"a\":0}\nNo, rather:\n" + a1, []string{a1, `{"a":0}`}},
	{"repeats", a1 + a1, []string{a1}},
}

func fenced(s string) string { return strings.ReplaceAll(s, "~~~", "```") }

func TestCandidates(t *testing.T) {
	for _, c := range replies {
		t.Run(c.name, func(t *testing.T) {
			got := jsonfind.Candidates(fenced(c.text))
			if !slices.EqualFunc(got, c.want, func(g, w string) bool { return g == fenced(w) }) {
				t.Errorf("Candidates(%q) = %q, want %q", c.text, got, c.want)
			}
		})
	}
}

func TestNestingLimit(t *testing.T) {
	for depth, want := range map[int]int{200: 2, 201: 1, 1_000_000: 1} {
		text := strings.Repeat("[", depth) + strings.Repeat("]", depth) + a1
		if got := jsonfind.Candidates(text); len(got) != want || got[0] != a1 {
			t.Errorf("depth %d: got %d candidates, want %d", depth, len(got), want)
		}
	}
}

func FuzzCandidates(f *testing.F) {
	for _, c := range replies {
		f.Add(fenced(c.text), uint(len(c.text)/2))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		for _, value := range jsonfind.Candidates(text) {
			if !json.Valid([]byte(value)) {
				t.Fatalf("%q is not JSON", value)
			}
		}
		value := "[" + text + "]"
		if !json.Valid([]byte(value)) || strings.Count(value, "[")+strings.Count(value, "{") > 200 {
			return
		}
		if got := jsonfind.Candidates(value); !slices.Equal(got, []string{value}) {
			t.Fatalf("valid JSON %q came back as %q", value, got)
		}
		part := value[:cut%uint(len(value))]
		if got := jsonfind.Candidates(part); got != nil {
			t.Fatalf("cut-off %q gave %q", part, got)
		}
	})
}

// BenchmarkCandidates shows the same speed at both sizes for the texts that
// would make a careless search quadratic.
func BenchmarkCandidates(b *testing.B) {
	for _, unit := range []string{"[", "{ ", `{"a":`, `["`, "[1] ", "[1,x</think>", "<think></think>", `{"a":1,}`} {
		for _, size := range []int{1 << 16, 1 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%s/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					jsonfind.Candidates(text)
				}
			})
		}
	}
}
