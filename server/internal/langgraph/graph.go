package langgraph

import (
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft"
)

// drawGraph gives a graph's nodes and edges. With xray, subgraphs are opened, to
// that depth, and their nodes named "outer:inner".
func (q assistantRoutes) drawGraph() (any, error) {
	_, g, err := q.Agent(q.Ctx, q.Path("assistant_id"))
	if err != nil {
		return nil, err
	}
	depth, err := strconv.Atoi(q.Query("xray"))
	if err != nil && q.Flag("xray") {
		depth = math.MaxInt
	}
	d := drawing{Nodes: []object{}, Edges: []object{}}
	d.add(g.Shape, "", depth)
	return d, nil
}

type drawing struct {
	Nodes []object `json:"nodes"`
	Edges []object `json:"edges"`
}

func (d *drawing) add(s *weft.Shape, prefix string, depth int) {
	node := func(name, kind string) {
		d.Nodes = append(d.Nodes, object{"id": prefix + name, "type": kind, "data": object{"id": []string{"weft", kind}, "name": prefix + name}})
	}
	opened := map[string]bool{}
	node(weft.Start, "schema")
	for _, n := range s.Nodes {
		opened[n.Name] = n.Subgraph != nil && depth > 0
		if opened[n.Name] {
			d.add(n.Subgraph, prefix+n.Name+":", depth-1)
		} else {
			node(n.Name, "runnable")
		}
	}
	node(weft.End, "schema")
	end := func(name, inner string) string {
		if opened[name] {
			name += ":" + inner
		}
		return prefix + name
	}
	for _, e := range s.Edges {
		d.Edges = append(d.Edges, object{"source": end(e.From, weft.End), "target": end(e.To, weft.Start), "conditional": e.Conditional})
	}
}

func schemasOf(id string, s *weft.Shape) object {
	schemas := s.Schemas()
	return object{
		"graph_id": id, "input_schema": schemas.Input, "output_schema": schemas.Output, "state_schema": schemas.State,
		"config_schema": nil, "context_schema": nil,
	}
}

func (q assistantRoutes) schemas() (any, error) {
	_, g, err := q.Agent(q.Ctx, q.Path("assistant_id"))
	if err != nil {
		return nil, err
	}
	return schemasOf(g.ID, g.Shape), nil
}

func (q assistantRoutes) subgraphs() (any, error) {
	_, g, err := q.Agent(q.Ctx, q.Path("assistant_id"))
	if err != nil {
		return nil, err
	}
	wanted, recurse, found := q.Path("namespace"), q.Flag("recurse"), object{}
	var visit func(s *weft.Shape, parent string)
	visit = func(s *weft.Shape, parent string) {
		for _, n := range s.Nodes {
			if n.Subgraph == nil {
				continue
			}
			name := strings.TrimPrefix(parent+"|"+n.Name, "|")
			if name == wanted || wanted == "" && parent == "" || recurse && (wanted == "" || strings.HasPrefix(name, wanted+"|")) {
				found[name] = schemasOf(g.ID, n.Subgraph)
			}
			visit(n.Subgraph, name)
		}
	}
	visit(g.Shape, "")
	return found, nil
}
