package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
)

// ApprovalOf returns the request that an interrupt holds, if it holds one.
func ApprovalOf(i weft.OpenInterrupt) (request agent.ApprovalRequest, ok bool) {
	err := json.Unmarshal(i.Value, &request)
	return request, err == nil && len(request.Actions) == 1
}

// ForOwner returns the interrupts that the thread's owner may answer.
func (r Reply) ForOwner() []weft.OpenInterrupt {
	others := ForOthers(r.Waits)
	return slices.DeleteFunc(slices.Clone(r.Interrupts), func(i weft.OpenInterrupt) bool {
		return slices.ContainsFunc(others, func(w weft.Wait) bool { return w.ID == i.ID })
	})
}

// Waiting is the reply of a thread that waits, where no run has brought one.
func Waiting(thread string, state *weft.Snapshot[weft.Map]) (Reply, error) {
	if len(state.Waits) == 0 {
		return Reply{}, errors.New("the conversation no longer waits for anything; send a new message")
	}
	end := &weft.Result[weft.Map]{Status: weft.Interrupted, Interrupts: state.Interrupts, Waits: state.Waits, Held: state.Held}
	return NewReply(thread, end, nil), nil
}

// TypedAnswer reads what a person typed to answer a question: JSON, or else text.
func TypedAnswer(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := jsonx.Marshal(text) // A string always encodes.
	return quoted
}

// Words returns a reply for a client that shows only text, as Markdown: the answer,
// or else what the thread waits for. where says how to go on with a thread that waits,
// or to get the files that were made.
func (r Reply) Words(where string) string {
	switch {
	case r.Status != weft.Interrupted && len(r.Values) > 0:
		values, _ := jsonx.Marshal(r.Values) // They have been stored as JSON.
		return string(values)
	case r.Status != weft.Interrupted && len(r.Files) > 0:
		return r.Answer + "\n\nFiles: " + namesOf(r.Files) + "\n\n" + where
	case r.Status != weft.Interrupted:
		return r.Answer
	case len(r.Interrupts) == 0:
		return cmp.Or(r.Answer, "The conversation is paused.") + "\n\n" + where
	}
	var paragraphs []string
	if r.Answer != "" {
		paragraphs = append(paragraphs, r.Answer)
	}
	for _, i := range r.Interrupts {
		paragraphs = append(paragraphs, Question(i))
	}
	return strings.Join(append(paragraphs, where), "\n\n")
}

// namesOf lists the first few of files.
func namesOf(files []weft.File) string {
	const most = 10
	var names []string
	for _, f := range files[:min(len(files), most)] {
		names = append(names, f.Name)
	}
	if len(files) > most {
		names = append(names, fmt.Sprintf("and %d more", len(files)-most))
	}
	return strings.Join(names, ", ")
}

// Question says what an interrupt asks, as Markdown. Nothing is cut short, as a
// person has to see all that they approve.
func Question(i weft.OpenInterrupt) string {
	var question *string
	if json.Unmarshal(i.Value, &question) == nil && question != nil {
		return *question
	}
	request, ok := ApprovalOf(i)
	if !ok {
		return "The agent asks:\n\n" + fenced(i.Value)
	}
	action := request.Actions[0]
	text := action.Name + " needs your approval."
	if request.Role != "" {
		text = action.Name + " needs the approval of someone else, with the role " + request.Role + "."
	}
	text = strings.TrimSpace(text+" "+action.Description) + "\n\n" + fenced(action.Args)
	if !request.ExpiresAt.IsZero() {
		text += "\n\nThe request expires at " + request.ExpiresAt.UTC().Format(time.DateTime) + " UTC."
	}
	return text
}

// fenced returns a block of code. No line of JSON starts with a backquote, so the
// value cannot end it.
func fenced(value json.RawMessage) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, value, "", "  ") // It is valid, or absent.
	return "```json\n" + indented.String() + "\n```"
}
