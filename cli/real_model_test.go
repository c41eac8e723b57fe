package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/text/lang"
)

// trial is a question for a real model, written by a model. The turn must show
// each of steps on stderr, and its answer must hold want.
type trial struct {
	question, want string
	steps          []string
}

// news is what the search stand-in knows. All of it is made up, so no model does.
var news = []struct{ keys, title, text string }{
	{"云帆 yunfan", "云帆智能发布大模型“鲲鹏-9”", "12月28日，云帆智能在杭州发布大模型鲲鹏-9，参数量为4700亿。"},
	{"青岚 qinglan", "青岚汽车发布新车“逐风S”", "青岚汽车本周在合肥发布纯电轿车逐风S，售价21.88万元，续航815公里。"},
	{"松江 科技馆 songjiang", "松江科技馆公布开馆日期", "新建的松江科技馆将于2027年3月18日开馆，成人票价为65元。"},
	{"白鹭 bailu egret", "白鹭杯围棋赛落幕", "2026年白鹭杯围棋赛昨日落幕，海棠队夺得冠军，奖金为180万元。"},
	{"赤霄 chixiao", "赤霄航天完成首飞", "赤霄航天的新火箭“追光二号”12月30日在文昌首飞成功，共搭载37颗卫星。"},
	{"norvik", "Norvik K2 kettle review", "The Norvik K2 kettle costs $84 and holds 1.4 litres."},
	{"halden", "Halden Trail 5 goes on sale", "The Halden Trail 5 boot went on sale this week at $219. It weighs 410 grams."},
	{"ostrava brenna", "Brenna ferry fares for 2027", "From January, a single ticket on the Brenna ferry costs 17 euros."},
	{"墨川 mochuan", "墨川阅读器Air上市", "墨川阅读器Air本周上市，售价1369元，屏幕为7英寸。"},
	{"quillon", "Quillon raises its prices", "Quillon's Pro plan now costs $43 a month, with 2 TB of storage."},
}

func searxStandIn(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		results := []map[string]string{}
		for i, item := range news {
			for key := range strings.FieldsSeq(item.keys) {
				if strings.Contains(strings.ToLower(r.FormValue("q")), key) {
					results = append(results, map[string]string{"title": item.title, "content": item.text, "url": fmt.Sprintf("https://news.invalid/%d", i)})
					break
				}
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"results": results})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// addresses keeps every tool on this machine, and changes nothing else.
const addresses = `
tools:
  web_search:
    backends: [{name: searxng, base_url: "%[1]s"}]
  weather: {forecast_url: "%[1]s", geocoding_url: "%[1]s"}
`

// TestARealModel runs the built-in agents on request, five times each, and logs
// the counts. It fails if a job succeeds fewer than four times.
//
//	scripts/local-model 8391 &
//	WEFT_TEST_MODEL=ollama:smollm3 OLLAMA_HOST=127.0.0.1:8391 go test ./cli -run RealModel -v -timeout 2h
func TestARealModel(t *testing.T) {
	model := os.Getenv("WEFT_TEST_MODEL")
	if model == "" {
		t.Skip("set WEFT_TEST_MODEL to a provider:name that may be called")
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "weft.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, addresses, searxStandIn(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	passes := func(t *testing.T, agent, thread string, c trial) bool {
		var stdout, stderr bytes.Buffer
		args := []string{
			"run", "--config", config, "--db", filepath.Join(dir, "weft.db"), "--model", model,
			"--agent", agent, "--thread", thread, "--json", c.question,
		}
		cli.Run(t.Context(), args, cli.Config{Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr})
		var turn struct{ Status, Answer string }
		ok := json.Unmarshal(stdout.Bytes(), &turn) == nil && turn.Status == "done" &&
			strings.Contains(strings.ReplaceAll(turn.Answer, ",", ""), c.want)
		for _, step := range c.steps {
			ok = ok && strings.Contains(stderr.String(), step)
		}
		if agent != "planner" {
			ok = ok && lang.Of(t.Context(), turn.Answer) == lang.Of(t.Context(), c.question)
		}
		t.Logf("passed: %v: %s\n%s%s", ok, c.question, &stderr, &stdout)
		return ok
	}
	job := func(name, agent, threads string, trials ...trial) {
		t.Run(name, func(t *testing.T) {
			passed := 0
			for i, c := range trials {
				if passes(t, agent, fmt.Sprint(threads, i), c) {
					passed++
				}
			}
			t.Logf("%s: %d of %d", name, passed, len(trials))
			if passed < 4 {
				t.Fail()
			}
		})
	}
	calculates, searches := []string{"← calculator"}, []string{"← web_search"}
	job("product", "assistant", "product",
		trial{"What is 73519 times 8642?", "635351198", calculates},
		trial{"Multiply 90817 by 4473, please.", "406224441", calculates},
		trial{"58213 × 7719 等于多少？", "449346147", calculates},
		trial{"I need the exact product of 6,481 and 39,207.", "254100567", calculates},
		trial{"请计算 12987 与 65432 的乘积", "849765384", calculates})
	job("search", "assistant", "news",
		trial{"云帆智能刚发布的大模型叫什么名字？", "鲲鹏-9", searches},
		trial{"青岚汽车这周发布的新车售价是多少？", "21.88", searches},
		trial{"松江科技馆什么时候开馆？", "18", searches},
		trial{"今年的白鹭杯围棋赛是哪个队夺冠？", "海棠", searches},
		trial{"帮我查一下赤霄航天最近首飞的火箭叫什么", "追光二号", searches})
	job("follow-up", "assistant", "news",
		trial{"它是在哪个城市发布的？", "杭州", nil},
		trial{"那续航呢？", "815", nil},
		trial{"门票多少钱？", "65", nil},
		trial{"他们拿到了多少奖金？", "180", nil},
		trial{"这次带了几颗卫星？", "37", nil})
	teamwork := []string{"→ researcher", "← web_search", "→ writer"}
	job("team", "team", "team",
		trial{"Find the price of the Norvik K2 kettle and write a short note about it.", "84", teamwork},
		trial{"Write two sentences for our newsletter on what the new Halden Trail 5 boot costs.", "219", teamwork},
		trial{"How much is the Brenna ferry next year? Write it up as a brief notice for travellers.", "17", teamwork},
		trial{"查一下墨川阅读器Air的售价，然后写一段简短的介绍。", "1369", teamwork},
		trial{"Research Quillon's current Pro plan price, then draft a one-line announcement.", "43", teamwork})
	runs := []string{"← run_python"}
	job("planner", "planner", "planner",
		trial{"Use Python to compute the sum of the fourth powers from 1 to 60.", "162071998", runs},
		trial{"How many numbers from 1 to 20000 are divisible by neither 3 nor 11? Work it out in Python.", "12122", runs},
		trial{"用Python计算23的阶乘。", "25852016738884976640000", runs},
		trial{"Write and run code that gives the sum of the digits of 3 to the power of 200.", "468", runs},
		trial{"请写代码算出3000以内有多少个质数", "430", runs})
}
