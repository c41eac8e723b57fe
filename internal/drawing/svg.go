package drawing

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"strings"

	"github.com/weft/weft"
)

// Options are the settings of [SVG].
type Options struct {
	// Closed has the paths of the subgraphs to draw as one node.
	Closed []string
	// Embedded leaves out the background and the style element with the dark
	// colours, for a page that has a style sheet and a Content-Security-Policy.
	Embedded bool
}

const margin = 20

// The light colours are attributes, which every viewer reads and any CSS overrides.
const (
	paper, ink, faint = "#ffffff", "#1f2430", "#667085"
	line, loopLine    = "#8a93a6", "#7c6bd6"
	tint, warning     = "#f2f4f8", "#b45309"

	darkStyle = `<style>@media (prefers-color-scheme: dark) {
.paper { fill: #14161c } .box { fill: #1f232d; stroke: #707a90 } .name { fill: #e6e8ee }
.cap > .box { fill: #2a2f3c } .cap > .name { fill: #a5adbf } .open > .box { fill: #ffffff08 } .sign { stroke: #a5adbf }
.unreachable > .box { stroke: #e0a458 } .note { fill: #e0a458 } .back { color: #a99cf0 }
}</style>` + "\n"
)

// SVG draws a graph. The same shape always gives the same bytes.
//
// Each node is a group of the class "node", whose data-path is its name after
// those of the subgraphs around it. Each edge is a group of the class "edge", with
// the paths of its nodes in data-from and data-to. No group is inside another.
func SVG(s *weft.Shape, opts Options) ([]byte, error) {
	l, err := (&planner{closed: opts.Closed}).plan(s, "")
	if err != nil {
		return nil, err
	}
	c := new(canvas)
	w, h := math.Ceil(l.w+2*margin), math.Ceil(l.h+2*margin)
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" class="drawing" width="%.0f" height="%.0f" viewBox="0 0 %.0f %.0f" role="group" aria-label="%s"`+
		` font-family="ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="%d">`+"\n", w, h, w, h, escape(cmp.Or(s.Name, "graph")), fontSize)
	if !opts.Embedded {
		c.printf(`%s<rect class="paper" width="100%%" height="100%%" fill="%s"/>`+"\n", darkStyle, paper)
	}
	c.graph(l, point{margin, margin})
	c.printf("</svg>\n")
	return c.Bytes(), nil
}

type canvas struct{ bytes.Buffer }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.Buffer, format, args...) }

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder takes all
	return b.String()
}

func (c *canvas) graph(l *layout, origin point) {
	for _, e := range l.edges {
		c.edge(e, origin)
	}
	// From top to bottom, which is the order of the Tab key and of a screen reader.
	for _, layer := range l.layers {
		for _, v := range layer {
			if v.isLane() {
				continue
			}
			c.node(v, origin)
			if v.inner != nil {
				c.graph(v.inner, v.innerOrigin(origin))
			}
		}
	}
}

func (v *vertex) innerOrigin(origin point) point {
	return point{origin.x + v.x - v.inner.w/2, origin.y + v.y + headerHeight + framePadding}
}

func (c *canvas) edge(e *edge, origin point) {
	class, colour, dots := "edge", line, ""
	if e.back || e.from == e.to {
		class, colour = class+" back", loopLine
	}
	if e.conditional {
		class, dots = class+" conditional", ` stroke-dasharray="1.5 4.5"`
	}
	c.printf(`<g class="%s" data-from="%s" data-to="%s" color="%s"><path class="wire" d="`, class, escape(e.from.path), escape(e.to.path), colour)
	for i, p := range e.curve {
		command := " "
		if i == 0 {
			command = "M"
		} else if i%3 == 1 {
			command = "C"
		}
		c.printf("%s%.1f %.1f", command, origin.x+p.x, origin.y+p.y)
	}
	arrow := "m-4 0l4 7l4 -7z"
	if e.from == e.to {
		arrow = "m0 -4l-7 4l7 4z"
	} else if e.back {
		arrow = "m-4 0l4 -7l4 7z"
	}
	end := e.curve[len(e.curve)-1]
	c.printf(`" fill="none" stroke="currentColor" stroke-width="1.5" stroke-linecap="round"%s/><path d="M%.1f %.1f%s" fill="currentColor"/></g>`+"\n",
		dots, origin.x+end.x, origin.y+end.y, arrow)
}

func (c *canvas) node(v *vertex, origin point) {
	class, fill, stroke, text, radius, dashes := "node", paper, line, ink, 8.0, ""
	name, anchor := point{v.w / 2, nodeHeight / 2}, "middle"
	note, noteAnchor := point{v.w / 2, nodeHeight}, "middle"
	switch {
	case v.isCap():
		class, fill, text, radius, name.y = "node cap", tint, faint, capHeight/2, capHeight/2
	case v.inner != nil:
		class, fill, radius = "node subgraph open", tint, 12
		name, anchor, note, noteAnchor = point{textPadding, nodeHeight / 2}, "start", point{v.w - toggleWidth - textPadding, nodeHeight/2 + 4}, "end"
	case v.subgraph:
		class, name.x = "node subgraph", name.x-toggleWidth/2
	}
	if v.unreachable {
		class, stroke, dashes = class+" unreachable", warning, ` stroke-dasharray="5 3"`
	}
	c.printf(`<g class="%s" data-path="%s" transform="translate(%.1f %.1f)">`, class, escape(v.path), origin.x+v.x-v.w/2, origin.y+v.y)
	if v.label != v.name && !v.isCap() {
		c.printf(`<title>%s</title>`, escape(v.name))
	}
	c.printf(`<rect class="box" width="%.1f" height="%.1f" rx="%.0f" fill="%s" stroke="%s"%s/>`, v.w, v.h, radius, fill, stroke, dashes)
	c.printf(`<text class="name" x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`, name.x, name.y+4.5, anchor, text, escape(v.label))
	if v.unreachable {
		c.printf(`<text class="note" x="%.1f" y="%.1f" text-anchor="%s" font-size="11" fill="%s">unreachable</text>`, note.x, note.y, noteAnchor, warning)
	}
	if v.subgraph {
		sign := "m-4 0h8"
		if v.inner == nil {
			sign += "m-4 -4v8"
		}
		c.printf(`<path class="sign" d="M%.1f %.1f%s" stroke="%s" stroke-width="1.5" stroke-linecap="round"/>`, v.w-toggleWidth+2, nodeHeight/2, sign, faint)
	}
	c.printf("</g>\n")
}
