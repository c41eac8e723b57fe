package weft

import (
	"fmt"
	"slices"
	"strings"
)

// Mermaid returns the graph as a Mermaid flowchart, with subgraphs opened.
// Conditional edges are dotted.
func (a *App[S]) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	a.Shape().mermaid(&b, "n", "  ")
	return b.String()
}

func (s *Shape) mermaid(b *strings.Builder, prefix, indent string) {
	ids := map[string]string{Start: prefix + "_start", End: prefix + "_end"}
	fmt.Fprintf(b, "%s%s([start])\n", indent, ids[Start])
	for i, n := range s.Nodes {
		id, label := fmt.Sprintf("%s_%d", prefix, i), mermaidText(n.Name)
		ids[n.Name] = id
		if slices.Contains(s.Unreachable, n.Name) {
			label += " (unreachable)"
		}
		if n.Subgraph == nil {
			fmt.Fprintf(b, "%s%s[\"%s\"]\n", indent, id, label)
			continue
		}
		fmt.Fprintf(b, "%ssubgraph %s [\"%s\"]\n", indent, id, label)
		n.Subgraph.mermaid(b, id, indent+"  ")
		fmt.Fprintf(b, "%send\n", indent)
	}
	fmt.Fprintf(b, "%s%s([\"end\"])\n", indent, ids[End])
	for _, e := range s.Edges {
		arrow := "-->"
		if e.Conditional {
			arrow = "-.->"
		}
		fmt.Fprintf(b, "%s%s %s %s\n", indent, ids[e.From], arrow, ids[e.To])
	}
}

// mermaidText keeps a name from being read as syntax or markup.
func mermaidText(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r < ' ' || strings.ContainsRune("\"#&<>`%", r) {
			fmt.Fprintf(&b, "#%d;", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
