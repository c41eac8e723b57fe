package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// The transcript keeps every result whole. One that is long, or far back, is also a file, and
// the view has only its start or its name. The log stores the text once for all of these.

// keyMaxResult holds, in the Metadata of a result that is too long for a model, its tool's limit.
const keyMaxResult = "max_result"

const (
	resultsFolder       = "results/"
	defaultResultTokens = 16000
	// startBytes is how much of a long result is shown, and leastStart how much at least,
	// when a round has many.
	startBytes = 4 << 10
	leastStart = 200
	// recentRounds is how many of the last rounds of calls are never far back.
	recentRounds = 3
	// leastFiled is the size, in bytes, below which a name would save too little.
	leastFiled = 500
)

// resultFile names the file of a result. The name depends on nothing else, so it is the
// same after a restart and in a replay, and parallel calls cannot take each other's.
func resultFile(m *llm.Message) string {
	sum := sha256.Sum256([]byte(m.Content))
	name := m.Name
	if !workerName.MatchString(name) {
		name = "result"
	}
	return fmt.Sprintf("%s%s-%x.txt", resultsFolder, name, sum[:5])
}

// keepWhole gives a message the whole of its result, and makes a long one a file. It comes
// after all middleware, so nothing is a file that a review has yet to pass.
func (l *loop) keepWhole(ctx context.Context, m *llm.Message, t *tool.Tool, result tool.Result) error {
	m.Content = result.Content
	limit := engine.DefaultMaxResult
	if t != nil {
		limit = cmp.Or(t.MaxResult, limit)
	}
	if limit < 0 || len(m.Content) <= limit {
		return nil
	}
	annotate(m, keyMaxResult, strconv.Itoa(limit))
	if !l.readsFiles() {
		return nil
	}
	return engine.WriteText(ctx, resultFile(m), m.Content)
}

func maxResultOf(m *llm.Message) (limit int, long bool) {
	text, long := m.Metadata[keyMaxResult]
	if long {
		limit, _ = strconv.Atoi(text) // What an edit has broken shows only the file's name.
	}
	return limit, long
}

// abridgement is a result of which the model gets the file's name and the first keep bytes.
type abridgement struct {
	// file is empty for what a file tool has returned, which can be had again.
	file string
	keep int
}

// abridge decides which results the model does not get whole, by message id, and sees to it
// that they are files. It decides from the transcript, so it decides the same after a restart.
func (l *loop) abridge(ctx context.Context, transcript []llm.Message) (map[string]abridgement, error) {
	if !l.readsFiles() {
		return nil, nil
	}
	covered, _ := summaryOf(transcript)
	recent := transcript[covered:]
	kept := keptOfResults(recent, cmp.Or(l.ResultTokens, defaultResultTokens)*bytesPerToken)
	if len(kept) == 0 {
		return nil, nil
	}
	files, err := weft.FilesOf(ctx).List(ctx)
	if err != nil {
		return nil, err
	}
	abridged := map[string]abridgement{}
	for i := range recent {
		m := &recent[i]
		keep, ok := kept[i]
		if !ok {
			continue
		}
		if _, long := maxResultOf(m); !long && l.isFileTool(m.Name) {
			abridged[m.ID] = abridgement{}
			continue
		}
		name := resultFile(m)
		abridged[m.ID] = abridgement{name, keep}
		_, exists := slices.BinarySearchFunc(files, name, func(f weft.File, name string) int {
			return strings.Compare(f.Name, name)
		})
		if exists {
			continue
		}
		if err := engine.WriteText(ctx, name, m.Content); err != nil {
			return nil, err
		}
	}
	return abridged, nil
}

// keptOfResults returns, by place, how many bytes stay of each result that does not stay whole.
// Once results take more than room, the oldest go until they take half of it: the start of
// a request then changes seldom, and the provider's cache stays good. A negative room has no end.
func keptOfResults(messages []llm.Message, room int) map[int]int {
	type shown struct{ place, round, bytes int }
	var live []shown
	var kept map[int]int
	total, round, start := 0, 0, startBytes
	for i := range messages {
		m := &messages[i]
		if n := len(m.ToolCalls); n > 0 {
			round++
			start = max(leastStart, min(startBytes, defaultResultTokens*bytesPerToken/n))
		}
		limit, long := maxResultOf(m)
		if m.Role != llm.RoleTool || !long && (len(m.Content) < leastFiled || m.Name == loadSkill || m.Name == writeTodos) {
			continue
		}
		if kept == nil {
			kept = map[int]int{}
		}
		bytes := len(m.Content)
		if long {
			bytes = min(limit, start)
			kept[i] = bytes
		}
		live, total = append(live, shown{i, round, bytes}), total+bytes
		if room < 0 || total <= room {
			continue
		}
		for total > room/2 && live[0].round <= round-recentRounds {
			kept[live[0].place] = 0
			live, total = live[1:], total-live[0].bytes
		}
	}
	return kept
}

// abridgedMessages returns a call's messages with their results as the model gets them. If
// it has no tool to read files with, a long result is cut at its limit, and no other is touched.
func abridgedMessages(call *ModelRequest, messages []llm.Message) []llm.Message {
	reader := offeredName(call.Tools, readFile)
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		a, abridged := call.abridged[m.ID]
		limit, long := maxResultOf(m)
		switch {
		case m.Role != llm.RoleTool:
		case abridged && reader != "":
			m.Content = a.of(m.Content, reader)
		case long && len(m.Content) > limit:
			m.Content = excerpt.Cut(m.Content, limit)
		}
	}
	return messages
}

// of returns what stands for a result. reader is the name of the tool that reads files.
func (a abridgement) of(result, reader string) string {
	switch {
	case a.file == "":
		return "[Left out for room. Call again if you need it.]"
	case a.keep == 0:
		return "[Moved to the file " + a.file + "]"
	case len(result) <= a.keep: // Middleware has shortened it.
		return result
	}
	start := excerpt.Prefix(result, a.keep)
	return fmt.Sprintf("%s\n\n[These are the first %d of %d bytes. The whole result is the file %s. "+
		"Search it, or read on with %s at %s.]",
		start, len(start), len(result), a.file, reader, positionAt(result, len(start)))
}
