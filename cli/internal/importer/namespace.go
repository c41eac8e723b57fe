package importer

import (
	"fmt"
	"slices"
	"strings"
)

const (
	ownerLabel    = "{owner}"
	memoriesLabel = "memories"
)

// Pattern is the start of a namespace, with the place of its owner.
type Pattern []string

// ParsePattern reads labels joined by dots. One is {owner}, and * is any label.
func ParsePattern(text string) (Pattern, error) {
	p := Pattern(strings.Split(text, "."))
	if strings.Count(text, "{") != 1 || !slices.Contains(p, ownerLabel) || slices.Contains(p, "") {
		return nil, fmt.Errorf("%.80q is no pattern; write labels joined by dots, one of them {owner}, such as users.{owner}", text)
	}
	return p, nil
}

// owner returns the label in the owner's place, or "" if the namespace starts otherwise.
func (p Pattern) owner(namespace []string) string {
	if len(namespace) < len(p) {
		return ""
	}
	for i, label := range p {
		if label != ownerLabel && label != "*" && label != namespace[i] {
			return ""
		}
	}
	return namespace[slices.Index(p, ownerLabel)]
}
