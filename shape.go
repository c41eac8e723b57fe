package weft

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/schema"
)

// Shape is the structure of a compiled graph, for drawing and checking.
type Shape struct {
	// Name is that of the [GraphOptions], and may be empty.
	Name string
	// Fields gives the Go type of each field of the state, by JSON name.
	Fields map[string]reflect.Type
	// Input and Output are those of the [GraphOptions].
	Input, Output []string
	// Version is that of the state.
	Version int
	// Nodes is sorted by name, and leaves out Start and End.
	Nodes []ShapeNode
	// Edges has those from Start first, then each node's, in the order of Nodes.
	Edges []ShapeEdge
	// Unreachable names the nodes that no edge or declared destination leads
	// to from the entry. They compile, as a command can still go there.
	Unreachable []string

	g *graph
}

// ShapeNode is a node of a [Shape].
type ShapeNode struct {
	// Name is unique in its graph, and is what edges refer to.
	Name string
	// Subgraph is nil for an ordinary node.
	Subgraph *Shape
}

// ShapeEdge is an edge of a [Shape]. A router that declares no destinations
// has an edge to every node.
type ShapeEdge struct {
	// From and To are names of nodes. From may also be [Start], and To [End].
	From, To string
	// Conditional means that a router or a command decides.
	Conditional bool
}

// Shape returns the graph's structure.
func (a *App[S]) Shape() *Shape { return a.g.shape() }

func (g *graph) shape() *Shape {
	s := &Shape{
		Name: g.Name, Version: g.Version, Input: slices.Clone(g.Input), Output: slices.Clone(g.Output),
		Fields: map[string]reflect.Type{}, Edges: g.edgesFrom(g.start), g: g,
	}
	for _, f := range g.fields {
		s.Fields[f.name] = f.typ
	}
	for _, n := range g.nodes {
		described := ShapeNode{Name: n.name}
		if n.sub != nil {
			described.Subgraph = n.sub.shape()
		}
		s.Nodes = append(s.Nodes, described)
		s.Edges = append(s.Edges, g.edgesFrom(n)...)
	}
	reached := map[string]bool{End: true}
	for queue := []*node{g.start}; len(queue) > 0; queue = queue[1:] {
		for _, e := range g.edgesFrom(queue[0]) {
			if !reached[e.To] {
				reached[e.To], queue = true, append(queue, g.byName[e.To])
			}
		}
	}
	for _, n := range g.nodes {
		if !reached[n.name] {
			s.Unreachable = append(s.Unreachable, n.name)
		}
	}
	return s
}

func (g *graph) edgesFrom(n *node) []ShapeEdge {
	var edges []ShapeEdge
	seen := map[string]bool{}
	add := func(conditional bool, names ...string) {
		for _, to := range names {
			if !seen[to] {
				seen[to], edges = true, append(edges, ShapeEdge{n.name, to, conditional})
			}
		}
	}
	for _, to := range n.edges {
		add(false, to.name)
	}
	for _, b := range n.joins {
		add(false, b.to.name)
	}
	if n.ends {
		add(false, End)
	}
	add(true, n.options.Destinations...)
	for _, r := range n.routes {
		add(true, r.destinations...)
		if len(r.destinations) == 0 {
			for _, to := range g.nodes {
				add(true, to.name)
			}
			add(true, End)
		}
	}
	if len(edges) == 0 {
		add(false, End)
	}
	return edges
}

// Schemas are the JSON Schemas of a graph.
type Schemas struct {
	// Input describes what [ParseUpdate] may write at the start of a run, Output
	// the fields that a run returns, and State all of them.
	Input, Output, State json.RawMessage
}

// Schemas derives the graph's schemas from the types of its fields. A type
// that has no schema, such as a recursive one, is described as any value.
func (s *Shape) Schemas() Schemas {
	describe := func(set fieldSet, typeOf func(*field) reflect.Type) json.RawMessage {
		properties := journal.Values{}
		for slot, f := range s.g.fields {
			if !set.has(slot) {
				continue
			}
			of, err := schema.For(typeOf(f))
			if err != nil {
				of = json.RawMessage("true")
			}
			properties[f.name] = of
		}
		raw, _ := json.Marshal(map[string]any{"type": "object", "properties": properties}) // all of it is JSON already
		return raw
	}
	value := func(f *field) reflect.Type { return f.typ }
	return Schemas{
		Input:  describe(s.g.input, func(f *field) reflect.Type { return f.form(f.op).typ }),
		Output: describe(s.g.output, value),
		State:  describe(nil, value),
	}
}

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
