package replay

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/excerpt"
)

// idPattern matches what crypto/rand.Text makes, as the engine's keys are, and UUIDs.
var idPattern = regexp.MustCompile(`\b(?:[A-Z2-7]{26}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)

// generated tells ids that the replay made up from those of the recording.
type generated struct {
	recording *journal.Journal
	once      sync.Once
	recorded  map[string]bool
}

func (g *generated) fresh(id string) bool {
	g.once.Do(func() {
		g.recorded = map[string]bool{}
		for _, e := range g.recording.Entries {
			for _, id := range idPattern.FindAll(encode(e), -1) {
				g.recorded[string(id)] = true
			}
		}
	})
	return !g.recorded[id]
}

// align returns two values as text, in which a fresh id of today's is spelled
// as the recorded one in its place. A nil value is no text.
func (g *generated) align(recorded, today []byte) (was, is string) {
	was, is = outline(recorded), outline(today)
	ids := idPattern.FindAllString(was, -1)
	return was, idPattern.ReplaceAllStringFunc(is, func(id string) string {
		if len(ids) == 0 {
			return id
		}
		old := ids[0]
		ids = ids[1:]
		if id == old || g.fresh(id) {
			return old
		}
		return id
	})
}

func (g *generated) same(recorded, today []byte) bool {
	if bytes.Equal(recorded, today) {
		return true
	}
	was, is := g.align(recorded, today)
	return was == is
}

func (g *generated) diff(recorded, today []byte) string { return diff(g.align(recorded, today)) }

// What a diff shows at most.
const (
	diffLines     = 80
	diffLineBytes = 400
)

// anyID also matches the ids of tool calls, which differ when a model is asked anew.
var anyID = regexp.MustCompile(idPattern.String() + `|\bcall_\w+`)

// Diff returns a diff of two JSON values with all their ids left out, under
// these labels, or "" if they are the same.
func Diff(wantLabel, gotLabel string, want, got []byte) string {
	was, is := anyID.ReplaceAllString(outline(want), "ID"), anyID.ReplaceAllString(outline(got), "ID")
	if was == is {
		return ""
	}
	return labelled(wantLabel, gotLabel, was, is)
}

func diff(was, is string) string { return labelled("recorded", "today", was, is) }

func labelled(wasLabel, isLabel, was, is string) string {
	lines := strings.Split(strings.TrimSuffix(udiff.Unified(wasLabel, isLabel, was, is), "\n"), "\n")
	if more := len(lines) - diffLines; more > 0 {
		lines = append(lines[:diffLines], fmt.Sprintf("… and %d more lines", more))
	}
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(excerpt.Printable(line) + "\n")
	}
	return b.String()
}

// outline writes JSON with a line for each value, and for each line of a text,
// so that a diff points at the sentence of a prompt that changed. Different
// values have different outlines.
func outline(raw []byte) string {
	var v any
	if raw == nil || jsonx.Unmarshal(raw, &v) != nil {
		return string(raw)
	}
	var b strings.Builder
	writeOutline(&b, v, "", "")
	return b.String()
}

func outlineText(text string) string { return outline(encode(text)) }

var plainKey = regexp.MustCompile(`^\w[\w ]*$`)

// writeOutline writes v, the first line after lead and any others after indent.
func writeOutline(b *strings.Builder, v any, lead, indent string) {
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			label := key
			if !plainKey.MatchString(key) {
				label = string(encode(key))
			}
			if nested(v[key]) {
				b.WriteString(lead + label + ":\n")
				writeOutline(b, v[key], indent+"  ", indent+"  ")
			} else {
				writeOutline(b, v[key], lead+label+": ", indent+"  ")
			}
			lead = indent
		}
	case []any:
		for _, item := range v {
			writeOutline(b, item, lead+"- ", indent+"  ")
			lead = indent
		}
	case string:
		// Each piece is quoted, and the pieces together are the text.
		for len(v) > 0 {
			piece := excerpt.Prefix(v, diffLineBytes)
			if end := strings.IndexByte(piece, '\n'); end >= 0 {
				piece = piece[:end+1]
			} else if space := strings.LastIndexByte(piece, ' '); len(piece) < len(v) && space > 0 {
				piece = piece[:space+1]
			}
			b.WriteString(lead + string(encode(piece)) + "\n")
			lead, v = indent, v[len(piece):]
			if v == "" {
				return
			}
		}
	}
	if !nested(v) {
		b.WriteString(lead + string(encode(v)) + "\n")
	}
}

func nested(v any) bool {
	object, _ := v.(map[string]any)
	list, _ := v.([]any)
	return len(object)+len(list) > 0
}
