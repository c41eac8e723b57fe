// Package drawing lays a graph out in layers, from top to bottom, and writes it as
// SVG.
//
// Each layer is a horizontal band that holds nodes, and a lane for every edge that
// passes. An edge is vertical inside a band and bends only between two, so it
// cannot run through a node.
package drawing

import (
	"errors"
	"slices"

	"github.com/weft/weft"
)

// Separator joins the names in a node's path. No name may contain it.
const Separator = "|"

// The limits of a drawing, with all its open subgraphs.
const (
	maxNodes = 2000
	maxLanes = 100_000
)

// ErrTooLarge is returned for a graph that no reader could follow as a picture.
var ErrTooLarge = errors.New("drawing: the graph has over 2,000 nodes, or its edges pass over 100,000 layers in all; " +
	"give each router its destinations, or read the graph as Mermaid")

// Sizes, in pixels.
const (
	nodeHeight, capHeight = 40.0, 26.0
	minWidth, capWidth    = 88.0, 64.0
	// noteHeight is the room for "unreachable", and noteWidth the least that it needs.
	noteHeight, noteWidth = 12.0, 112.0
	// A frame is an open subgraph: a header over its own layout.
	headerHeight, framePadding = 34.0, 16.0
	textPadding, toggleWidth   = 18.0, 22.0
	// loopWidth is kept free on the right of a node that leads to itself.
	loopWidth = 34.0
)

type point struct{ x, y float64 }

// vertex is a node or, without a name, the lane of an edge in a layer.
type vertex struct {
	name, path  string
	label       string
	subgraph    bool
	unreachable bool
	// inner is the layout of an open subgraph.
	inner *layout
	loop  *edge

	layer, order int
	// x is the centre, and y the top.
	x, y, w, h float64
	// above and below are its links to the two neighbouring layers.
	above, below []*link
}

func (v *vertex) isLane() bool { return v.name == "" }
func (v *vertex) isCap() bool  { return v.name == weft.Start || v.name == weft.End }

// link is the part of an edge between two neighbouring layers.
type link struct {
	top, bottom *vertex
	// topX and bottomX are where it meets them.
	topX, bottomX float64
}

type edge struct {
	from, to    *vertex
	conditional bool
	// back means that it closes a loop, and so points up.
	back bool
	// links run from top to bottom, whichever way the edge points.
	links []*link
	// curve is the first point, then three for each cubic segment.
	curve []point
}

// ends returns the edge's upper and lower node.
func (e *edge) ends() (top, bottom *vertex) {
	if e.back {
		return e.to, e.from
	}
	return e.from, e.to
}

// layout is one graph, with its top left corner at the origin.
type layout struct {
	// nodes has Start first and End last.
	nodes  []*vertex
	edges  []*edge
	layers [][]*vertex
	// tops and bottoms bound each layer's band.
	tops, bottoms []float64
	w, h          float64
}

// planner lays out a graph and its subgraphs, within one allowance.
type planner struct {
	closed       []string
	nodes, lanes int
}

func (p *planner) plan(s *weft.Shape, prefix string) (*layout, error) {
	p.nodes += len(s.Nodes)
	if p.nodes > maxNodes {
		return nil, ErrTooLarge
	}
	l, byName := new(layout), map[string]*vertex{}
	for _, n := range slices.Concat([]weft.ShapeNode{{Name: weft.Start}}, s.Nodes, []weft.ShapeNode{{Name: weft.End}}) {
		v := &vertex{name: n.Name, path: prefix + n.Name, subgraph: n.Subgraph != nil, unreachable: slices.Contains(s.Unreachable, n.Name)}
		if v.subgraph && !slices.Contains(p.closed, v.path) {
			var err error
			v.inner, err = p.plan(n.Subgraph, v.path+Separator)
			if err != nil {
				return nil, err
			}
		}
		v.measure()
		l.nodes, byName[n.Name] = append(l.nodes, v), v
	}
	for _, described := range s.Edges {
		e := &edge{from: byName[described.From], to: byName[described.To], conditional: described.Conditional}
		if e.from == e.to {
			e.from.loop = e
		}
		l.edges = append(l.edges, e)
	}
	l.assignLayers()
	for _, e := range l.edges {
		top, bottom := e.ends()
		p.lanes += bottom.layer - top.layer
	}
	if p.lanes > maxLanes {
		return nil, ErrTooLarge
	}
	l.addLanes()
	l.untangle()
	l.placeAcross()
	l.placeDown()
	l.route()
	return l, nil
}

func (v *vertex) measure() {
	if v.isCap() {
		v.label, v.w, v.h = map[string]string{weft.Start: "start", weft.End: "end"}[v.name], capWidth, capHeight
		return
	}
	v.label, v.w = fit(v.name)
	v.w += 2 * textPadding
	if v.subgraph {
		v.w += toggleWidth
	}
	v.w, v.h = max(v.w, minWidth), nodeHeight
	switch {
	case v.inner != nil:
		if v.unreachable {
			v.w += noteWidth
		}
		v.w, v.h = max(v.w, v.inner.w+2*framePadding), headerHeight+v.inner.h+2*framePadding
	case v.unreachable:
		v.w, v.h = max(v.w, noteWidth+toggleWidth), v.h+noteHeight
	}
}

// assignLayers turns round the edges that close loops, and puts each node below
// all that lead to it.
func (l *layout) assignLayers() {
	out := map[*vertex][]*edge{}
	for _, e := range l.edges {
		if e.from != e.to {
			out[e.from] = append(out[e.from], e)
		}
	}
	var finished []*vertex
	seen, onPath := map[*vertex]bool{}, map[*vertex]bool{}
	var visit func(v *vertex)
	visit = func(v *vertex) {
		if seen[v] {
			return
		}
		seen[v], onPath[v] = true, true
		for _, e := range out[v] {
			e.back = onPath[e.to]
			visit(e.to)
		}
		onPath[v], finished = false, append(finished, v)
	}
	for _, v := range l.nodes {
		visit(v)
	}

	lower, fed := map[*vertex][]*vertex{}, map[*vertex]bool{}
	for _, e := range l.edges {
		if top, bottom := e.ends(); top != bottom {
			lower[top], fed[bottom] = append(lower[top], bottom), true
		}
	}
	start, end := l.nodes[0], l.nodes[len(l.nodes)-1]
	for _, v := range slices.Backward(finished) {
		if v != start {
			v.layer = max(v.layer, 1)
		}
		for _, next := range lower[v] {
			next.layer = max(next.layer, v.layer+1)
		}
	}
	for _, v := range l.nodes[:len(l.nodes)-1] {
		end.layer = max(end.layer, v.layer+1)
	}
	// What nothing leads to sits just above where it goes.
	for _, v := range l.nodes[1:] {
		if !fed[v] && len(lower[v]) > 0 {
			v.layer = slices.MinFunc(lower[v], func(a, b *vertex) int { return a.layer - b.layer }).layer - 1
		}
	}
}

// addLanes cuts each edge into links, and fills the layers in depth-first order,
// which has no crossings for a tree.
func (l *layout) addLanes() {
	for _, e := range l.edges {
		for top, last := e.ends(); top != last; {
			bottom := last
			if top.layer+1 < last.layer {
				bottom = &vertex{layer: top.layer + 1}
			}
			k := &link{top: top, bottom: bottom}
			top.below, bottom.above, e.links = append(top.below, k), append(bottom.above, k), append(e.links, k)
			top = bottom
		}
	}
	l.layers = make([][]*vertex, l.nodes[len(l.nodes)-1].layer+1)
	seen := map[*vertex]bool{}
	var visit func(v *vertex)
	visit = func(v *vertex) {
		if seen[v] {
			return
		}
		seen[v], v.order = true, len(l.layers[v.layer])
		l.layers[v.layer] = append(l.layers[v.layer], v)
		for _, k := range v.below {
			visit(k.bottom)
		}
	}
	for _, v := range l.nodes {
		visit(v)
	}
}
