// Package studio is the adapter for what only developers see: drawings, timelines,
// traces, exports and evaluations. For the rest, Studio uses the LangGraph API.
package studio

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	picture "github.com/weft/weft/internal/drawing"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/runs"
)

type request struct {
	*httpx.Request
	*conversation.Client
}

// Routes returns the adapter's routes.
func Routes(s *conversation.Service) (table httpx.Table) {
	const thread, run, assistant = "/threads/{thread_id}", "/threads/{thread_id}/runs/{run_id}", "/assistants/{assistant_id}"
	add := httpx.Adder(&table, func(r *httpx.Request) *request { return &request{r, s.For(r.User)} })
	add("GET "+assistant+"/drawing", httpx.User, (*request).getDrawing, nil, "closed", "Get the graph as SVG, for Studio (developers)")
	add("GET "+thread+"/timeline", httpx.User, (*request).getTimeline, nil, "limit before", "List what each checkpoint changed (developers)")
	add("GET "+thread+"/trace", httpx.User, (*request).getTrace, nil, "", "Get the tree of runs, nodes and calls (developers)")
	add("GET "+thread+"/trace/{span_id}", httpx.User, (*request).getSpan, nil, "", "Get a call's request and result (developers)")
	add("GET "+thread+"/export", httpx.User, (*request).exportThread, nil, "", "Get the file that weft replay reads (developers)")
	add("GET "+run+"/activity", httpx.Streams, (*request).streamActivity, nil, "", "Stream which nodes a run is in (developers)")
	add("GET /ui/evaluations", httpx.User, (*request).listEvaluations, nil, "", "Web UI: list your latest evaluations (developers)")
	add("GET /ui/evaluations/{evaluation_id}", httpx.User, (*request).getEvaluation, nil, "",
		"Web UI: get an evaluation's cases (developers)")
	add("GET /ui/trials/{trial_id}/trace", httpx.User, (*request).getTrace, nil, "", "Web UI: get a trial's trace (developers)")
	add("GET /ui/trials/{trial_id}/trace/{span_id}", httpx.User, (*request).getSpan, nil, "", "Web UI: get a trial's call (developers)")
	return table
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
		return json.Marshal(httpx.Object{"tag": e.XMLName.Local, "attributes": attributes, "children": e.Children})
	}
	return json.Marshal(httpx.Object{"tag": e.XMLName.Local, "attributes": attributes, "text": e.Text})
}

func (q *request) getDrawing() (any, error) {
	_, g, err := q.Agent(q.Ctx, q.Path("assistant_id"))
	err = cmp.Or(err, q.MayInspect())
	if err != nil {
		return nil, err
	}
	svg, err := picture.SVG(g.Shape, picture.Options{Closed: q.R.URL.Query()["closed"], Embedded: true})
	root := new(element)
	out := httpx.Object{"svg": root}
	if err != nil { // the rest of Studio works without it
		out = httpx.Object{"svg": nil, "error": err.Error()}
	} else if err := xml.Unmarshal(svg, root); err != nil {
		return nil, err
	}
	nodes, conversations := []string{}, []string{}
	for _, n := range g.Shape.Nodes {
		nodes = append(nodes, n.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(g.Shape.Fields)) {
		if g.IsConversation(name) {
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
		a.Status = "done"
		if len(e.Interrupts) > 0 {
			a.Status = "interrupted"
		} else if e.Error != "" {
			a.Status, a.Error = "error", e.Error
		}
		return "ended", a
	case e.Kind == runs.Updated && failsSubtask(e.Data):
		return "failed", a
	case e.Kind == runs.Saved && len(e.Path) == 0:
		return "saved", a
	case e.Kind == runs.Chunked && e.Chunk.Text != "":
		a.Message, a.Text = e.Chunk.MessageID, e.Chunk.Text
		return "text", a
	case e.Kind == runs.Custom:
		a.Data = e.Data
		return "custom", a
	case e.Kind == runs.Ended:
		a.Status = string(e.Status)
		if e.Outcome.Failure != nil {
			a.Error = e.Outcome.Failure.Message
		} else if e.Status == runs.Cancelled {
			a.Status = "stopped"
		}
		return "end", a
	}
	return "", a
}

func (q *request) streamActivity() (any, error) {
	run, err := q.Runs.Run(q.Ctx, q.Key(q.Path("thread_id")), q.Path("run_id"))
	after, _, err2 := q.LastEventID()
	err = cmp.Or(err, q.MayInspect(), err2)
	if err != nil {
		return nil, err
	}
	out := q.Events()
	return out.End(q.Runs.Follow(q.Ctx, run, 0, out, func(e runs.Event) error {
		if name, a := activityOf(e); name != "" && (e.Seq > after || e.Kind == runs.Ended) {
			return out.Event(name, e.Seq, a)
		}
		return nil
	}))
}
