package langgraph

import (
	"strconv"
	"strings"

	"github.com/weft/weft/internal/jsonx"
)

// maxExtracts is the most paths that one search may extract.
const maxExtracts = 10

// extract returns, under each name, the part of a thread that its path leads to,
// or nil. A path is like values.messages[-1].content.
func extract(thread object, paths map[string]string) (object, error) {
	var whole map[string]any
	if err := jsonx.Convert(thread, &whole); err != nil {
		return nil, err
	}
	out := object{}
	for name, path := range paths {
		var part any = whole
		for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
			part = partOf(part, step)
		}
		out[name] = part
	}
	return out, nil
}

func partOf(value any, step string) any {
	switch value := value.(type) {
	case map[string]any:
		return value[step]
	case []any:
		i, err := strconv.Atoi(step)
		if i < 0 {
			i += len(value)
		}
		if err == nil && i >= 0 && i < len(value) {
			return value[i]
		}
	}
	return nil
}
