package server

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"maps"
	"net/http"
	"slices"
	"strings"

	picture "github.com/weft/weft/internal/drawing"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
)

// inStudio refuses who may not use Studio. It is asked after the thread or the
// assistant has been found, so that another owner's is a 404 for everyone.
func (q *request) inStudio() error {
	if q.cfg.NoStudio {
		return runs.Refuse(http.StatusForbidden, "the operator has turned traces and Studio off")
	}
	return q.need("Studio")
}

// element is SVG as JSON, since the page's policy lets it parse no markup.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

func (e element) MarshalJSON() ([]byte, error) {
	attributes := map[string]string{}
	for _, a := range e.Attributes {
		attributes[a.Name.Local] = a.Value
	}
	if len(e.Children) > 0 {
		return json.Marshal(wire.Object{"tag": e.XMLName.Local, "attributes": attributes, "children": e.Children})
	}
	return json.Marshal(wire.Object{"tag": e.XMLName.Local, "attributes": attributes, "text": e.Text})
}

func (q *request) getDrawing() (any, error) {
	_, g, err := q.assistantGraph(q.r.PathValue("assistant_id"))
	if err = cmp.Or(err, q.inStudio()); err != nil {
		return nil, err
	}
	svg, err := picture.SVG(g.Shape, picture.Options{Closed: q.r.URL.Query()["closed"], Embedded: true})
	root := new(element)
	out := wire.Object{"svg": root}
	if err != nil { // the rest of Studio works without it
		out = wire.Object{"svg": nil, "error": err.Error()}
	} else if err := xml.Unmarshal(svg, root); err != nil {
		return nil, err
	}
	nodes, conversations := []string{}, []string{}
	for _, n := range g.Shape.Nodes {
		nodes = append(nodes, n.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(g.Shape.Fields)) {
		if g.IsChat(name) {
			conversations = append(conversations, name)
		}
	}
	out["nodes"], out["conversations"] = nodes, conversations
	return out, nil
}

// activity is an event of a run, without the states that the other streams repeat.
type activity struct {
	// Node is a path, as the drawing has it, and Scope the tasks that enclose it.
	Node  string `json:"node,omitempty"`
	Scope string `json:"scope,omitempty"`
	Step  int    `json:"step"`
	// Status is how a task or the run ended.
	Status string `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	// Text is a piece of the reply Message, and Data what a node emitted.
	Message string          `json:"message,omitempty"`
	Text    string          `json:"text,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// activityOf returns an event's name, which is empty if Studio has no use for it.
func activityOf(e runs.Event) (name string, a activity) {
	for _, level := range e.Path {
		node, _, _ := strings.Cut(level, ":")
		a.Node += node + picture.Separator
	}
	a.Node, a.Scope, a.Step = a.Node+e.Node, strings.Join(e.Path, picture.Separator), e.Step
	switch {
	case e.Kind == runs.TaskBegan:
		return "began", a
	case e.Kind == runs.TaskEnded:
		if a.Status = "done"; len(e.Interrupts) > 0 {
			a.Status = "interrupted"
		} else if e.Error != "" {
			a.Status, a.Error = "error", e.Error
		}
		return "ended", a
	case e.Kind == runs.Saved && len(e.Path) == 0:
		return "saved", a
	case e.Kind == runs.Chunked && e.Chunk.Text != "":
		a.Message, a.Text = e.Chunk.ID, e.Chunk.Text
		return "text", a
	case e.Kind == runs.Custom:
		a.Data = e.Data
		return "custom", a
	case e.Kind == runs.Ended:
		if a.Status = string(e.Status); e.Outcome.Failure != nil {
			a.Error = e.Outcome.Failure.Message
		} else if e.Status == runs.Cancelled {
			a.Status = "stopped"
		}
		return "end", a
	}
	return "", a
}

func (q *request) streamActivity() (any, error) {
	run, err := q.run()
	after, _, err2 := q.lastEventID()
	if err = cmp.Or(err, q.inStudio(), err2); err != nil {
		return nil, err
	}
	out := q.events()
	return q.follow(out, run, 0, func(e runs.Event) error {
		if name, a := activityOf(e); name != "" && (e.Seq > after || e.Kind == runs.Ended) {
			return out.event(name, e.Seq, a)
		}
		return nil
	})
}
