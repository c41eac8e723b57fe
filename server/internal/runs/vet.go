package runs

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// keyGiven, in a thread's metadata, lists the fields that ordinary users have
// written. No request can set it.
const keyGiven = "weft_given"

// vetFields keeps an ordinary user from writing a field through one graph for
// another to believe, as graphs on one thread share fields by name. It adds to
// stamp what the thread, which may be nil, is to remember.
func (s *Service) vetFields(t *Thread, spec *Spec, stamp map[string]any) error {
	g := s.Graphs[spec.GraphID]
	if g == nil || spec.isDeveloper() || !spec.byOwner() {
		return nil
	}
	given := map[string]any{}
	if t != nil {
		known, _ := t.Metadata[keyGiven].(map[string]any)
		maps.Copy(given, known)
	}
	for _, field := range slices.Sorted(maps.Keys(given)) {
		if g.Shape.Fields[field] != nil && !g.Takes(field) {
			return refusal.Forbidden.Errorf("this thread's %s was written as another graph's input, so running %s on it needs the role developer; use a new thread", field, g.ID)
		}
	}
	var input map[string]json.RawMessage
	_ = json.Unmarshal(spec.Input, &input) // it is an object, or there is none
	for field := range input {
		if g.Takes(field) {
			given[field], stamp[keyGiven] = true, given
		}
	}
	return nil
}

// Vet checks a spec against its thread as that is now, and returns its answers,
// each under the id of its interrupt. It refuses an owner's answer to a request
// that needs a role, and an ordinary user's message that would replace another.
// It is called when the run is accepted, and binds a command to the waits that are
// open then. It is called again when the run starts.
func (s *Service) Vet(ctx context.Context, key store.Key, runID string, spec *Spec) (map[string]json.RawMessage, error) {
	// A cron or a queued run may be older than its graph's roles.
	if g := s.Graphs[spec.GraphID]; g != nil && spec.byOwner() {
		if err := g.Admit(spec.By); err != nil {
			return nil, err
		}
	}
	if err := s.vetBranch(ctx, key, runID, spec); err != nil {
		return nil, err
	}
	if spec.Command == nil {
		return nil, s.vetMessages(ctx, key, spec)
	}
	if len(spec.Command.Answers) == 0 && !spec.Command.Withdraw {
		return nil, nil
	}
	j, err := s.Threads.Open(ctx, key, journal.Head, spec.From)
	if err != nil {
		return nil, err
	}
	defer s.Threads.Release(j)
	if j.HasRun(runID) { // Its answers are in the log already.
		return nil, nil
	}
	at := j.Root.Head
	if from := j.Find(spec.From); from != nil && from != at.Visible() {
		at = from.Amended()
	}
	open := j.OpenAt(at)
	if spec.Shown == nil {
		for _, w := range open {
			spec.Shown = append(spec.Shown, w.ID)
		}
	}
	open = slices.DeleteFunc(open, func(w journal.Wait) bool { return !slices.Contains(spec.Shown, w.ID) })
	if spec.Command.Withdraw && len(open) == 0 {
		return nil, refusal.Conflict.Codef("not_waiting", "the thread no longer waits for anything that could be withdrawn")
	}
	answers, err := address(spec.Command.Answers, transcript.Interrupts(open))
	if err != nil {
		return nil, err
	}
	for id, answer := range answers {
		i := slices.IndexFunc(open, func(w journal.Wait) bool { return w.ID == id && w.Value != nil })
		switch {
		case i < 0:
			return nil, refusal.Invalid.Errorf("the interrupt %.40q is not open on this thread; %s", id, whyClosed)
		case open[i].Role != "" && spec.Approver == "":
			return nil, refusal.Forbidden.Codef("own_request", "this request must be decided by another user, with the role %q", open[i].Role)
		case open[i].Over(engine.Arrival(ctx)):
			return nil, tooLate(open[i].Until)
		case spec.byOwner():
			answers[id] = signed(answer, open[i], key.Owner)
		}
	}
	return answers, nil
}

const whyClosed = "it may have been answered, withdrawn or replaced, or have expired"

// address returns answers by the ids of the interrupts that they are for.
func address(given map[string]json.RawMessage, open []weft.OpenInterrupt) (map[string]json.RawMessage, error) {
	bare, isBare := given[""]
	switch {
	case isBare && len(open) == 0:
		return nil, refusal.Invalid.Codef("not_waiting", "the thread has no open interrupt to answer; %s", whyClosed)
	case isBare && len(open) == 1:
		return map[string]json.RawMessage{open[0].ID: bare}, nil
	case isBare:
		if round := spread(bare, open); round != nil {
			return round, nil
		}
		return nil, refusal.Invalid.Errorf("%d interrupts are open, so answer them by id, or give a decision for each", len(open))
	case len(given) == 1 && len(open) > 1: // Approvals that were listed as one have the id of the first.
		if round := spread(given[open[0].ID], open); round != nil {
			return round, nil
		}
	}
	return maps.Clone(given), nil
}

// signed returns an owner's answer with their name on it, whichever they gave, if it
// decides a request of package agent.
func signed(answer json.RawMessage, w journal.Wait, owner string) json.RawMessage {
	var request agent.ApprovalRequest
	var given agent.Decisions
	if json.Unmarshal(w.Value, &request) != nil || request.Stage == "" || jsonx.UnmarshalStrict(answer, &given) != nil {
		return answer
	}
	for i := range given.Decisions {
		given.Decisions[i].By = owner
	}
	return json.RawMessage(database.JSON(given))
}

// vetGraph refuses to hand a thread to another graph while it waits for others.
func vetGraph(tx database.Tx, t *Thread, spec *Spec) error {
	withdraws := spec.Command != nil && spec.Command.Withdraw
	if t == nil || t.Status != store.Interrupted || t.Graph() == spec.GraphID || spec.From != "" || withdraws || !spec.byOwner() {
		return nil
	}
	latest, err := database.All(tx, scanRun, selectRuns+`WHERE owner = $1 AND thread = $2 AND attempt > 0 ORDER BY number DESC LIMIT 1`, t.Key.Owner, t.Key.ID)
	if len(latest) > 0 && len(transcript.ForOthers(latest[0].Outcome.Waits)) > 0 {
		return refusal.Conflict.Codef("other_agent", "the agent %s is waiting in this thread; send this to it, or withdraw first", t.Graph())
	}
	return err
}

// spread gives each of several approval requests its decision, from one answer
// with as many: that is how clients of LangChain's middleware answer a round.
func spread(answer json.RawMessage, open []weft.OpenInterrupt) map[string]json.RawMessage {
	type decisions struct {
		Decisions []json.RawMessage `json:"decisions"`
	}
	var all decisions
	if json.Unmarshal(answer, &all) != nil || len(all.Decisions) != len(open) || len(open) == 0 {
		return nil
	}
	answers := map[string]json.RawMessage{}
	for i, interrupt := range open {
		answers[interrupt.ID] = json.RawMessage(database.JSON(decisions{all.Decisions[i : i+1]}))
	}
	return answers
}

// holdsDecision reports whether the tasks of the newest step act on a role's answer.
func holdsDecision(j *journal.Journal) bool {
	head := j.Root.Head
	return head != nil && (head.Granted || slices.ContainsFunc(head.Tasks, func(t *journal.Task) bool { return hasDecision(j, t.Progress) }))
}

// hasDecision reports whether a task has had a role's answer.
func hasDecision(j *journal.Journal, p *journal.Progress) bool {
	for id, w := range p.Shown {
		if end := j.Answers[id]; w.Role != "" && end != nil && end.Value != nil {
			return true
		}
	}
	return false
}

// vetBranch keeps an ordinary user from running again what a role's decision has allowed once.
func (s *Service) vetBranch(ctx context.Context, key store.Key, runID string, spec *Spec) error {
	if spec.From == "" || spec.Input != nil || spec.isDeveloper() {
		return nil
	}
	j, err := s.Threads.Open(ctx, key, journal.Head, spec.From)
	if err != nil {
		return err
	}
	defer s.Threads.Release(j)
	from := j.Find(spec.From)
	answersNewest := from == j.Root.Head.Visible() && spec.Command != nil
	if from != nil && from.Granted && !answersNewest && !j.HasRun(runID) {
		return refusal.Forbidden.Errorf("what follows this checkpoint acts on another user's decision, so to run it again needs the role developer; " +
			"run from a checkpoint before the request")
	}
	return nil
}

// vetMessages refuses an ordinary user's message that has the id of another: it
// would take that one's place. Sending the same message again is harmless.
func (s *Service) vetMessages(ctx context.Context, key store.Key, spec *Spec) error {
	g := s.Graphs[spec.GraphID]
	if spec.isDeveloper() || spec.Input == nil || g == nil {
		return nil
	}
	var input map[string]json.RawMessage
	if err := json.Unmarshal(spec.Input, &input); err != nil {
		return err
	}
	var snapshot *weft.Snapshot[weft.Map]
	for field, raw := range input {
		var sent []llm.Message
		if !g.IsConversation(field) || json.Unmarshal(raw, &sent) != nil {
			continue
		}
		byID := map[string]llm.Message{}
		for _, m := range sent {
			if m.ID != "" {
				byID[m.ID] = m
			}
		}
		if len(byID) > 0 && snapshot == nil {
			var err error
			snapshot, err = g.App.Thread(s.Threads, key).StateAt(ctx, spec.From)
			if err != nil {
				return err
			}
		}
		if len(byID) == 0 {
			continue
		}
		stored, _ := snapshot.Values[field].([]llm.Message)
		for _, m := range stored {
			again, taken := byID[m.ID]
			same := m.Content == again.Content && slices.Equal(m.Images, again.Images) && slices.Equal(m.Files, again.Files)
			if taken && (m.Role != llm.RoleUser || !same) {
				return refusal.Forbidden.Errorf("the message id %.80q is taken, and replacing a message needs the role developer; "+
					"to edit one of yours, run from the checkpoint before it", m.ID)
			}
		}
	}
	return nil
}
