package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
)

// approvalOf returns the request that an interrupt holds, if it holds one.
func approvalOf(i weft.OpenInterrupt) (request agent.ApprovalRequest, ok bool) {
	return request, json.Unmarshal(i.Value, &request) == nil && len(request.Actions) == 1
}

// describeInterrupt says what an interrupt asks. Nothing is cut short, as a
// person has to see all that they approve.
func describeInterrupt(i weft.OpenInterrupt) string {
	request, ok := approvalOf(i)
	if !ok {
		return readable(i.Value)
	}
	action := request.Actions[0]
	text := strings.TrimSpace(action.Description)
	if !strings.Contains(text, action.Name) {
		text = strings.TrimSpace(action.Name + ": " + text)
	}
	var args map[string]json.RawMessage
	if json.Unmarshal(action.Args, &args) != nil {
		text += "\n  " + string(action.Args)
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		value := readable(args[name])
		if strings.Contains(value, "\n") {
			value = "\n" + value
		} else {
			value = " " + value
		}
		text += strings.ReplaceAll("\n"+name+":"+strings.ReplaceAll(value, "\n", "\n  "), "\n", "\n  ")
	}
	if !request.ExpiresAt.IsZero() {
		text += "\nThe request expires at " + request.ExpiresAt.Local().Format(timeLayout) + "."
	}
	return text
}

// readable returns a JSON string's text, and any other value as indented JSON.
func readable(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) == nil && text != nil {
		return *text
	}
	var indented bytes.Buffer
	if len(value) <= 80 || json.Indent(&indented, value, "", "  ") != nil {
		return string(value)
	}
	return indented.String()
}

// noteWaiting says what a thread waits for, and how to answer.
func (p *program) noteWaiting(threadID string, open []weft.OpenInterrupt, next []string) {
	resume := func(flags ...string) string { return p.hint("resume", threadID, flags...) }
	if len(open) == 0 {
		p.notef("Paused before %s. Go on with: %s", strings.Join(next, ", "), resume())
		return
	}
	var approvals, questions bool
	for _, i := range open {
		p.notef("\nWaiting for a person (interrupt %s):\n%s", i.ID, describeInterrupt(i))
		_, approval := approvalOf(i)
		approvals, questions = approvals || approval, questions || !approval
	}
	p.notef("\nAnswer with:")
	if approvals {
		p.notef("  %s\n  %s\n  %s", resume("--approve"), resume("--reject", "WHY"), resume("--edit", "JSON"))
	}
	if questions {
		p.notef("  %s", resume("--answer", "JSON"))
	}
	if len(open) > 1 {
		p.notef("Add --id INTERRUPT to answer one of them.")
	}
}

// findInterrupt returns the open interrupt whose id is, or alone starts with, prefix.
func findInterrupt(open []weft.OpenInterrupt, prefix string) (weft.OpenInterrupt, error) {
	found := slices.DeleteFunc(slices.Clone(open), func(i weft.OpenInterrupt) bool { return !strings.HasPrefix(i.ID, prefix) })
	if len(found) != 1 || prefix == "" {
		return weft.OpenInterrupt{}, fmt.Errorf("--id %q does not name one open interrupt; the thread still waits on %s", prefix, interruptIDs(open))
	}
	return found[0], nil
}

func interruptIDs(open []weft.OpenInterrupt) string {
	ids := make([]string, len(open))
	for n, i := range open {
		ids[n] = i.ID
	}
	return strings.Join(ids, ", ")
}
