package drawing

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// shapeOf reads edges such as "a>b", or "a?b" for a conditional one. ^ is Start and $ End.
func shapeOf(edges string) *weft.Shape {
	s := new(weft.Shape)
	for text := range strings.FieldsSeq(edges) {
		names := strings.FieldsFunc(text, func(r rune) bool { return r == '>' || r == '?' })
		for i, name := range names {
			if special, ok := map[string]string{"^": weft.Start, "$": weft.End}[name]; ok {
				names[i] = special
			} else if !slices.Contains(s.Nodes, weft.ShapeNode{Name: name}) {
				s.Nodes = append(s.Nodes, weft.ShapeNode{Name: name})
			}
		}
		s.Edges = append(s.Edges, weft.ShapeEdge{From: names[0], To: names[1], Conditional: strings.Contains(text, "?")})
	}
	return s
}

func randomShape(r *rand.Rand, depth int) *weft.Shape {
	s, stems := new(weft.Shape), []string{"a", "研究员", `<b>&"'`, "🙂 x", strings.Repeat("long", 20)}
	for i := range 1 + r.IntN(10) {
		n := weft.ShapeNode{Name: fmt.Sprint(i, stems[r.IntN(len(stems))])}
		if depth > 0 && r.IntN(6) == 0 {
			n.Subgraph = randomShape(r, depth-1)
		}
		s.Nodes = append(s.Nodes, n)
		if r.IntN(8) == 0 {
			s.Unreachable = append(s.Unreachable, n.Name)
		}
	}
	targets := append(slices.Clone(s.Nodes), weft.ShapeNode{Name: weft.End})
	for _, from := range append([]weft.ShapeNode{{Name: weft.Start}}, s.Nodes...) {
		for _, i := range r.Perm(len(targets))[:1+r.IntN(min(3, len(targets)))] {
			s.Edges = append(s.Edges, weft.ShapeEdge{From: from.Name, To: targets[i].Name, Conditional: r.IntN(2) == 0})
		}
	}
	return s
}

func plan(t testing.TB, s *weft.Shape) *layout {
	t.Helper()
	l, err := new(planner).plan(s, "")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// distance is how far p is outside the box of v, and negative inside.
func distance(v *vertex, p point) float64 {
	return max(math.Abs(p.x-v.x)-v.w/2, math.Abs(p.y-v.y-v.h/2)-v.h/2)
}

func checkGeometry(t *testing.T, l *layout) {
	t.Helper()
	const slack = 0.01
	for i, v := range l.nodes {
		if v.x-v.w/2 < -slack || v.x+v.w/2 > l.w+slack || v.y < 0 || v.y+v.h > l.h {
			t.Fatalf("%s is outside the drawing", v.path)
		}
		for _, u := range l.nodes[:i] {
			if math.Abs(u.x-v.x) < (u.w+v.w)/2 && u.y < v.y+v.h && v.y < u.y+u.h {
				t.Fatalf("%s overlaps %s", u.path, v.path)
			}
		}
		if v.inner != nil {
			if corner := v.innerOrigin(point{}); distance(v, corner) >= 0 || distance(v, point{corner.x + v.inner.w, corner.y + v.inner.h}) >= 0 {
				t.Fatalf("%s does not hold its graph", v.path)
			}
			checkGeometry(t, v.inner)
		}
	}
	for _, e := range l.edges {
		if math.Abs(distance(e.from, e.curve[0])) > slack || math.Abs(distance(e.to, e.curve[len(e.curve)-1])-arrowLength) > slack {
			t.Fatalf("the edge from %s to %s does not touch them", e.from.path, e.to.path)
		}
		for c := e.curve; len(c) > 1; c = c[3:] {
			for s := 0.0; s <= 1; s += 1.0 / 16 {
				var p point
				for i, weight := range []float64{(1 - s) * (1 - s) * (1 - s), 3 * s * (1 - s) * (1 - s), 3 * s * s * (1 - s), s * s * s} {
					p = point{p.x + weight*c[i].x, p.y + weight*c[i].y}
				}
				if p.x < -slack || p.x > l.w+slack {
					t.Fatalf("the edge from %s to %s leaves the drawing", e.from.path, e.to.path)
				}
				for _, v := range l.nodes {
					if distance(v, p) < -slack {
						t.Fatalf("the edge from %s to %s runs through %s", e.from.path, e.to.path, v.path)
					}
				}
			}
		}
	}
}

// read parses a drawing, and returns its nodes' classes by path.
func read(t *testing.T, s *weft.Shape, opts Options) map[string]string {
	t.Helper()
	svg, err := SVG(s, opts)
	if again, _ := SVG(s, opts); err != nil || !bytes.Equal(svg, again) {
		t.Fatalf("two drawings differ, or failed: %v", err)
	}
	allowed := []string{"svg", "g", "rect", "path", "text", "title"}
	if !opts.Embedded {
		allowed = append(allowed, "style")
	}
	classes := map[string]string{}
	for d := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return classes
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, svg)
		}
		if element, ok := token.(xml.StartElement); ok {
			attributes := map[string]string{}
			for _, a := range element.Attr {
				attributes[a.Name.Local] = a.Value
			}
			if !slices.Contains(allowed, element.Name.Local) || attributes["style"] != "" {
				t.Fatalf("the drawing has %v", element)
			}
			if path, ok := attributes["data-path"]; ok {
				classes[path] = attributes["class"]
			}
		}
	}
}

func TestRandomGraphsHaveNoOverlapsAndEveryNodeHasAPath(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := randomShape(rand.New(rand.NewPCG(seed, 1)), 2)
			checkGeometry(t, plan(t, s))
			classes := read(t, s, Options{Embedded: seed%2 == 0})
			var visit func(s *weft.Shape, prefix string)
			visit = func(s *weft.Shape, prefix string) {
				for _, n := range s.Nodes {
					if class := classes[prefix+n.Name]; class == "" || strings.Contains(class, "unreachable") != slices.Contains(s.Unreachable, n.Name) {
						t.Fatalf("%s has the class %q", prefix+n.Name, class)
					}
					if n.Subgraph != nil {
						visit(n.Subgraph, prefix+n.Name+Separator)
					}
				}
			}
			visit(s, "")
		})
	}
}

func TestCrossingsAreAsFewAsTheGraphAllows(t *testing.T) {
	for edges, want := range map[string]int{
		"^>model model?tools model?$ tools>model":             0,
		"^>s s?a s?b s?c s?$ a>s b>s c>s":                     0,
		"^>plan plan>do do?do do?check check?plan check?$":    0,
		"^>a ^>b ^>c a>x b>y c>x c>z x>$ y>$ z>$":             0,
		"^>a ^>b a>x a>y b>x b>y x>$ y>$":                     1,
		"^>a ^>b ^>c a>x a>y a>z b>x b>y b>z c>x x>$ y>$ z>$": 3,
	} {
		if got := plan(t, shapeOf(edges)).crossings(); got != want {
			t.Errorf("%s has %d crossings, want %d", edges, got, want)
		}
	}
}

func TestAClosedSubgraphHidesItsNodes(t *testing.T) {
	s, middle := shapeOf("^>a a>$"), shapeOf("^>b b>$")
	s.Nodes[0].Subgraph, middle.Nodes[0].Subgraph = middle, shapeOf("^>c c>$")
	if classes := read(t, s, Options{Closed: []string{"a|b"}}); classes["a"] != "node subgraph open" || classes["a|b"] != "node subgraph" || classes["a|b|c"] != "" {
		t.Errorf("the nodes are %v", classes)
	}
}

func TestNamesAreMeasuredByScript(t *testing.T) {
	for name, want := range map[string]float64{"ab": 2 * narrowWidth, "研究": 2 * fontSize, "e\u0301": narrowWidth, "，a": fontSize + narrowWidth} {
		if label, got := fit(name); label != name || got != want {
			t.Errorf("%q is %q and %v wide, want %v", name, label, got, want)
		}
	}
	if label, w := fit(strings.Repeat("长", 500)); !strings.HasSuffix(label, "…") || w > maxLabel+fontSize {
		t.Errorf("a long name is %q, %v wide", label, w)
	}
}

func complete(n int) *weft.Shape {
	s := shapeOf("^>0 0>$")
	for i := range n {
		if i > 0 {
			s.Nodes = append(s.Nodes, weft.ShapeNode{Name: fmt.Sprint(i)})
		}
		for j := range n {
			s.Edges = append(s.Edges, weft.ShapeEdge{From: fmt.Sprint(i), To: fmt.Sprint(j)})
		}
	}
	return s
}

func TestAGraphPastTheLimitsIsRefused(t *testing.T) {
	for _, s := range []*weft.Shape{complete(100), {Nodes: make([]weft.ShapeNode, maxNodes+1)}} {
		if _, err := SVG(s, Options{}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d nodes gave %v", len(s.Nodes), err)
		}
	}
}

func FuzzAnyNameStaysText(f *testing.F) {
	for _, name := range []string{"</text><script>alert(1)</script>", `" onload="x`, "]]>\x00\xff\u202e", "a\nb"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		s := shapeOf("^>a a>$")
		s.Name, s.Nodes[0].Name, s.Edges[0].To, s.Edges[1].From = name, "n"+name, "n"+name, "n"+name
		if classes := read(t, s, Options{Embedded: true}); len(classes) != 3 {
			t.Errorf("the nodes are %v", classes)
		}
	})
}

func BenchmarkThirtyNodesThatAllLeadToEachOther(b *testing.B) {
	for s := complete(30); b.Loop(); {
		plan(b, s)
	}
}
