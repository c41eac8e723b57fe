package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/excerpt"
)

// Difference is the first thing that today's code does otherwise.
type Difference struct {
	// Run counts the recording's runs from 1.
	Run int `json:"run"`
	// Step is the top-level step, and Node the path of nodes down to the one at
	// fault. Node is empty for what is about the whole run.
	Step int    `json:"step"`
	Node string `json:"node"`
	What string `json:"what"`
	// Diff is a unified diff from the recording to today.
	Diff string `json:"diff"`
}

// String holds no character that a terminal would act on, beside newlines.
func (d *Difference) String() string {
	where := fmt.Sprintf("run %d", d.Run)
	if d.Node != "" {
		where += fmt.Sprintf(", step %d, node %s", d.Step, d.Node)
	}
	return excerpt.Printable(where+": "+d.What) + "\n" + d.Diff
}

// compare returns the first difference between two runs, or nil. If the recorded
// one was cut off, today's only has to do all that it had achieved.
func compare(recorded, today *reading, p *player, cut bool) *Difference {
	was, is := recorded.facts(p.asked, nil), today.facts(nil, p.aliases)
	if cut {
		was = slices.DeleteFunc(was, func(f *fact) bool { return f.failure })
	}
	twins := make(map[string]*fact, len(was))
	for _, f := range was {
		twins[f.key] = f
	}
	done := make(map[string]bool, len(is))
	for _, f := range is {
		done[f.key] = true
	}
	lost := slices.DeleteFunc(was, func(f *fact) bool { return done[f.key] || f.optional })

	for _, f := range is {
		twin := twins[f.key]
		if twin == nil && f.record != nil {
			meant := counterpart(f, lost)
			// Our own logic has really run, so it is judged by its result, and
			// may have had an input with other generated ids.
			if ran := !p.asked[callKey{f.task, f.record.Key}]; ran && meant != nil && meant.record.Name == f.record.Name && f.record.Request == nil {
				twin, lost = meant, slices.DeleteFunc(lost, func(l *fact) bool { return l == meant })
			} else if meant != nil || !cut {
				return p.ids.otherCall(meant, f)
			}
		}
		switch {
		case twin != nil && !p.ids.same(twin.value, f.value):
			return f.differs(f.what+" differs", p.ids.diff(twin.value, f.value))
		case twin == nil && !f.optional && !cut:
			return f.differs(f.what+" is not in the recording", p.ids.diff(nil, f.value))
		}
	}
	if len(lost) > 0 {
		return lost[0].differs(lost[0].what+" is missing today", p.ids.diff(lost[0].value, nil))
	}
	if p.stray != "" && !cut {
		return &Difference{What: fmt.Sprintf("%q is called outside the thread's nodes, so it has no recording", p.stray)}
	}
	return nil
}

// counterpart returns the recorded call that f's was made in place of, or nil.
func counterpart(f *fact, lost []*fact) *fact {
	var other *fact
	for _, l := range lost {
		if l.record != nil && l.task == f.task {
			if l.record.Name == f.record.Name {
				return l
			}
			other = cmp.Or(other, l)
		}
	}
	return other
}

// otherCall describes a call that the recording lacks. meant may be nil.
func (g *generated) otherCall(meant, f *fact) *Difference {
	name := callName(f.record)
	switch {
	case meant == nil:
		return f.differs("the call of "+name+" is not in the recording", g.diff(nil, inputOfCall(f.record)))
	case meant.record.Name != f.record.Name:
		name += " is called in place of " + callName(meant.record)
	case meant.record.Hash == f.record.Hash:
		return f.differs(name+" is called from another place in the node, or after other calls", "")
	default:
		name = "the request to " + name + " differs"
	}
	return f.differs(name, g.diff(inputOfCall(meant.record), inputOfCall(f.record)))
}

func inputOfCall(r *journal.Record) []byte {
	if r.Request == nil {
		return encode(map[string]string{"hash of the input": r.Hash})
	}
	return requestOf(r)
}

func (f *fact) differs(what, diff string) *Difference {
	d := &Difference{What: what, Diff: diff}
	if f.at == nil {
		return d
	}
	top, path := f.at, []string{}
	if task := f.at.Scope.Task; task != nil {
		path = task.Path()
	}
	for top.Scope.Task != nil {
		top = top.Scope.Base
	}
	if len(f.nodes) > 0 {
		path = append(path, strings.Join(f.nodes, "+"))
	}
	d.Step, d.Node = top.Step+1, strings.Join(path, "/")
	return d
}
