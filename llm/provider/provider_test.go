package provider_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/provider"
)

// env reads "A=1 B=2".
func env(settings string) func(string) string {
	return func(name string) string {
		for setting := range strings.FieldsSeq(settings) {
			if value, ok := strings.CutPrefix(setting, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

// refused makes a call that ends at a transport which refuses the key.
func refused(t *testing.T, spec, settings string, opts llm.ModelOptions) (*drivertest.Wire, llm.Info, error) {
	t.Helper()
	wire := &drivertest.Wire{Status: 401}
	opts.HTTPClient = wire.Client()
	model, err := provider.FromEnv(spec, env(settings), &opts)
	if err != nil {
		t.Fatal(err)
	}
	_, err = drivertest.Generate(t, model, nil)
	return wire, model.Info(), err
}

func TestPresets(t *testing.T) {
	const chat = "/chat/completions"
	for _, c := range []struct{ spec, keyVar, url string }{
		{"openai:gpt-4o-mini", "OPENAI_API_KEY", "https://api.openai.com/v1/responses"},
		{"anthropic:m", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1/messages"},
		{"deepseek:m", "DEEPSEEK_API_KEY", "https://api.deepseek.com" + chat},
		{"qwen:m", "DASHSCOPE_API_KEY", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1" + chat},
		{"qwen-cn:m", "DASHSCOPE_API_KEY", "https://dashscope.aliyuncs.com/compatible-mode/v1" + chat},
		{"kimi:m", "MOONSHOT_API_KEY", "https://api.moonshot.ai/v1" + chat},
		{"kimi-cn:m", "MOONSHOT_API_KEY", "https://api.moonshot.cn/v1" + chat},
		{"gemini:m", "GOOGLE_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai" + chat},
		{"groq:m", "GROQ_API_KEY", "https://api.groq.com/openai/v1" + chat},
		{"mistral:m", "MISTRAL_API_KEY", "https://api.mistral.ai/v1" + chat},
		{"openrouter:a/b:free", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1" + chat},
		{"ollama:qwen3:8b", "OLLAMA_API_KEY", "http://127.0.0.1:11434/api/chat"},
		{"vllm:m", "VLLM_API_KEY", "http://127.0.0.1:8000/v1" + chat},
		{"llamacpp:m", "LLAMA_API_KEY", "http://127.0.0.1:8080/v1" + chat},
		{"zhipu:m", "ZHIPU_API_KEY", "https://open.bigmodel.cn/api/paas/v4" + chat},
		{"zai:m", "ZAI_API_KEY", "https://api.z.ai/api/paas/v4" + chat},
		{"volcengine:m", "ARK_API_KEY", "https://ark.cn-beijing.volces.com/api/v3" + chat},
		{"minimax:m", "MINIMAX_API_KEY", "https://api.minimax.io/v1" + chat},
		{"minimax-cn:m", "MINIMAX_API_KEY", "https://api.minimaxi.com/v1" + chat},
		{"xai:m", "XAI_API_KEY", "https://api.x.ai/v1/responses"},
	} {
		wire, info, err := refused(t, c.spec, c.keyVar+"=the-key", llm.ModelOptions{})
		if r := wire.Request; r.URL.String() != c.url || !strings.Contains(fmt.Sprint(r.Header), "the-key") || info.String() != c.spec || wire.At("model") != info.Name {
			t.Errorf("%s is %s, and posts to %s with %v", c.spec, info, r.URL, r.Header)
		}
		if !errors.Is(err, llm.ErrAuth) || !strings.Contains(err.Error(), "check "+c.keyVar) {
			t.Errorf("%s with a wrong key: %v", c.spec, err)
		}
	}
}

func TestOpenAIAtAnotherAddress(t *testing.T) {
	wire, info, err := refused(t, "openai:gpt-4o-mini", "OPENAI_BASE_URL=http://h.invalid/v1", llm.ModelOptions{})
	if wire.Request.URL.Path != "/v1/chat/completions" || info.Price.Input != 0.15 || info.Format != llm.FormatSchema || info.MaxTokens != 16384 {
		t.Errorf("%+v posts to %s", info, wire.Request.URL)
	}
	if wire.Request.Header.Get("Authorization") != "" || !strings.Contains(err.Error(), "set OPENAI_API_KEY") {
		t.Errorf("without a key: %v", err)
	}
}

func TestOptionsOverrideTheEnvironment(t *testing.T) {
	for _, name := range []string{"deepseek", "anthropic"} {
		price := &llm.Price{Input: 7}
		wire, info, _ := refused(t, name+":m", "DEEPSEEK_API_KEY=no ANTHROPIC_API_KEY=no MINE=the-key DEEPSEEK_BASE_URL=http://no.invalid", llm.ModelOptions{
			KeyVar: "MINE", BaseURL: "http://h.invalid", Temperature: new(0.0), MaxTokens: 9, Price: price,
			Headers: map[string]string{"X-Team": "a"}, ExtraBody: map[string]any{"top_p": 1},
		})
		wire.Expect(t, "temperature", "0", "max_tokens", "9", "top_p", "1")
		if r := wire.Request; r.URL.Host != "h.invalid" || r.Header.Get("X-Team") != "a" || !strings.Contains(fmt.Sprint(r.Header), "the-key") || info.Price != price || info.MaxTokens != 9 {
			t.Errorf("%+v posts to %s with %v", info, r.URL, r.Header)
		}
	}
}

func status(settings, name string) provider.Status {
	for _, s := range provider.ListFromEnv(env(settings)) {
		if s.Name == name {
			return s
		}
	}
	return provider.Status{}
}

var ollamaHosts = map[string]string{
	"ollama.com":               "https://ollama.com/v1",
	"0.0.0.0":                  "http://127.0.0.1:11434/v1",
	":9000":                    "http://127.0.0.1:9000/v1",
	"[::]:9000":                "http://127.0.0.1:9000/v1",
	"::1":                      "http://[::1]:11434/v1",
	"[::1]":                    "http://[::1]:11434/v1",
	"gpu":                      "http://gpu:11434/v1",
	`"gpu:9000/"`:              "http://gpu:9000/v1",
	"http://0.0.0.0:11434":     "http://127.0.0.1:11434/v1",
	"https://u:p@gpu/ollama/":  "https://gpu/ollama/v1",
	"http://localhost:9000/v1": "http://localhost:9000/v1",
}

func TestOllamaHostSpellings(t *testing.T) {
	for value, want := range ollamaHosts {
		if s := status("OLLAMA_HOST="+value, "ollama"); s.Address != want || s.Problem != "" || s.URLVar != "OLLAMA_HOST" {
			t.Errorf("%s gives %+v, want %s", value, s, want)
		}
	}
}

func FuzzOllamaHost(f *testing.F) {
	for value := range ollamaHosts {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if s := status("OLLAMA_HOST="+value, "ollama"); s.Problem == "" && !strings.HasPrefix(s.Address, "http") {
			t.Errorf("got %+v", s)
		}
	})
}

func TestMistakesNameTheirFix(t *testing.T) {
	for _, c := range []struct{ spec, settings, want string }{
		{"gpt-4o", "", "write provider:name"},
		{"acme:m", "", "deepseek, qwen"},
		{"deepseek", "", "deepseek:deepseek-"},
		{"deepseek:m", "OPENAI_API_KEY=k", "set DEEPSEEK_API_KEY"},
		{"openai:m", "OPENAI_BASE_URL=u:hunter2@host:8080", "OPENAI_BASE_URL is not an http"},
		{"azure:m", "AZURE_OPENAI_API_KEY=hunter2", "set AZURE_OPENAI_ENDPOINT"},
		{"azure:m", "AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com", "set AZURE_OPENAI_API_KEY"},
		{"bedrock:m", "AWS_BEARER_TOKEN_BEDROCK=hunter2", "set AWS_REGION"},
		{"bedrock:m", "AWS_BEARER_TOKEN_BEDROCK=hunter2 AWS_REGION=h.invalid/", "set AWS_REGION"},
		{"bedrock:m", "AWS_REGION=us-east-1", "AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID"},
		{"bedrock:m", "AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=a", "set AWS_SECRET_ACCESS_KEY"},
		{"vertex:m", "VERTEX_ACCESS_TOKEN=hunter2", "set GOOGLE_CLOUD_PROJECT"},
		{"vertex:m", "GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=h.invalid/", "set GOOGLE_CLOUD_LOCATION"},
		{"vertex:m", "GOOGLE_CLOUD_PROJECT=p", "set GOOGLE_APPLICATION_CREDENTIALS"},
		{"vertex:m", "GOOGLE_CLOUD_PROJECT=p GOOGLE_APPLICATION_CREDENTIALS=missing.json", "cannot be read"},
		{"vertex:m", "GOOGLE_CLOUD_PROJECT=p GOOGLE_APPLICATION_CREDENTIALS=vertex.go", "holds no credentials"},
		{"vllm:m", "WEFT_PRICES=missing.txt", "check WEFT_PRICES"},
		{"vllm:m", "WEFT_PRICES=vertex.go", "vertex.go, line 1: write a model"},
		{"groq:m", "GROQ_API_KEY=hunter2。", "GROQ_API_KEY again"},
	} {
		model, err := provider.FromEnv(c.spec, env(c.settings), nil)
		if model != nil || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s with %s: %v; want %q", c.spec, c.settings, err, c.want)
		}
	}
	if s := status("", "kimi"); s.Problem != "set MOONSHOT_API_KEY" {
		t.Errorf("got %+v", s)
	}
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		settings     string
		installed    bool
		spec, reason string
	}{
		{"", false, "", ""},
		{"", true, "ollama:qwen3", "Ollama is installed"},
		{"OLLAMA_HOST=gpu", false, "ollama:qwen3", "OLLAMA_HOST is set"},
		{"OLLAMA_HOST=gpu GOOGLE_API_KEY=k ANTHROPIC_API_KEY=k", true, "anthropic:claude-haiku-5-5", "ANTHROPIC_API_KEY is set"},
		{"OPENAI_API_KEY=k OPENAI_BASE_URL=http://h.invalid/v1", false, "openai:gpt-6-luna", "OPENAI_API_KEY is set"},
		{"OPENAI_API_KEY=k OPENAI_BASE_URL=https://api.moonshot.cn/v1", false, "openai:kimi-k2.6", "OPENAI_API_KEY is set"},
		{"ZHIPU_API_KEY=k", true, "zhipu:glm-5.3-flash", "ZHIPU_API_KEY is set"},
		{"ZAI_API_KEY=k", false, "zai:glm-5.3-flash", "ZAI_API_KEY is set"},
		{"ARK_API_KEY=k", false, "volcengine:doubao-seed-2-1-lite-260915", "ARK_API_KEY is set"},
		{"MINIMAX_API_KEY=k", false, "minimax:MiniMax-M3", "MINIMAX_API_KEY is set"},
		{"XAI_API_KEY=k", false, "xai:grok-4.3", "XAI_API_KEY is set"},
		{"XAI_API_KEY=k OLLAMA_HOST=gpu", false, "ollama:qwen3", "OLLAMA_HOST is set"},
		{"AZURE_OPENAI_API_KEY=k AZURE_OPENAI_DEPLOYMENT=prod", false, "azure:prod", "AZURE_OPENAI_API_KEY is set"},
		{"AWS_BEARER_TOKEN_BEDROCK=k", false, "bedrock:global.anthropic.claude-haiku-5-5", "AWS_BEARER_TOKEN_BEDROCK is set"},
		{"AWS_ACCESS_KEY_ID=k AWS_REGION=us-east-1 GOOGLE_APPLICATION_CREDENTIALS=f", false, "", ""},
		{"GOOGLE_APPLICATION_CREDENTIALS=f GOOGLE_CLOUD_PROJECT=p", false,
			"vertex:gemini-3.5-flash-lite", "GOOGLE_APPLICATION_CREDENTIALS is set"},
		{"DASHSCOPE_API_KEY=k", false, "qwen:qwen3.7-plus", "DASHSCOPE_API_KEY is set"},
		{"DASHSCOPE_API_KEY=k LANG=zh_CN.UTF-8", false, "qwen-cn:qwen3.7-plus", "DASHSCOPE_API_KEY is set and the locale or time zone is mainland China's"},
	} {
		if spec, reason := provider.DetectFromEnv(env(c.settings), c.installed); spec != c.spec || reason != c.reason {
			t.Errorf("%q picks %q because %q", c.settings, spec, reason)
		}
	}
}

func TestDefaultModelsHaveAPriceAndAFuture(t *testing.T) {
	const accounts = "AZURE_OPENAI_ENDPOINT=https://h.invalid AWS_REGION=us-east-1 GOOGLE_CLOUD_PROJECT=p"
	listed, _ := time.Parse(time.DateOnly, provider.PricesDate)
	for _, s := range provider.ListFromEnv(env("")) {
		if s.DefaultModel == "" {
			continue
		}
		if _, info, _ := refused(t, s.Name+":"+s.DefaultModel, accounts, llm.ModelOptions{APIKey: "key"}); info.Price == nil {
			t.Errorf("%s has no price", info)
		}
		retires := catalog.List(nil).Lookup(s.DefaultModel, s.Name).Retires
		if !retires.IsZero() && retires.Before(listed.AddDate(0, 6, 0)) {
			t.Errorf("%s:%s retires on %v; choose another default", s.Name, s.DefaultModel, retires)
		}
	}
}

func TestAUsersPriceListComesFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.txt")
	list := "openai:own input=3 output=4 max_output=777 efforts=high\nanthropic:claude-haiku-5-5 input=3 output=4\n"
	if err := os.WriteFile(path, []byte(list), 0o600); err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return map[string]string{"WEFT_PRICES": path}[name] }
	for spec, limit := range map[string]int{"openai:own": 777, "anthropic:claude-haiku-5-5": 128000} {
		model, err := provider.FromEnv(spec, getenv, &llm.ModelOptions{BaseURL: "http://h.invalid"})
		if err != nil {
			t.Fatal(err)
		}
		if info := model.Info(); *info.Price != (llm.Price{Input: 3, Output: 4}) || info.MaxTokens != limit {
			t.Errorf("got %+v at %+v", info, info.Price)
		}
	}
}

func TestAPriceChangesUnderARunningProgram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, name := range []string{"openai", "anthropic"} {
			tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)
			list := fmt.Sprintf("%s:m input=1 output=1\n%[1]s:m from=%s input=2 output=2", name, tomorrow)
			model, err := provider.FromEnv(name+":m", env(""), &llm.ModelOptions{BaseURL: "http://h.invalid", PriceList: list})
			if err != nil {
				t.Fatal(err)
			}
			before := model.Info().Price.Input
			time.Sleep(24 * time.Hour)
			if after := model.Info().Price.Input; before != 1 || after != 2 {
				t.Errorf("%s costs %v and then %v", name, before, after)
			}
		}
	})
}

func TestEmbedder(t *testing.T) {
	wire := &drivertest.Wire{Reply: `{"data":[{"embedding":[0.5]}]}`}
	embedder, err := provider.EmbedderFromEnv("ollama:e", env("OLLAMA_HOST=h.invalid"), &llm.ModelOptions{HTTPClient: wire.Client()})
	if err != nil {
		t.Fatal(err)
	}
	if v, err := embedder.Embed(t.Context(), []string{"a"}); err != nil || v[0][0] != 0.5 || wire.Request.URL.Path != "/v1/embeddings" {
		t.Errorf("got %v, %v from %s", v, err, wire.Request.URL)
	}
	if _, err := provider.EmbedderFromEnv("anthropic:e", env(""), nil); err == nil || !strings.Contains(err.Error(), "no embedding models") {
		t.Errorf("got %v", err)
	}
}

func TestQwenCostsMoreWhileItThinks(t *testing.T) {
	for effort, want := range map[llm.Effort]float64{"": 1.2, llm.EffortNone: 1.2, llm.EffortLow: 4} {
		if _, info, _ := refused(t, "qwen-cn:qwen-plus", "", llm.ModelOptions{APIKey: "key", Reasoning: effort}); info.Price.Output != want {
			t.Errorf("with the effort %q, output costs %v", effort, info.Price.Output)
		}
	}
}
