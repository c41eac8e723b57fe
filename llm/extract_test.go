package llm_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

type one struct {
	A int64 `json:"a" jsonschema:"the number"`
}

func extract[T any](model llm.Model) (T, error) {
	return llm.Extract[T](context.Background(), model, hi.Messages, nil)
}

func TestExtractFindsTheJSONInWhatModelsSend(t *testing.T) {
	for _, reply := range []string{
		`{"a":1}`, `<think></think>{"a":1}`, `<think>maybe {"a":2}</think> {"a":1}`, "Here:\n```json\n{\"a\": 1}\n```\nDone {ok}.",
		"\ufeff{\"a\":1}", `Not {"b":2} but {"a":1}`,
	} {
		got, err := extract[one](llmtest.Script(say(reply)))
		if got.A != 1 {
			t.Errorf("%q gave %v, %v", reply, got, err)
		}
	}
	expect.Equal(t, expect.Must(extract[one](llmtest.Script(say(`{"a":9007199254740993}`)))).A, 9007199254740993)
}

func TestExtractNeverReturnsAPartialValue(t *testing.T) {
	for _, reply := range []string{``, `no`, `{}`, `null`, `{"a":"one"}`, `{"a":1`, `{"list":[{"a":1},{"a`, `{"a":1.5}`, `<think>{"a":1}`} {
		model := llmtest.Script(say(reply), say(reply), say(reply))
		got, err := extract[*one](model)
		if got != nil || !errors.Is(err, llm.ErrExtract) || len(model.Requests()) != 3 {
			t.Errorf("%q gave %v, %v", reply, got, err)
		}
	}
	cut := llmtest.Script(say(`{"a":1} but on second thoughts`), say(`{"a":2}`)).SetInfo(llm.Info{MaxTokens: 3})
	expect.Equal(t, expect.Must(extract[one](cut)).A, 2)
}

func TestExtractTakesAChoiceInAnyCase(t *testing.T) {
	type picks struct {
		A    int64    `json:"a"`
		Next []string `json:"next"`
		Note string   `json:"note"`
	}
	opts := &llm.ExtractOptions[picks]{Attempts: 1, Schema: []byte(
		`{"type":"object","properties":{"next":{"type":"array","items":{"enum":["FINISH","writer","ab","AB",1]}}}}`)}
	read := func(reply string) (picks, error) {
		return llm.Extract(t.Context(), llmtest.Script(say(reply)), hi.Messages, opts)
	}
	got := expect.Must(read(`{"a":9007199254740993,"next":["finish"," Writer ","AB"],"note":"finish"}`))
	expect.Equal(t, fmt.Sprint(got), "{9007199254740993 [FINISH writer AB] finish}")
	for _, unclear := range []string{"Ab", "finished", ""} {
		_, err := read(`{"next":["` + unclear + `"]}`)
		expect.Equal(t, errors.Is(err, llm.ErrExtract), true)
	}
}

func TestExtractTakesAnyType(t *testing.T) {
	got := fmt.Sprint(expect.Must(extract[[]string](llmtest.Script(say(`["a","b"]`)))), expect.Must(extract[[]one](llmtest.Script(say(`{"value":[{"a":1}]}`)))),
		expect.Must(extract[map[string]int](llmtest.Script(say(`{"x":1}`)))), expect.Must(extract[bool](llmtest.Script(say(`{"value":true}`)))))
	expect.Equal(t, got, "[a b] [{1}] map[x:1] true")
	expect.Equal(t, expect.Must(extract[int](llmtest.Script(say("42\n")))), 42)
	_, err := extract[chan int](llmtest.Script())
	expect.Has(t, err, "has no JSON Schema")
}

func TestExtractAsksAgainWithTheError(t *testing.T) {
	model := llmtest.Script(say(`{"a":3}`), say(`{"a":4}`))
	got := expect.Must(llm.Extract(t.Context(), model, hi.Messages, &llm.ExtractOptions[one]{Check: func(v one) error {
		if v.A%2 == 1 {
			return errors.New("it is odd")
		}
		return nil
	}}))
	expect.Equal(t, got.A, 4)
	expect.Has(t, model.Requests()[1].Messages, `{"a":3}`, "it is odd")
}

func TestARefusedSchemaIsTriedOnceAsJSONModeWithTheSchemaInThePrompt(t *testing.T) {
	for _, status := range []int{400, 422} {
		model, server := overHTTP(t, llmtest.Script(say(`{"a":"x"}`), say(`{"a":1}`)), &llmtest.ServerOptions{RefuseSchema: status})
		expect.Equal(t, expect.Must(extract[one](model)).A, 1)
		bodies := server.Bodies()
		expect.Equal(t, len(bodies), 3)
		expect.Has(t, string(bodies[0]), `"json_schema"`)
		expect.Equal(t, strings.Count(string(bodies[0]), "the number"), 1)
		expect.Has(t, string(bodies[1]), `"json_object"`, "the number")
		expect.Has(t, string(bodies[2]), `"json_object"`)
	}
}

func TestExtractFallsBackToThePrompt(t *testing.T) {
	model := llmtest.Script(fail(llm.ErrFormat), fail(llm.ErrFormat), say(`{"a":1}`))
	expect.Equal(t, expect.Must(extract[one](model)).A, 1)
	expect.Equal(t, model.Requests()[2].Format.Mode, llm.FormatPrompt)
	expect.Has(t, model.Requests()[2].Messages[0].Content, "the number")
}

func TestAFailedExtractIsBilledNotStreamedAndAskedAfreshOnResume(t *testing.T) {
	model := llmtest.Script(say("no"), say("no"), say(`{"a":1}`))
	thread := inNode(func(ctx context.Context) error {
		_, err := llm.Extract(ctx, model, hi.Messages, &llm.ExtractOptions[one]{Attempts: 2})
		return err
	})
	var text string
	_, err := thread.Invoke(t.Context(), weft.Update(), streamed(&text))
	expect.Has(t, err, "test:model in 2 tries", `"no"`)
	expect.Equal(t, expect.Must(thread.Invoke(t.Context(), nil, streamed(&text))).Usage.Calls, 3)
	expect.Equal(t, text, "")
}

func TestAFootnoteIsNotTakenForAList(t *testing.T) {
	type found struct {
		IDs []string `json:"ids"`
	}
	model := llmtest.Script(say("I cannot tell, see [1]."), say("[1, 2]"))
	expect.Equal(t, fmt.Sprint(expect.Must(extract[found](model))), "{[1 2]}")
}
