package openai

import (
	"regexp"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

// dialect is how one model on one server departs from the common protocol.
type dialect struct {
	name   string
	rules  driver.Rules
	format llm.FormatMode
	schema driver.SchemaForm

	completionTokens bool // The limit is max_completion_tokens, not max_tokens.
	noTemperature    bool
	noStreamOptions  bool
	noForcedChoice   bool // A forced tool choice is put into words.
	noNamedChoice    bool // A named tool is sent alone, as "required".
	noChoiceOfNone   bool // The tools are left out instead.
	// toolsStopReasoning says that tools are refused unless the effort is "none".
	toolsStopReasoning bool
	// signedCalls says that a turn's first call must have a thought signature.
	signedCalls bool

	// reasoningField is where an assistant's message takes its reasoning back,
	// if anywhere. blankReasoning, if not nil, stands in where there was none.
	reasoningField string
	blankReasoning *string
	effort         func(r *chatRequest, effort llm.Effort)

	embedBatch      int
	unreachableHint string
}

const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
)

var (
	shortID   = regexp.MustCompile(`^[\w-]{1,40}$`)
	mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

	openAIModel    = regexp.MustCompile(`^(ft:)?(gpt-\d|chatgpt|o\d)`)
	reasoningModel = regexp.MustCompile(`^(ft:)?(gpt-([5-9]|\d\d\b)|o\d)`)
	plainModel     = regexp.MustCompile(`^(ft:)?(gpt-[34]|chatgpt)|-chat(-latest)?$`)
	sinceGPT54     = regexp.MustCompile(`^gpt-5\.[4-9]`)
	fixedKimi      = regexp.MustCompile(`^kimi-k(2\.[5-9]|[3-9])`)
	mistralModel   = regexp.MustCompile(`(?i)(mi[sx]|mini|magi|dev|code)s?tral`)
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
}

// isOpenAI also accepts the regional addresses, such as eu.api.openai.com.
func isOpenAI(baseURL string) bool {
	return strings.HasSuffix("."+driver.Host(baseURL), ".api.openai.com")
}

// regionNote is for a refused key of a provider whose keys work in one region.
func regionNote(provider string) string {
	switch provider {
	case "qwen", "kimi":
		return " (a key from mainland China needs the provider " + provider + "-cn)"
	case "qwen-cn", "kimi-cn":
		return " (an international key needs the provider " + strings.TrimSuffix(provider, "-cn") + ")"
	}
	return ""
}

func dialectOf(c *driver.Config) dialect {
	d := dialect{
		name:           strings.TrimSuffix(c.Provider, "-cn"),
		rules:          driver.Rules{SystemFirst: true, UserFirst: true, UserLast: true, CallID: shortID, Trusted: c.Provider},
		format:         llm.FormatSchema,
		schema:         driver.SchemaFormOf(c.Model),
		reasoningField: fieldReasoningContent,
		effort:         func(r *chatRequest, effort llm.Effort) { r.ReasoningEffort = effort },
		embedBatch:     64,
	}
	if name, ok := hosts[driver.Host(c.BaseURL)]; ok && c.Provider == "openai" {
		d.name = name
	}
	switch d.name {
	case "deepseek":
		d.format, d.blankReasoning, d.effort, d.rules.Alternate = llm.FormatJSON, new(""), deepSeekThinking, true
		d.noForcedChoice = c.Reasoning != llm.EffortNone && (c.Model != "deepseek-chat" || c.Reasoning != "")
	case "qwen":
		d.format, d.noForcedChoice, d.embedBatch = llm.FormatJSON, true, 10
		d.effort = func(r *chatRequest, effort llm.Effort) { r.EnableThinking = new(effort != llm.EffortNone) }
	case "kimi":
		d.format, d.blankReasoning, d.effort = llm.FormatJSON, new(" "), switchThinking
		d.noForcedChoice, d.noTemperature = true, fixedKimi.MatchString(c.Model)
	case "gemini":
		d.reasoningField, d.signedCalls = "", !strings.Contains(c.Model, "gemini-2")
	case "groq":
		d.reasoningField = ""
		if !strings.Contains(c.Model, "gpt-oss") {
			d.format = llm.FormatJSON
		}
	case "mistral":
		d.reasoningField, d.noStreamOptions = "", true
		d.followMistral()
	case "openrouter":
		d.reasoningField = fieldReasoning
		d.effort = func(r *chatRequest, effort llm.Effort) { r.Reasoning = map[string]llm.Effort{"effort": effort} }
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

// followOpenAI applies what holds for OpenAI's models at any address. A model
// of another name may have any chat template, and keeps the cautious rules.
func (d *dialect) followOpenAI(c *driver.Config) {
	own := isOpenAI(c.BaseURL)
	if own || openAIModel.MatchString(c.Model) {
		d.rules.SystemFirst, d.rules.UserFirst, d.rules.UserLast = false, false, false
	}
	if own {
		d.reasoningField, d.rules.Trusted = "", ""
	}
	reasons := reasoningModel.MatchString(c.Model)
	d.completionTokens = own || reasons
	d.noTemperature = reasons && c.Reasoning != llm.EffortNone
	d.toolsStopReasoning = sinceGPT54.MatchString(c.Model)
}

func (d *dialect) followMistral() {
	d.rules.Alternate, d.rules.AssistantAfterTool = true, true
	d.rules.CallID, d.rules.Trusted, d.rules.UniqueIDs = mistralID, "", true
}

func switchThinking(r *chatRequest, effort llm.Effort) {
	if r.Thinking = map[string]string{"type": "enabled"}; effort == llm.EffortNone {
		r.Thinking["type"] = "disabled"
	}
}

func deepSeekThinking(r *chatRequest, effort llm.Effort) {
	switchThinking(r, effort)
	if effort != llm.EffortNone {
		r.ReasoningEffort = effort
	}
}

func templateThinking(r *chatRequest, effort llm.Effort) {
	r.TemplateArguments = map[string]any{"enable_thinking": effort != llm.EffortNone}
	if effort != llm.EffortNone {
		r.TemplateArguments["reasoning_effort"] = effort
	}
}
