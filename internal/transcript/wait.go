package transcript

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/lang"
)

// Waits returns the waits of a log as a run's result has them.
func Waits(stored []journal.Wait) (waits []weft.Wait) {
	for _, w := range stored {
		waits = append(waits, weft.Wait{ID: w.ID, For: w.For, Value: w.Value, Role: w.Role, Signal: w.Signal, Until: w.Until, Text: w.Text})
	}
	return waits
}

// Interrupts returns the questions among waits.
func Interrupts(waits []journal.Wait) []weft.OpenInterrupt {
	open := []weft.OpenInterrupt{}
	for _, w := range waits {
		if w.Value != nil {
			open = append(open, weft.OpenInterrupt{ID: w.ID, Value: w.Value, Changed: w.Changed})
		}
	}
	return open
}

// Due returns the first deadline of waits, or the zero time.
func Due(waits []weft.Wait) time.Time { return (&weft.Result[weft.Map]{Waits: waits}).Due() }

// ForOthers returns the waits that are not the owner's to end.
func ForOthers(waits []weft.Wait) []weft.Wait {
	return slices.DeleteFunc(slices.Clone(waits), func(w weft.Wait) bool { return w.For == journal.ForAnswer })
}

// Describe says what a wait is for and until when, to follow the words "waiting for".
func Describe(l lang.Language, w weft.Wait, zone *time.Location) string {
	what := l.Pick("an answer", "回答")
	until := w.Until.In(zone).Format("2006-01-02 15:04:05 MST")
	switch w.For {
	case journal.ForTimer:
		return fmt.Sprintf(l.Pick("a timer, until %s", "定时器（至 %s）"), until)
	case journal.ForRole:
		what = fmt.Sprintf(l.Pick("a decision by the role %q", "“%s”角色的审批"), w.Role)
	case journal.ForSignal:
		what = fmt.Sprintf(l.Pick("the signal %q", "信号“%s”"), w.Signal)
	}
	if w.Until.IsZero() {
		return what
	}
	return fmt.Sprintf(l.Pick("%s, until %s", "%s（至 %s）"), what, until)
}

// Notice tells an owner what their thread waits for from others, and whether it holds
// messages of theirs. It is empty if there is no such wait.
func Notice(l lang.Language, waits []weft.Wait, held int, zone *time.Location) string {
	var parts []string
	for _, w := range ForOthers(waits) {
		parts = append(parts, Describe(l, w, zone))
	}
	if parts == nil {
		return ""
	}
	text := fmt.Sprintf(l.Pick("Waiting for %s.", "正在等待%s。"), strings.Join(slices.Compact(parts), l.Pick("; and ", "，以及")))
	if held > 0 {
		text += l.Pick(" Your message is kept, and will be answered after that.", "你的消息已保存，等待结束后会得到回复。")
	}
	return text
}
