package anthropic

import (
	"regexp"
	"strconv"

	"github.com/weft/weft/llm"
)

// traits are what a model takes, told from the version in its name, so that a
// model newer than this file is treated like the newest in it.
type traits struct {
	maxTokens int
	format    llm.FormatMode

	adaptive        bool // It takes an effort; the others take a budget of tokens.
	modern          bool // It refuses a temperature, has "xhigh", and hides its thinking unless asked.
	thinksByDefault bool
	// off is the type of thinking that turns it off, or "" if none does.
	off string
	// bindsThinking says that a thinking block is refused once anything
	// before it has changed, unless the request asks to drop it.
	bindsThinking  bool
	noForcedChoice bool
}

var modelName = regexp.MustCompile(`claude-(?:([a-z]+)-)?(\d{1,2})(?:[-.](\d))?\b`)

func traitsOf(name string) traits {
	t := traits{maxTokens: 8192, off: "disabled"}
	match := modelName.FindStringSubmatch(name)
	if match == nil {
		return t
	}
	family := match[1]
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3])
	version := major*10 + minor

	switch {
	case version >= 46:
		t.maxTokens, t.format = 128000, llm.FormatSchema
	case version >= 45:
		t.maxTokens, t.format = 64000, llm.FormatSchema
	case version < 35:
		t.maxTokens = 4096
	}
	t.adaptive, t.modern, t.thinksByDefault = version >= 46, version >= 47, version >= 50
	t.bindsThinking = version >= 51 && family != "mythos"
	t.noForcedChoice = version >= 51 && family != "haiku"
	switch {
	case family == "sonnet" && version == 55:
		t.off = "between_tools"
	case family == "fable", family == "mythos", family == "opus" && version >= 55, version >= 56:
		t.off = ""
	}
	return t
}

// effort returns the nearest effort that an adaptive model has.
func (t traits) effort(wanted llm.Effort) llm.Effort {
	switch {
	case wanted == llm.EffortNone, wanted == llm.EffortMinimal:
		return llm.EffortLow
	case wanted == llm.EffortXHigh && !t.modern:
		return llm.EffortMax
	}
	return wanted
}

const minBudget = 1024

var budgets = map[llm.Effort]int{
	llm.EffortMinimal: minBudget, llm.EffortLow: 2048, llm.EffortMedium: 8192,
	llm.EffortHigh: 16384, llm.EffortXHigh: 24576, llm.EffortMax: 32000,
}
