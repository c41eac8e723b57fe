package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/recording/evaluation"
)

// evaluate runs one case as an owner, with mark in its input.
func evaluate(s *site, owner, mark string) (id, trial string) {
	path := filepath.Join(s.t.TempDir(), "cases.csv")
	must(0, os.WriteFile(path, []byte("id,input\na,"+mark), 0o600))
	suite := must(evaluation.Read(path))
	suite.Path = "cases.csv"
	report := must(evaluation.Run(s.t.Context(), suite, evaluation.Options{
		Store: s.cfg.Store, User: owner,
		Agent: func(string) (evaluation.Agent, error) { return evaluation.Agent{App: s.cfg.Graphs["shop"].App}, nil },
	}))
	return report.ID, report.Cases[0].Trials[0].ThreadID
}

func TestOnlyTheDeveloperWhoRanAnEvaluationReadsIt(t *testing.T) {
	s := newSite(t)
	id, trial := evaluate(s, "alice", secret)
	s.as("alice", "developer").get("/ui/evaluations").is(200, id)
	s.as("bob", "developer").get("/ui/evaluations").is(200).lacks(id)
	s.as("alice").get("/ui/evaluations").is(403)
	for _, path := range []string{"/ui/evaluations/" + id, "/ui/trials/" + trial + "/trace"} {
		s.as("alice", "developer").get(path).is(200)
		s.as("alice").get(path).is(403)
		s.as("bob", "developer").get(path).is(404)
	}
	s.as(evaluation.Owner("alice"), "developer").get("/threads/"+trial+"/state").is(401, "kept for evaluations")
}
