package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/internal/text/lang"
	"github.com/weft/weft/llm"
)

// Keys of a message's Metadata. Like a summary, an omission is kept in a message
// of the turn that made it, so it needs no field and forks with the conversation.
const (
	// keyOmitted holds a JSON list of omissions.
	keyOmitted = "omitted"
	// keyOmittedNote is the end of an answer that tells the user of them.
	keyOmittedNote = "omitted_note"
)

// omission is a part of a message that one model is not sent, as its provider
// refused it. Another model gets the message whole.
type omission struct {
	ID    string `json:"id"`
	Model string `json:"model"`
	Part  part   `json:"part"`
	// Keep is how many bytes stay, if Part is partMiddle.
	Keep int `json:"keep,omitempty"`
}

type part string

const (
	partImages part = "images"
	// partThinking is the reasoning, and the provider's own data.
	partThinking part = "thinking"
	partMiddle   part = "middle"
	partWhole    part = "whole"
)

const leftOut = "[Left out, as the provider refused it. Do not ask for it again.]"

// leastCut is more bytes than the mark of a cut has.
const leastCut = 32

// from returns m without the part. To do that twice changes nothing more.
func (o omission) from(m llm.Message) llm.Message {
	switch o.Part {
	case partImages:
		if len(m.Images) > 0 {
			m.Content = strings.TrimSpace(m.Content + "\n[An image was left out, as the provider refused it.]")
		}
		m.Images = nil
	case partThinking:
		m.Reasoning, m.Opaque = "", nil
	case partMiddle:
		if len(m.Content) > o.Keep+leastCut {
			m.Content = excerpt.Ends(m.Content, o.Keep)
		}
	default:
		m.Content, m.Images, m.Files, m.Reasoning, m.Opaque = leftOut, nil, nil, "", nil
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for i := range m.ToolCalls {
			m.ToolCalls[i].Arguments = "{}"
		}
	}
	return m
}

// omissionsIn returns those that the messages keep, oldest first.
func omissionsIn(messages []llm.Message) []omission {
	var all []omission
	for i := range messages {
		if kept, ok := messages[i].Metadata[keyOmitted]; ok {
			var list []omission
			_ = json.Unmarshal([]byte(kept), &list) // What an edit has broken omits nothing.
			all = append(all, list...)
		}
	}
	return all
}

// keepOmissions adds omissions to those that m keeps.
func keepOmissions(m *llm.Message, more []omission) {
	if len(more) == 0 {
		return
	}
	list, _ := jsonx.Marshal(append(omissionsIn([]llm.Message{*m}), more...)) // Strings and numbers always encode.
	annotate(m, keyOmitted, string(list))
}

// tellOmissions ends an answer with a note on what its turn has left out. The
// note quotes nothing, as the answer may come to be sent to the same provider.
func tellOmissions(l lang.Language, transcript []llm.Message, answer llm.Message) llm.Message {
	turn := transcript[max(0, len(transcript)-len(thisTurn(transcript))-1):]
	var what []string
	for _, o := range omissionsIn(append(slices.Clip(sinceResumed(turn)), answer)) {
		if text := o.describe(l, transcript); text != "" && !slices.Contains(what, text) {
			what = append(what, text)
		}
	}
	if len(what) == 0 {
		return answer
	}
	note := "\n\n" + l.Pick(
		"(The provider refused "+strings.Join(what, ", and ")+", so the model does not see that. The thread keeps it.)",
		"（服务商拒绝了"+strings.Join(what, "、")+"，因此模型看不到这部分内容。会话中仍保留原文。）")
	answer.Content += note
	annotate(&answer, keyOmittedNote, note)
	return answer
}

// describe names what was left out, or is empty if a user would not miss it.
func (o omission) describe(l lang.Language, transcript []llm.Message) string {
	i := slices.IndexFunc(transcript, func(m llm.Message) bool { return m.ID == o.ID })
	switch {
	case o.Part == partThinking:
		return ""
	case i < 0:
		return l.Pick("the summary of the earlier conversation", "先前对话的摘要")
	case o.Part == partImages:
		return l.Pick("an image that you sent earlier", "您先前发送的图片")
	case o.Part == partMiddle:
		return l.Pick("the middle of a long result of "+transcript[i].Name, " "+transcript[i].Name+" 一个过长结果的中间部分")
	case transcript[i].Role == llm.RoleTool:
		return l.Pick("a result of "+transcript[i].Name, " "+transcript[i].Name+" 的一个结果")
	case transcript[i].Role == llm.RoleUser:
		return l.Pick("an earlier message of yours", "您先前的一条消息")
	}
	return l.Pick("an earlier reply", "先前的一条回复")
}
