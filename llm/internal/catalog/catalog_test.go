package catalog

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/llm"
)

const ownList = `
# Our contract.
Acme:Big input=1 output=2 cached=0.1 max_output=9000 efforts=low,high
acme:big above=100000 input=2 output=4
acme:big above=500000 input=3 output=6
acme:big from=2027-01-01 input=10 output=20 thinking=50
openai:gpt-6-luna input=7 output=7
vllm:rented input=1 output=1
`

const unknown = -1

func TestPrices(t *testing.T) {
	list, err := Parse(ownList)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		spec, day string
		input     int
		thinks    bool
		want      float64 // of that input and a million tokens of output
	}{
		{"acme:big", "2026-12-31", 1e5, false, 2.1},
		{"acme:big", "2026-12-31", 2e5, true, 4.4},
		{"acme:big", "2026-12-31", 1e6, false, 9},
		{"acme:big", "2027-01-01", 1e6, false, 30},
		{"acme:big", "2027-01-01", 1e6, true, 60},
		{"acme-cn:BIG-2026-05-01", "2026-12-31", 0, false, 2},
		{"acme:big@20260501", "2026-12-31", 0, false, 2},
		{"acme:bigger", "2026-12-31", 0, false, unknown},
		{"openai:gpt-6-luna", "2026-12-31", 0, false, 7},
		{"vllm:rented", "2026-12-31", 0, false, 1},
		{"vllm:other", "2026-12-31", 0, false, 0},
		{"ollama:qwen3:8b", "2026-12-31", 0, false, 0},
		{"ollama:gpt-oss:120b-cloud", "2026-12-31", 0, false, unknown},
		{"openrouter:a/b:free", "2026-12-31", 0, false, 0},
	} {
		if got := cost(list, c.spec, c.day, c.input, c.thinks); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v costs %v", c, got)
		}
	}
	if e := list.Lookup("gpt-6-luna", "openai"); e.MaxOutput != 128000 {
		t.Errorf("a user's price lost the built-in limit: %+v", e)
	}
}

func cost(list List, spec, day string, input int, thinks bool) float64 {
	provider, name, _ := strings.Cut(spec, ":")
	now, _ := time.Parse(time.DateOnly, day)
	price := list.Lookup(name, provider).Price(now, thinks)
	if price == nil {
		return unknown
	}
	return price.Cost(llm.Usage{InputTokens: input, OutputTokens: 1e6})
}

// These figures were read from the public lists,
// apart from the script. When a refresh changes one, check it and change it here.
func TestTheBuiltInList(t *testing.T) {
	const day = "2027-01-01"
	for _, c := range []struct {
		spec  string
		input int
		want  float64
	}{
		{"openai:gpt-6-luna", 1e5, 0.51},
		{"openai:gpt-6.1-terra", 1e5, 5.1},
		{"openai:gpt-6.2-sol", 1e5, 10.2},
		{"openai:gpt-6.3-astra", 1e5, 40.8},
		{"openai:gpt-5.5", 1e6, 55},
		{"azure:gpt-6-luna", 1e5, 0.51},
		{"anthropic:claude-sonnet-5-6", 1e5, 10.2},
		{"anthropic:claude-opus-5-6", 1e5, 20.4},
		{"anthropic:claude-haiku-4-5-20251001", 1e5, 5.1},
		{"anthropic:claude-haiku-5-5", 1e6, 3},
		{"anthropic:claude-opus-9-9", 0, unknown},
		{"bedrock:global.anthropic.claude-sonnet-5-6", 1e5, 10.2},
		{"gemini:gemini-3.8-flash", 1e5, 7.65},
		{"gemini:gemini-2.5-pro", 1e5, 7.65},
		{"vertex:google/gemini-2.5-pro", 1e5, 10.125},
		{"vertex:google/gemini-3.8-flash", 1e5, 7.65},
		{"kimi:kimi-k3.1-pro", 1e5, 10.2},
		{"kimi-cn:kimi-k3.2-flash", 1e5, 1.23},
		{"groq:openai/gpt-oss-120b", 1e5, 0.743},
		{"groq:openai/gpt-oss-20b", 1e5, 0.377},
		{"deepseek:deepseek-flash", 1e5, 1.23},
	} {
		if got := cost(nil, c.spec, day, c.input, false); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v costs %v", c, got)
		}
	}
	now, _ := time.Parse(time.DateOnly, day)
	if price := List(nil).Lookup("claude-sonnet-5-5", "anthropic").Price(now, false); price.Cached != 0.1 {
		t.Errorf("got %+v", price)
	}
}

func TestSearchingTheBuiltInListIsParsingIt(t *testing.T) {
	list, err := Parse(builtIn)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(builtIn, " on "+Date) {
		t.Errorf("the list is not of %s", Date)
	}
	for spec, want := range list {
		if got := findBuiltIn(spec); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, want %+v", spec, got, want)
		}
	}
}

var mistakes = map[string]string{
	"my-model input=1 output=1":                  "line 1: write a model",
	"SECRET=hunter2":                             "line 1: write a model",
	"\n\na:b input=1":                            "line 3: a price needs both",
	"a:b imput=1":                                `unknown key "imput"`,
	"a:b input=$1 output=1":                      "input is not a price",
	"a:b input=NaN output=1":                     "input is not a price",
	"a:b input=1 output=-1":                      "output is not a price",
	"a:b max_output=128k":                        "not a number of tokens",
	"a:b from=soon input=1 output=1":             "not a day",
	"a:b efforts=low,huge":                       "unknown level",
	"a:b above=5 input=1 output=1":               "shorter input",
	"a:b input=1 output=1\nA:B input=2 output=2": "line 2: this model has that price already",
}

func TestMistakesNameTheirLineAndFix(t *testing.T) {
	for text, want := range mistakes {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(ownList)
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := Parse(text)
		for spec := range list {
			if got := cost(list, spec, "2030-01-01", 1e6, true); got != unknown && (got < 0 || got > 1e12 || math.IsNaN(got)) {
				t.Errorf("%s costs %v", spec, got)
			}
		}
	})
}

func BenchmarkLookup(b *testing.B) {
	for b.Loop() {
		List(nil).Lookup("not-listed-20260101", "azure")
	}
}
