package replay

import (
	"encoding/json"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm"
)

// noteOffered updates offered with the tools that each agent's model had in a run.
func noteOffered(offered map[string][]llm.ToolSpec, s *journal.Segment) {
	for _, e := range s.Entries {
		r := e.Record
		if r == nil || r.Name != engine.ModelRecord || r.Request == nil {
			continue
		}
		// A request does not name its agent, but the reply does.
		var req llm.Request
		var resp llm.Response
		if json.Unmarshal([]byte(r.Request.Head), &req) == nil && len(req.Tools) > 0 {
			name := s.Run.Graph
			if json.Unmarshal(r.Value, &resp) == nil {
				name = resp.Message.Name
			}
			offered[name] = req.Tools
		}
	}
}

// recordNames returns the names of a run's records.
func recordNames(s *journal.Segment) map[string]bool {
	names := map[string]bool{}
	for _, e := range s.Entries {
		if e.Record != nil {
			names[e.Record.Name] = true
		}
	}
	return names
}
