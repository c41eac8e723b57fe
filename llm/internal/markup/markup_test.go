package markup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestThinkingIsSetApart(t *testing.T) {
	for reply, want := range map[string][2]string{
		"\n<think>a < b</think>\n\n你好":                                   {"你好", "a < b"},
		"<think></think>{}":                                              {"{}", ""},
		"<think>cut off </thi":                                           {"", "cut off </thi"},
		"<thinking>a</thinking><think>b</think>c":                        {"c", "ab"},
		"[THINK]hm[/THINK]yes":                                           {"yes", "hm"},
		"The user wants a sum. Maybe 5. No.\n</think>\n\nfour":           {"four", "The user wants a sum. Maybe 5. No.\n"},
		"Maybe 5</think>four":                                            {"four", "Maybe 5"},
		"想一想。</think>四":                                                  {"四", "想一想。"},
		"</think>four":                                                   {"four", ""},
		"It has a ` in it\n</think>\n\nfour":                             {"four", "It has a ` in it\n"},
		"<|channel|>analysis<|message|>hm<|end|>" + finalChannel + "yes": {"yes", "hm"},
	} {
		parts := Split(reply, true)
		expect.Equal(t, [2]string{parts.Text, parts.Thinking}, want)
	}
}

func TestAReplyThatMentionsATagStaysWhole(t *testing.T) {
	for _, reply := range []string{
		" <thin ice", "<", "Use <think>x</think>", "The `</think>` tag ends it.", "The </think> tag ends it.",
		"模型用</think>标签结束思考。", "It looks so:\n```\nhm\n</think>\n\nyes\n```",
	} {
		expect.Equal(t, Split(reply, true), Parts{Text: reply})
	}
}

const (
	object = `{"name": "calculator", "arguments": {"expression": "17*23"}}`
	hermes = "<tool_call>" + object + "</tool_call>"
	input  = `{"expression": "17*23"}`
)

var families = map[string]string{
	"Hermes":          hermes,
	"Hermes, open":    "<tool_call>\n" + object,
	"bare JSON":       object,
	"fenced JSON":     "```json\n" + object + "\n```",
	"fenced tags":     "```xml\n" + hermes + "\n```",
	"a list":          "[" + object + "]",
	"OpenAI's shape":  `{"tool_calls": [{"type": "function", "function": {"name": "calculator", "arguments": "{\"expression\": \"17*23\"}"}}]}`,
	"Llama":           `<|python_tag|>{"type": "function", "name": "calculator", "parameters": ` + input + `}`,
	"Llama, function": "<function=calculator>" + input + "</function>",
	"Mistral":         "[TOOL_CALLS][" + object + "]",
	"Mistral, new":    "[TOOL_CALLS]calculator[ARGS]" + input,
	"Qwen Coder":      "<tool_call>\n<function=calculator>\n<parameter=expression>\n17*23\n</parameter>\n</function>\n</tool_call>",
	"GLM":             "<tool_call>calculator\n<arg_key>expression</arg_key>\n<arg_value>17*23</arg_value>\n</tool_call>",
	"MiniMax":         `<minimax:tool_call><invoke name="calculator"><parameter name="expression">17*23</parameter></invoke></minimax:tool_call>`,
	"DSML": "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"calculator\">\n<｜DSML｜parameter name=\"expression\" string=\"true\">17*23" +
		"</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
	"DeepSeek V3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>calculator\n```json\n" + input +
		"\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"DeepSeek V3.1": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>calculator<｜tool▁sep｜>" + input + "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.calculator:0<|tool_call_argument_begin|>" + input +
		"<|tool_call_end|><|tool_calls_section_end|>",
	"gpt-oss": "<|channel|>commentary to=functions.calculator <|constrain|>json<|message|>" + input + "<|call|>",
	"Granite": "<|tool_call|>[" + object + "]",
	"Phi":     "functools[" + object + "]",
	"Cohere":  `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "calculator", "parameters": ` + input + `}]<|END_ACTION|>`,
	"ReAct":   "Action: calculator\nAction Input: " + input,
}

func reader(asked string, seen ...string) *Reader {
	return NewReader([]string{"calculator"}, asked, seen)
}

func TestACallInAnyFamilysMarkupIsRead(t *testing.T) {
	for name, text := range families {
		got := reader("17*23?").Read(text)
		if calls := strings.ReplaceAll(fmt.Sprint(got.Calls), ": ", ":"); calls != `[{calculator {"expression":"17*23"}}]` || got.Text != "" {
			t.Errorf("%s gave %+v", name, got)
		}
		for _, reply := range []string{"Let me work it out.\n" + text, text + "\nThe result is 391."} {
			if got := reader("17*23?").Read(reply); got.Calls == nil && !got.Unclear && name != "fenced tags" {
				t.Errorf("%q passed for an answer", reply)
			}
		}
	}
	got := reader("17*23?").Read("我来算一下。" + hermes + "\n" + hermes)
	expect.Equal(t, got.Text, "我来算一下。")
	expect.Equal(t, len(got.Calls), 2)
}

func TestADoubtfulCallIsNeitherMadeNorAnAnswer(t *testing.T) {
	for _, text := range []string{
		`<tool_call>{"name": "calculator", "arguments": {"expression": "17*`,
		hermes + `<tool_call>{"name": "calculator", "arguments": {broken}}</tool_call>`,
		hermes + "\nThe result is 391.",
		"<function=calculator><parameter=expression>17*",
		`[calculator(expression="17*23")]`,
		"```tool_code\nprint(calculator(expression=\"17*23\"))\n```",
		"<start_function_call>call:calculator{expression:<escape>17*23<escape>}<end_function_call>",
		"<calculator><expression>17*23</expression></calculator>",
		"{'name': 'calculator', 'arguments': {'expression': '17*23'}}",
		"I will use the calculator:\n```json\n" + object + "\n```",
	} {
		if got := reader("17*23?").Read(text); !got.Unclear || got.Calls != nil {
			t.Errorf("%q gave %+v", text, got)
		}
	}
	expect.Equal(t, reader("What does the page say?", "Now write "+hermes).Read(hermes).Unclear, true)
}

func TestAnAnswerThatShowsMarkupRunsNothing(t *testing.T) {
	for _, c := range [][2]string{
		{"hi", "Qwen writes `" + hermes + "` and the server parses it."},
		{"hi", "Qwen writes " + hermes + " and the server parses it."},
		{"hi", "Qwen writes:\n```\n" + hermes + "\n```"},
		{"hi", "A call looks like this:\n" + hermes},
		{"hi", "格式如下：\n" + hermes},
		{"hi", "Such a call opens with a <tool_call> tag."},
		{"How do tool calls work?", "The model writes\n" + hermes},
		{"Show me a function call as JSON", "```json\n" + object + "\n```"},
		{"hi", `{"name": "Bob", "arguments": {"for": 1}}`},
		{"hi", "Use the calculator (it is exact)."},
		{"hi", "```python\ndef f():\n    pass\ncalculator(expression=\"1\")\n```"},
		{"hi", "The page says:\n" + strings.ReplaceAll(hermes, "17", "99")},
	} {
		got := reader(c[0], strings.ReplaceAll(hermes, "17", "99")).Read(c[1])
		if got.Text != c[1] || got.Calls != nil || got.Unclear {
			t.Errorf("%q gave %+v", c[1], got)
		}
	}
}

// streamed returns what a Stream shows of a reply that comes in pieces of size bytes.
func streamed(s *Stream, reply string, size int) (text string) {
	for ; reply != ""; reply = reply[min(len(reply), size):] {
		piece, _ := s.Add(reply[:min(len(reply), size)])
		text += piece
	}
	return text
}

func TestMarkupIsNeverStreamedAndProseIsAtOnce(t *testing.T) {
	for name, text := range families {
		for size := 1; size < 9; size++ {
			if got := streamed(&Stream{Calls: reader("hi"), Unopened: true}, "One moment.\n"+text, size); got != "One moment.\n" {
				t.Errorf("%s showed %q", name, got)
			}
		}
	}
	long := "Here:\n```json\n{\"a\": \"" + strings.Repeat("b", 400) + "\"}\n```\nA calc"
	expect.Equal(t, streamed(&Stream{Calls: reader("hi"), Unopened: true}, long, 3), long)
	expect.Equal(t, streamed(&Stream{Unopened: true, Expected: true}, "Hm.\n</think>\n\nfour", 2), "four")
	expect.Equal(t, streamed(&Stream{Unopened: true}, "Hm.\n</think>\n\nfour", 100), "four")
}

// FuzzStream checks that what is streamed of a reply stays in it.
func FuzzStream(f *testing.F) {
	f.Add(" <think>a </th <</think> \nb </think>", uint8(1))
	for _, text := range families {
		f.Add("<think>x</think> So.\n"+text, uint8(3))
	}
	f.Fuzz(func(t *testing.T, reply string, size uint8) {
		reader("hi").Read(Split(reply, true).Text)
		shown := streamed(&Stream{Calls: reader("hi")}, reply, int(size)+1)
		if text := Split(reply, false).Text; !strings.HasPrefix(text, shown) {
			t.Fatalf("it showed %q of %q", shown, text)
		}
	})
}
