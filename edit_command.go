package weft

import (
	"encoding/json"
	"slices"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// checkCommand refuses an update, which gives the state next, if only the body of
// its node could tell what follows. Running that body would undo the update.
func (e *edit) checkCommand(next state) error {
	const fix = "add a Goto to the update (weft.End to stop), or give the node a Route, which an update follows"
	n := e.stand.node
	switch {
	case n == nil || len(e.stand.targets) > 0:
		return nil
	case !e.again && e.g.routesByCommand(n) && !slices.ContainsFunc(e.finished, e.sameNode):
		return fail(ErrBadRoute, "%q routes by its command, so an update in its place has no edge to follow; %s", n.name, fix)
	case !e.again:
		return nil
	}
	before := e.preview()
	for _, w := range e.stand.writes {
		if w.slot < 0 || !w.op.Replaces() {
			continue
		}
		field := e.g.fields[w.slot]
		if e.contradicts(field.get(before.ptr), field.get(next.ptr)) {
			return fail(ErrBadRoute, "%q has chosen what runs next by its command, "+
				"which would not follow this change of %q; %s", n.name, w.field, fix)
		}
	}
	return nil
}

func (e *edit) sameNode(t *task) bool { return t.node == e.stand.node }

// contradicts reports whether a field's new value is evidently at odds with what
// the stand-in's command chose: it ceases to name the chosen node, comes to name
// another destination, or is what the argument of a Send was taken from.
func (e *edit) contradicts(before, after any) bool {
	oldJSON, _ := jsonx.Marshal(before) // a thread's state has been through JSON
	newJSON, _ := jsonx.Marshal(after)
	if string(oldJSON) == string(newJSON) {
		return false
	}
	had, has := stringsIn(oldJSON), stringsIn(newJSON)
	for _, t := range e.kept {
		if t.via != journal.ViaGoto {
			continue
		}
		if had[t.name] && !has[t.name] {
			return true
		}
		if t.payload == nil {
			continue
		}
		for text := range stringsIn(t.payload.raw) {
			if had[text] {
				return true
			}
		}
	}
	n := e.stand.node
	return len(n.routes) == 0 && slices.ContainsFunc(n.options.Destinations, func(name string) bool {
		return has[name] && !had[name] && !slices.Contains(e.stepNodes(), name)
	})
}

// stringsIn returns the strings among the values of a JSON text, at any depth,
// but for the empty one.
func stringsIn(raw []byte) map[string]bool {
	found := map[string]bool{}
	var walk func(v any)
	walk = func(v any) {
		switch x := v.(type) {
		case string:
			found[x] = true
		case []any:
			for _, element := range x {
				walk(element)
			}
		case map[string]any:
			for _, member := range x {
				walk(member)
			}
		}
	}
	var value any
	if json.Unmarshal(raw, &value) == nil {
		walk(value)
	}
	delete(found, "")
	return found
}

// routesByCommand reports whether nothing but n's command leads on from it. With no
// declared destinations, n could as well be where the graph ends, unless some
// node can be reached in no other way.
func (g *graph) routesByCommand(n *node) bool {
	if n.hasEdge() || len(n.options.Destinations) > 0 {
		return !n.hasEdge()
	}
	reached := g.reach(g.start)
	deadEnds := slices.DeleteFunc(slices.Clone(g.nodes), func(m *node) bool {
		return !reached[m.rank] || m.hasEdge() || len(m.options.Destinations) > 0
	})
	return slices.Contains(reached, false) && slices.Equal(deadEnds, []*node{n})
}

// hasEdge reports whether an edge of any kind leaves n.
func (n *node) hasEdge() bool { return n.ends || len(n.edges)+len(n.routes)+len(n.joins) > 0 }

// leadsTo reports whether a plain edge or a router of n may schedule the node to.
func (n *node) leadsTo(to *node) bool {
	return slices.Contains(n.edges, to) || slices.ContainsFunc(n.routes, func(r route) bool {
		return len(r.destinations) == 0 || slices.Contains(r.destinations, to.name)
	})
}

// maySchedule reports whether it may have been n that scheduled t.
func (n *node) maySchedule(t *task) bool {
	if t.via == journal.ViaGoto {
		return len(n.options.Destinations) == 0 || slices.Contains(n.options.Destinations, t.name)
	}
	return n.leadsTo(t.node)
}

// reach marks, by rank, the nodes that the graph shows a way to from n.
func (g *graph) reach(n *node) []bool {
	reached := make([]bool, len(g.nodes))
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, to := range g.nodes {
			joins := slices.ContainsFunc(from.joins, func(b *barrier) bool { return b.to == to })
			if !reached[to.rank] && (joins || from.leadsTo(to) || slices.Contains(from.options.Destinations, to.name)) {
				reached[to.rank] = true
				queue = append(queue, to)
			}
		}
	}
	return reached
}
