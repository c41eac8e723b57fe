package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/expect"
)

type graphSpec struct {
	State         map[string]string
	Input, Output []string
	Nodes         []*nodeSpec
	Edges         [][2]string
	Joins         []struct {
		From []string
		To   string
	}
	Branches []struct {
		From  string
		Route any
		Map   map[string]string
	}
	Before     []string `json:"interrupt_before"`
	After      []string `json:"interrupt_after"`
	Persistent bool
}

type nodeSpec struct {
	Name         string
	Graph        *graphSpec
	Do           []*statement
	Update, Goto any
	Parent       bool
	Reads        []string
	Defer        bool
	MaxAttempts  int `json:"max_attempts"`
}

type statement struct {
	Sleep                 int `json:"sleep_ms"`
	Fail                  int
	Fatal                 bool
	Interrupt, Emit, When json.RawMessage
	Call                  *graphSpec
	Input                 any
	As                    string
}

type message struct {
	ID      string `json:"id"`
	Role    string `json:"role"`
	Content any    `json:"content"`
}

var (
	errFailed = errors.New("a fail statement")
	errFatal  = fmt.Errorf("%w that is fatal", errFailed)
)

// world holds the counters of one scenario, which outlive its apps.
type world struct {
	mu       sync.Mutex
	runs     map[string]int
	executed map[*statement]int
}

func (w *world) build(spec *graphSpec) (*weft.App[weft.Map], error) {
	var fields []weft.Field[weft.Map]
	for name, reducer := range spec.State {
		fields = append(fields, map[string]weft.Field[weft.Map]{
			"last_value": weft.Value(weft.Entry[any](name)),
			"append":     weft.List(weft.Entry[[]any](name)),
			"add":        weft.Sum(weft.Entry[int](name)),
			"merge":      weft.Merge(weft.Entry[map[string]any](name)),
			"messages":   weft.Keyed(weft.Entry[[]message](name), func(m *message) *string { return &m.ID }),
		}[reducer])
	}
	g := weft.New(fields...)
	g.Input, g.Output, g.BreakBefore, g.BreakAfter, g.Persistent = spec.Input, spec.Output, spec.Before, spec.After, spec.Persistent
	for _, n := range spec.Nodes {
		options := weft.NodeOptions{Defer: n.Defer, Reads: n.Reads, Retry: weft.Retry{
			Attempts: n.MaxAttempts, Backoff: time.Microsecond,
			If: func(err error) bool { return errors.Is(err, errFailed) && !errors.Is(err, errFatal) },
		}}
		if n.Graph == nil {
			g.Node(n.Name, w.body(n)).With(options)
			continue
		}
		sub, err := w.build(n.Graph)
		if err != nil {
			return nil, err
		}
		g.Subgraph(n.Name, sub).With(options)
	}
	for _, e := range spec.Edges {
		g.Edge(e[0], e[1])
	}
	for _, j := range spec.Joins {
		g.Join(j.From, j.To)
	}
	for _, b := range spec.Branches {
		var destinations []string
		for _, to := range b.Map {
			destinations = append(destinations, to)
		}
		g.Route(b.From, func(_ context.Context, s weft.Map) (*weft.Command, error) {
			seen := plain(s).(object)
			// A router of the format has no type of its own, so it takes its node's.
			for _, n := range spec.Nodes {
				if n.Name == b.From && n.Reads != nil {
					maps.DeleteFunc(seen, func(field string, _ any) bool { return !slices.Contains(n.Reads, field) })
				}
			}
			return goTo(nil, (&env{input: seen}).eval(b.Route), b.Map), nil
		}, destinations...)
	}
	return g.Compile()
}

func (w *world) body(n *nodeSpec) weft.NodeFunc[weft.Map] {
	return func(ctx context.Context, s weft.Map) (*weft.Command, error) {
		w.mu.Lock()
		w.runs[strings.Join(engine.NodePath(ctx), "/")]++
		w.mu.Unlock()
		e := &env{input: plain(s), vars: map[string]any{}}
		for _, st := range n.Do {
			if st.When != nil && e.eval(plain(st.When)) != true {
				continue
			}
			if err := w.execute(ctx, st, e); err != nil {
				return nil, err
			}
		}
		cmd := goTo(update(e.eval(n.Update)), e.eval(n.Goto), nil)
		if n.Parent {
			cmd = cmd.Parent()
		}
		return cmd, nil
	}
}

func (w *world) execute(ctx context.Context, st *statement, e *env) error {
	switch {
	case st.Sleep > 0:
		time.Sleep(time.Duration(st.Sleep) * time.Millisecond / 10) // Weft's results do not depend on it
	case st.Fail > 0:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.executed[st]++
		if w.executed[st] > st.Fail {
			return nil
		}
		if st.Fatal {
			return errFatal
		}
		return errFailed
	case st.Interrupt != nil:
		answer, err := weft.Interrupt[any](ctx, e.eval(plain(st.Interrupt)))
		e.vars[st.As] = plain(answer)
		return err
	case st.Emit != nil:
		weft.Emit(ctx, e.eval(plain(st.Emit)))
	case st.Call != nil:
		app, err := w.build(st.Call)
		if err != nil {
			return err
		}
		result, err := app.Invoke(ctx, update(e.eval(st.Input)), nil)
		if err != nil {
			return err
		}
		e.vars[st.As] = plain(result.Values())
	}
	return nil
}

// update returns the command that writes an object, or nil for null.
func update(object any) *weft.Command {
	if object == nil {
		return nil
	}
	cmd, err := weft.ParseUpdate(expect.Must(json.Marshal(object)))
	if err != nil {
		panic(err)
	}
	return cmd
}

type send struct {
	node    string
	payload any
}

func goTo(cmd *weft.Command, targets any, labels map[string]string) *weft.Command {
	switch to := targets.(type) {
	case []any:
		for _, t := range to {
			cmd = goTo(cmd, t, labels)
		}
	case send:
		cmd = cmd.Send(to.node, to.payload)
	case string:
		if node, ok := labels[to]; ok {
			to = node
		} else if labels != nil {
			to = "the unmapped label " + to
		}
		cmd = cmd.Goto(to)
	}
	return cmd
}

type env struct {
	input any
	vars  map[string]any
}

func (e *env) eval(expr any) any {
	switch x := expr.(type) {
	case []any:
		out := make([]any, len(x))
		for i := range x {
			out[i] = e.eval(x[i])
		}
		return out
	case map[string]any:
		out := map[string]any{}
		for key, arg := range x {
			if len(x) == 1 && strings.HasPrefix(key, "$") {
				return e.operate(key, arg)
			}
			out[key] = e.eval(arg)
		}
		return out
	}
	return expr
}

func (e *env) operate(op string, arg any) any {
	at := func(i int) any { return e.eval(arg.([]any)[i]) }
	switch op {
	case "$get":
		return e.input.(map[string]any)[arg.(string)]
	case "$input":
		return e.input
	case "$var":
		return e.vars[arg.(string)]
	case "$len":
		return float64(len(e.eval(arg).([]any)))
	case "$add":
		if list, ok := at(0).([]any); ok {
			return append(slices.Clone(list), at(1).([]any)...)
		}
		return at(0).(float64) + at(1).(float64)
	case "$lt":
		return at(0).(float64) < at(1).(float64)
	case "$eq":
		return reflect.DeepEqual(at(0), at(1))
	case "$if":
		if at(0) == true {
			return at(1)
		}
		return at(2)
	case "$send":
		return send{at(0).(string), at(1)}
	case "$send_each":
		sends := []any{}
		for _, item := range at(1).([]any) {
			sends = append(sends, send{at(0).(string), map[string]any{"item": item}})
		}
		return sends
	case "$overwrite":
		return map[string]any{"__overwrite__": e.eval(arg)}
	case "$message":
		return e.eval(arg)
	case "$remove":
		return map[string]any{"type": "remove", "id": e.eval(arg)}
	case "$remove_all":
		return map[string]any{"type": "remove", "id": "__remove_all__"}
	}
	panic("unknown operator " + op)
}

// plain returns v as generic JSON.
func plain(v any) any {
	var out any
	if err := json.Unmarshal(expect.Must(json.Marshal(v)), &out); err != nil {
		panic(err)
	}
	return out
}
