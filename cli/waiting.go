package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/internal/text/lang"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/store"
)

// describeInterrupt says what an interrupt asks. Nothing is cut short, as a
// person has to see all that they approve.
func describeInterrupt(i weft.OpenInterrupt) string {
	request, ok := transcript.ApprovalOf(i)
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
		return excerpt.Unescape(string(value))
	}
	return excerpt.Unescape(indented.String())
}

// waitsOf returns what a thread waits for. One that cannot be read says why when it is shown.
func waitsOf(ctx context.Context, db store.Store, t store.Thread) (waits []weft.Wait) {
	if t.Status == store.Interrupted {
		_ = journal.Reader{Store: db}.View(ctx, t.Key, journal.Head, func(j *journal.Journal) error {
			waits = transcript.Waits(j.OpenAt(j.Root.Head))
			return nil
		})
	}
	return waits
}

func describeWaits(waits []weft.Wait) string {
	parts := make([]string, len(waits))
	for i, w := range waits {
		parts[i] = transcript.Describe(lang.English, w, time.Local)
	}
	return strings.Join(slices.Compact(parts), "; ")
}

// noteWaits says what a run has paused for, and how to go on.
func (p *program) noteWaits(threadID string, r *weft.Result[weft.Map]) {
	if notice := transcript.Notice(lang.English, r.Waits, r.Held, time.Local); notice != "" {
		p.notef("%s\nGo on after that with: %s\nGive it up with: %s", notice, p.hint("resume", threadID), p.hint("resume", threadID, "--withdraw"))
		if len(r.Interrupts) == 0 {
			return
		}
	}
	p.noteWaiting(threadID, r.Interrupts, r.Next)
}

// noteWaiting says what a thread asks, and how to answer.
func (p *program) noteWaiting(threadID string, open []weft.OpenInterrupt, next []string) {
	resume := func(flags ...string) string { return p.hint("resume", threadID, flags...) }
	if len(open) == 0 {
		p.notef("Paused before %s. Go on with: %s", strings.Join(next, ", "), resume())
		return
	}
	var approvals, questions bool
	for _, i := range open {
		p.notef("\nWaiting for a person (interrupt %s):\n%s", i.ID, describeInterrupt(i))
		if i.Changed {
			p.notef("It is asked again, as it has changed since it was shown.")
		}
		_, approval := transcript.ApprovalOf(i)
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
