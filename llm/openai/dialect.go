package openai

import (
	"regexp"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
	"github.com/weft/weft/llm/internal/driver"
)

// dialect is how one model on one server departs from the common protocol.
type dialect struct {
	name string
	// model is the model's name in lower case, without a reseller's prefix.
	model  string
	listed catalog.Entry
	// api is the one to speak unless the user names another.
	api    llm.API
	rules  driver.Rules
	format llm.FormatMode
	schema driver.SchemaForm

	completionTokens bool // The limit is max_completion_tokens, not max_tokens.
	// defaultLimit is sent where the provider's own default cuts replies short.
	defaultLimit    int
	noTemperature   bool
	maxTemperature  float64
	noStreamOptions bool
	noForcedChoice  bool // A forced tool choice is put into words.
	noNamedChoice   bool // A named tool is sent alone, as "required".
	noChoiceOfNone  bool // The tools are left out instead.
	// toolsStopReasoning says that Chat Completions refuses tools unless the
	// effort is "none".
	toolsStopReasoning bool
	// signedCalls says that a turn's first call must have a thought signature.
	signedCalls bool
	// noSealedReasoning says that Responses may refuse to encrypt the reasoning.
	noSealedReasoning bool

	// reasoningField is where an assistant's message takes its reasoning back,
	// if anywhere. blankReasoning, if not nil, stands in where there was none.
	reasoningField string
	blankReasoning *string
	// levels are the efforts that the model takes, and effort sets one.
	levels []llm.Effort
	effort func(r *chatRequest, effort llm.Effort)

	embedBatch      int
	unreachableHint string
}

const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
	// fieldContent is the message's text, between <think> tags.
	fieldContent = "content"
)

var (
	shortID   = regexp.MustCompile(`^[\w-]{1,40}$`)
	mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

	openAIModel    = regexp.MustCompile(`^(ft:)?(gpt-\d|chatgpt|o\d)`)
	reasoningModel = regexp.MustCompile(`^(ft:)?(gpt-([5-9]|\d\d\b)|o\d)`)
	plainModel     = regexp.MustCompile(`^(ft:)?(gpt-[34]|chatgpt)|-chat(-latest)?$|-non-reasoning`)
	sinceGPT54     = regexp.MustCompile(`^gpt-(5\.[4-9]|[6-9]|\d\d\b)`)
	otherMaker     = regexp.MustCompile(`deepseek|llama|stral|phi-|kimi|grok|qwen|glm|cohere|gpt-oss|mai-`)
	fixedKimi      = regexp.MustCompile(`^kimi-k(2\.[5-9]|[3-9])`)
	mistralModel   = regexp.MustCompile(`(?i)(mi[sx]|mini|magi|dev|code)s?tral`)

	// resellerPrefix is as in "openai/gpt-6-luna" and "global.openai.gpt-6-luna".
	resellerPrefix = regexp.MustCompile(`^(.*/|([a-z-]+\.)+)`)
)

// hosts recognizes a provider behind "openai:" with a base URL.
var hosts = map[string]string{
	"api.deepseek.com":                  "deepseek",
	"dashscope.aliyuncs.com":            "qwen",
	"dashscope-intl.aliyuncs.com":       "qwen",
	"api.moonshot.ai":                   "kimi",
	"api.moonshot.cn":                   "kimi",
	"generativelanguage.googleapis.com": "gemini",
	"api.groq.com":                      "groq",
	"api.mistral.ai":                    "mistral",
	"openrouter.ai":                     "openrouter",
	"open.bigmodel.cn":                  "zhipu",
	"api.z.ai":                          "zai",
	"ark.cn-beijing.volces.com":         "volcengine",
	"api.minimax.io":                    "minimax",
	"api.minimaxi.com":                  "minimax",
	"api.x.ai":                          "xai",
}

// isOpenAI also accepts the regional addresses, such as eu.api.openai.com.
func isOpenAI(baseURL string) bool {
	return strings.HasSuffix("."+driver.Host(baseURL), ".api.openai.com")
}

// regionNote is for a refused key of a provider whose keys work in one region.
func regionNote(provider string) string {
	switch provider {
	case "qwen", "kimi", "minimax":
		return " (a key from mainland China needs the provider " + provider + "-cn)"
	case "qwen-cn", "kimi-cn", "minimax-cn":
		return " (an international key needs the provider " + strings.TrimSuffix(provider, "-cn") + ")"
	case "zhipu":
		return " (a key from z.ai needs the provider zai)"
	case "zai":
		return " (a key from bigmodel.cn needs the provider zhipu)"
	}
	return ""
}

// dialectName returns the provider whose quirks apply.
func dialectName(c *driver.Config) string {
	if name, ok := hosts[driver.Host(c.BaseURL)]; ok && c.Provider == "openai" {
		return name
	}
	return strings.TrimSuffix(c.Provider, "-cn")
}

func dialectOf(c *driver.Config, listed catalog.Entry) dialect {
	model := resellerPrefix.ReplaceAllString(strings.ToLower(c.Model), "")
	d := dialect{
		name: dialectName(c), model: model, listed: listed, api: llm.APIChat,
		rules: driver.Rules{
			SystemFirst: true, UserFirst: true, UserLast: true, CallID: shortID, Trusted: c.Provider,
		},
		format:         llm.FormatSchema,
		schema:         driver.SchemaFormOf(model),
		maxTemperature: 2,
		reasoningField: fieldReasoningContent,
		levels:         catalog.Efforts,
		effort:         plainEffort,
		embedBatch:     64,
	}
	levels, graded := effortsOf(model, listed)
	if graded {
		d.levels = levels
	}
	switch d.name {
	case "deepseek":
		d.format, d.blankReasoning, d.effort, d.rules.Alternate = llm.FormatJSON, new(""), gradedThinking, true
		d.noForcedChoice = c.Reasoning != llm.EffortNone && (c.Model != "deepseek-chat" || c.Reasoning != "")
		d.levels = without(d.levels, llm.EffortMinimal)
	case "qwen":
		d.format, d.noForcedChoice, d.embedBatch, d.effort = llm.FormatJSON, true, 10, enableThinking
	case "kimi":
		d.format, d.blankReasoning = llm.FormatJSON, new(" ")
		d.noForcedChoice, d.noTemperature = true, fixedKimi.MatchString(c.Model)
		if !graded {
			d.effort = switchThinking
		}
	case "gemini":
		d.followGemini()
	case "vertex":
		if strings.HasPrefix(model, "gemini") {
			d.followGemini()
		}
	case "groq":
		d.followGroq(graded)
	case "mistral":
		d.reasoningField, d.noStreamOptions, d.levels = "", true, levels
		d.followMistral()
	case "openrouter":
		d.reasoningField, d.effort = fieldReasoning, nestedEffort
	case "zhipu", "zai":
		d.followZhipu(graded)
	case "volcengine":
		d.followVolcengine(graded)
	case "minimax":
		d.followMiniMax(graded)
	case "xai":
		d.api, d.reasoningField, d.noSealedReasoning = llm.APIResponses, "", plainModel.MatchString(model)
	case "azure":
		d.followAzure(c)
	case "bedrock":
		d.followOpenAI(c)
		d.reasoningField, d.completionTokens = "", true
		if reasoningModel.MatchString(model) {
			d.api = llm.APIResponses
		}
	case "ollama":
		d.reasoningField, d.noForcedChoice, d.noChoiceOfNone = fieldReasoning, true, true
		d.unreachableHint = "start it with `ollama serve`, or set OLLAMA_HOST"
	case "vllm":
		d.effort, d.rules.Alternate = templateThinking, true
		d.unreachableHint = "start `vllm serve` with --enable-auto-tool-choice and --tool-call-parser, or set VLLM_BASE_URL"
	case "llamacpp":
		d.effort, d.rules.Alternate = templateThinking, true
		// It ignores a named choice, and under "none" gives a call as raw text.
		d.noNamedChoice, d.noChoiceOfNone = true, true
		d.unreachableHint = "start `llama-server --jinja`, or set LLAMACPP_BASE_URL"
	default:
		d.followOpenAI(c)
	}
	// Mistral's chat templates enforce its rules on any server.
	if (d.name == "vllm" || d.name == "llamacpp") && mistralModel.MatchString(c.Model) {
		d.followMistral()
	}
	return d
}
