package mcp

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/jsonx"
)

func TestAResultReachesTheModelOnce(t *testing.T) {
	for _, c := range []struct{ name, parts, structured, want string }{
		{"an object", "{\n  \"b\": 1, \"a\": 2\n}", `{"a":2,"b":1}`, "{\n  \"b\": 1, \"a\": 2\n}"},
		{"a string", "42", `{"result":"42"}`, "42"},
		{"a number", "42", `{"result":42}`, "42"},
		{"a number written otherwise", "3", `{"result":3.0}`, "3"},
		{"a truth value", "true", `{"result":true}`, "true"},
		{"a list", "tea|coffee|tea", `{"result":["tea","coffee","tea"]}`, "tea|coffee|tea"},
		{"a list in one part", "[1, 2]", `{"items":[1,2]}`, "[1, 2]"},
		{"a list of objects", `{"id": 1}|{"id": 2}`, `{"result":[{"id":1},{"id":2,"note":null}]}`, `{"id": 1}|{"id": 2}`},
		{"a list of lists", "1|2|3", `{"result":[[1,2],[3]]}`, "1|2|3"},
		{"JSON in a code block", "Found:\n```json\n{\"a\":1,\"b\":2}\n```", `{"a":1,"b":2}`, "Found:\n```json\n{\"a\":1,\"b\":2}\n```"},
		{"a list with a gap", "Two of three.|1|3", `{"result":[1,null,3]}`, `Two of three.|{"result":[1,null,3]}`},
		{"an item more", "1", `{"result":[1,1]}`, `{"result":[1,1]}`},
		{"an empty list", "None found.", `{"result":[]}`, `None found.|{"result":[]}`},
		{"more than the text", "7", `{"id":7,"open":true}`, `7|{"id":7,"open":true}`},
		{"a near number", "9007199254740992", `{"id":9007199254740993}`, `9007199254740992|{"id":9007199254740993}`},
		{"words around an item", `Overdue: {"id":1}`, `[{"id":1},{"id":2}]`, `Overdue: {"id":1}|[{"id":1},{"id":2}]`},
	} {
		var structured any
		expect.Must(0, jsonx.Unmarshal([]byte(c.structured), &structured))
		if got := strings.Join(once(strings.Split(c.parts, "|"), structured, c.structured), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNamesThatAreNotASCIIKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct{ prefix, name, want string }{
		{"", "查询天气", "cha_xun_tian_qi"},
		{"shop_", "get订单_v2", "shop_get_ding_dan_v2"},
		{"", "größe.ändern", "grosse_andern"},
		{"", "погода", "pogoda"},
		{"", "날씨", "nalssi"},
	} {
		client := &Client{cfg: Config{Prefix: c.prefix}}
		tools := expect.Must(client.adaptAll([]*sdk.Tool{{Name: c.name, Description: "Does it."}}))
		expect.Equal(t, tools[0].Name, c.want)
		expect.Equal(t, tools[0].Description, c.name+": Does it.")
	}
}

func TestNamesThatSoundAlikeStayApart(t *testing.T) {
	listed := []*sdk.Tool{{Name: "买"}, {Name: "卖"}, {Name: "mai"}, {Name: "🌧"}, {Name: "🌞"}, {Name: strings.Repeat("长", 40)}}
	names := map[string]bool{}
	for _, each := range expect.Must(new(Client).adaptAll(listed)) {
		expect.Equal(t, each.Validate(), nil)
		names[each.Name] = true
	}
	if len(names) != len(listed) || !names["mai"] {
		t.Errorf("the names are %v", names)
	}
}

func TestALineOverTheLimitIsAnError(t *testing.T) {
	_, err := io.ReadAll(onlyMessages(bytes.NewReader(make([]byte, sdk.DefaultMaxLineLength+1)), io.Discard))
	expect.Has(t, err, "larger than 16 MiB")
}

func FuzzOnlyMessagesPassAndNoneIsLost(f *testing.F) {
	const message = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	for _, seed := range []string{"ready", `{"level":"info"}`, "{", "...", message + "x", "a" + message} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, noise string) {
		passed := string(expect.Must(io.ReadAll(onlyMessages(strings.NewReader(noise+"\n"+message), io.Discard))))
		if !strings.HasSuffix(passed, message) {
			t.Errorf("the message is not in %q", passed)
		}
		for line := range strings.Lines(passed) {
			expect.Must(jsonrpc.DecodeMessage([]byte(line)))
		}
	})
}

func FuzzOnceLosesNothing(f *testing.F) {
	f.Add("1|2", `{"result":[1,2.0,null]}`)
	f.Add(`see {"a":1e999}`, `{"a":1e999}`)
	f.Fuzz(func(t *testing.T, text, encoded string) {
		var structured any
		if jsonx.Unmarshal([]byte(encoded), &structured) != nil {
			return
		}
		got := once(strings.Split(text, "|"), structured, encoded)
		if strings.Join(got, "|") != text && got[len(got)-1] != encoded {
			t.Errorf("%q is neither all the text nor ends in the JSON", got)
		}
	})
}
