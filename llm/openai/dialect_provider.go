package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

// In this file, graded says that the model's levels of effort are known. Where
// they are not, a provider with a switch for thinking gets only that.

// followOpenAI applies what holds for OpenAI's models at any address. A model
// of another name may have any chat template, and keeps the cautious rules.
func (d *dialect) followOpenAI(c *driver.Config) {
	own := isOpenAI(c.BaseURL)
	if own || openAIModel.MatchString(d.model) {
		d.rules.SystemFirst, d.rules.UserFirst, d.rules.UserLast = false, false, false
	}
	if own {
		d.api, d.reasoningField, d.rules.Trusted = llm.APIResponses, "", ""
	}
	reasons := reasoningModel.MatchString(d.model)
	d.completionTokens = own || reasons
	d.noTemperature = reasons && driver.Nearest(c.Reasoning, d.levels) != llm.EffortNone
	d.noSealedReasoning = plainModel.MatchString(d.model)
	if sinceGPT54.MatchString(d.model) {
		d.toolsStopReasoning = slices.Contains(d.levels, llm.EffortNone)
		if !d.toolsStopReasoning && !d.noSealedReasoning {
			d.api = llm.APIResponses
		}
	}
	if reasons && cmp.Or(c.API, d.api) == llm.APIChat {
		d.levels = without(d.levels, llm.EffortMax)
	}
}

// followAzure takes a deployment's name that says nothing for one of OpenAI's
// models, which all have Responses, and of which some have tools only there.
func (d *dialect) followAzure(c *driver.Config) {
	if otherMaker.MatchString(d.model) {
		return
	}
	d.api = llm.APIResponses
	d.followOpenAI(c)
	d.completionTokens, d.reasoningField = true, ""
	d.noSealedReasoning = d.noSealedReasoning || !reasoningModel.MatchString(d.model)
}

func (d *dialect) followGemini() {
	d.reasoningField, d.signedCalls = "", !strings.Contains(d.model, "gemini-2")
}

func (d *dialect) followGroq(graded bool) {
	d.reasoningField = ""
	if !strings.Contains(d.model, "gpt-oss") {
		d.format = llm.FormatJSON
	}
	switch {
	case d.listed.Efforts != nil:
	case strings.HasPrefix(d.model, "qwen"):
		d.effort = noneOrDefault
	case !graded:
		d.levels = nil
	}
}

func (d *dialect) followMistral() {
	d.rules.Alternate, d.rules.AssistantAfterTool = true, true
	d.rules.CallID, d.rules.Trusted, d.rules.UniqueIDs = mistralID, "", true
}

func (d *dialect) followZhipu(graded bool) {
	d.format, d.maxTemperature, d.effort = llm.FormatJSON, 1, switchThinking
	d.noForcedChoice, d.noChoiceOfNone = true, true
	if graded {
		d.effort = gradedThinking
	}
}

// Limits of a reply at Volcengine, whose default is 4,096 tokens.
const (
	// volcengineMost is the most that max_completion_tokens may be.
	volcengineMost = 65536
	// volcengineUsual is within the limit of every Doubao Seed model.
	volcengineUsual = 32768
)

func (d *dialect) followVolcengine(graded bool) {
	d.maxTemperature, d.noForcedChoice, d.effort = 1, true, switchThinking
	if graded {
		d.effort = gradedThinking
	}
	if !strings.HasPrefix(d.model, "doubao-1") {
		// Its max_tokens leaves thinking out, so a budget could not hold.
		d.completionTokens = true
		d.defaultLimit = min(cmp.Or(d.listed.MaxOutput, volcengineUsual), volcengineMost)
	}
}

func (d *dialect) followMiniMax(graded bool) {
	d.format, d.reasoningField, d.completionTokens = llm.FormatPrompt, fieldContent, true
	d.noForcedChoice, d.noChoiceOfNone = true, true
	d.noTemperature = !strings.HasPrefix(d.model, "minimax-m2")
	d.maxTemperature = 1
	if !graded {
		d.effort = adaptiveThinking
	}
}
