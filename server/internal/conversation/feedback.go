package conversation

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

const (
	// maxComment is the most characters of a comment.
	maxComment = 4000
	// maxAnswerID is the most bytes of the id of an answer that is rated.
	maxAnswerID = 256
)

// Rating is what a user says of an answer: the one with the id Message, or the last
// of the Run, or else the thread's last.
type Rating struct {
	Message, Run string
	Score        float64
	Comment      string
	Share        bool
}

func (r Rating) check() error {
	switch {
	case r.Score < 0 || r.Score > 1:
		return refusal.Invalid.Errorf("score is %g; give a number from 0, for a bad answer, to 1", r.Score)
	case utf8.RuneCountInString(r.Comment) > maxComment:
		return refusal.Invalid.Errorf("the comment has more than %d characters; shorten it", maxComment)
	case r.Message != "" && r.Run != "":
		return refusal.Invalid.Errorf("name the answer by message_id or by run_id, not both")
	}
	return nil
}

// Rate stores the user's feedback on an answer, in place of any that it has.
func (c *Client) Rate(ctx context.Context, t *runs.Thread, r Rating) (runs.Feedback, error) {
	if err := r.check(); err != nil {
		return runs.Feedback{}, err
	}
	f, err := c.answerOf(ctx, t, r)
	if err != nil {
		return f, err
	}
	f.Score, f.Comment, f.Shared = r.Score, r.Comment, r.Share
	return c.Runs.PutFeedback(ctx, f)
}

// answerOf returns feedback that says only which answer it is on.
func (c *Client) answerOf(ctx context.Context, t *runs.Thread, r Rating) (f runs.Feedback, err error) {
	if r.Message != "" { // Sharing can be withdrawn whatever has become of the log.
		earlier, err := c.Runs.Feedback(ctx, t.Key, r.Message)
		if err != nil || len(earlier) > 0 {
			return refusal.Only("answer", earlier, err)
		}
	}
	var end string
	if r.Run != "" {
		run, err := c.Runs.Run(ctx, t.Key, r.Run)
		if err != nil {
			return f, err
		}
		if run.Status != runs.Success {
			return f, refusal.Conflict.Errorf("the run's status is %s, so it has no answer to rate", run.Status)
		}
		end = run.Outcome.Checkpoint
	}
	var found answer
	err = c.Runs.Threads.ViewEnd(ctx, t.Key, 2*rowsOfTurn, func(j *journal.Journal) bool {
		tip := j.Root.Head
		if r.Run != "" {
			tip = j.Find(end)
		}
		if g := c.Registry.Graphs[t.Graph()]; g != nil && !g.IsChat() {
			found = findOutput(j, tip, r.Message)
		} else {
			found = findAnswer(j, tip, r.Message)
		}
		return found.message != "" && j.HasAllOf(j.Find(found.checkpoint))
	})
	switch {
	case err != nil:
		return f, err
	case found.message == "" && r.Message == "" && r.Run == "":
		return f, refusal.Conflict.Errorf("the thread has no answer to rate yet; wait for one")
	case found.message == "":
		return f, refusal.Missing("answer")
	case len(found.message) > maxAnswerID:
		return f, refusal.Invalid.Errorf("the answer's id has more than %d bytes, so it cannot be rated", maxAnswerID)
	}
	f = runs.Feedback{Key: t.Key, Message: found.message, Checkpoint: found.checkpoint, Agent: found.run.Graph, Model: found.model}
	run, err := c.Runs.Run(ctx, t.Key, found.run.ID)
	if err == nil {
		f.Agent = run.GraphID
	} else if !refusal.IsMissing(err) {
		return f, err
	}
	return f, nil
}

// answer is one that can be rated. Its message is empty if none was found.
type answer struct {
	message, checkpoint, model string
	run                        journal.Run
}

func answerAt(j *journal.Journal, end *journal.Checkpoint, message, model string) answer {
	a := answer{message: message, checkpoint: j.CheckpointID(end), model: model}
	if end.Run != nil {
		a.run = *end.Run
	}
	return a
}

// findOutput returns the state of a graph without messages: at the checkpoint with this id, or else at tip.
func findOutput(j *journal.Journal, tip *journal.Checkpoint, id string) answer {
	if id != "" {
		tip = j.Find(id)
	}
	tip = tip.Visible()
	if tip == nil || tip.Scope != j.Root {
		return answer{}
	}
	var model string
	for _, e := range j.Entries {
		if e.Checkpoint == tip {
			break
		}
		if e.Charge != nil {
			model = e.Charge.Model
		}
	}
	return answerAt(j, tip, j.CheckpointID(tip), model)
}

// findAnswer returns the answer with this id on any branch, or else the last before tip.
func findAnswer(j *journal.Journal, tip *journal.Checkpoint, id string) answer {
	tips := []*journal.Checkpoint{tip}
	if id != "" {
		tips = append(tips, branchTips(j)...)
	}
	r := newReader(j, tip)
	seen := map[*journal.Checkpoint]bool{}
	for _, end := range tips {
		for end != nil && !seen[end] {
			seen[end] = true
			turns, before := r.turnsTo(end)
			for _, turn := range slices.Backward(turns) {
				for _, item := range slices.Backward(turn.Items) {
					if item.Kind == Reply && !item.Aside && item.Text != "" && (id == "" || id == item.Key) {
						return answerAt(j, end, item.Key, turn.lastModel)
					}
				}
			}
			end = before
		}
	}
	return answer{}
}

// branchTips returns the top-level checkpoints that none follows, the newest first.
func branchTips(j *journal.Journal) (tips []*journal.Checkpoint) {
	followed := map[*journal.Checkpoint]bool{}
	for _, c := range slices.Backward(j.Checkpoints) {
		if c.Scope != j.Root {
			continue
		}
		followed[c.Prev] = true
		if !followed[c] {
			tips = append(tips, c)
		}
	}
	return tips
}

// MayOperate refuses who may not see all owners' figures, and what they have shared.
func (c *Client) MayOperate() error {
	if c.cfg.NoAuth || c.user.Has(auth.Operator) {
		return nil
	}
	return refusal.Forbidden.Errorf("the operator's view needs the role %s", auth.Operator)
}

// Shared returns, to an operator, feedback that its owner shares now. Its Key is the
// thread, which may be read up to the Message and no further. The Checkpoint ends
// that turn, but after a prune it may be gone, or hold later messages as well.
func (c *Client) Shared(ctx context.Context, feedback string) (runs.Feedback, error) {
	if err := c.MayOperate(); err != nil {
		return runs.Feedback{}, err
	}
	return c.Runs.OneShared(ctx, feedback)
}

// SharedThread is as much of a thread as its owner has shared.
type SharedThread struct {
	Items []*Item `json:"items"`
	// Values is the output of a graph without messages.
	Values weft.Map `json:"values,omitempty"`
}

// ReadShared reads what [Client.Shared] has returned.
func (c *Client) ReadShared(ctx context.Context, f runs.Feedback) (shared SharedThread, err error) {
	shared.Items = []*Item{}
	if f.Message == f.Checkpoint {
		shared.Values, err = c.outputAt(ctx, f.Key, f.Agent, f.Checkpoint)
		return shared, err
	}
	err = c.Runs.Threads.View(ctx, f.Key, journal.Whole, func(j *journal.Journal) error {
		cursor := f.Checkpoint
		if j.Find(cursor) == nil { // It has been pruned, and a later one may have its messages.
			cursor = findAnswer(j, j.Root.Head, f.Message).checkpoint
		}
		page, _ := readPage(j, cursor, -1)
		for _, turn := range page.Turns {
			shared.Items = append(shared.Items, turn.Items...)
		}
		return nil
	})
	last := slices.IndexFunc(shared.Items, func(item *Item) bool { return item.Key == f.Message })
	if err == nil && last < 0 {
		err = refusal.NotFound.Errorf("the answer is no longer in its thread")
	}
	shared.Items = shared.Items[:last+1]
	return shared, err
}

func (c *Client) outputAt(ctx context.Context, key store.Key, graph, checkpoint string) (weft.Map, error) {
	state, err := c.Runs.State(ctx, key, graph, checkpoint)
	if err != nil {
		return nil, err
	}
	return state.Values, nil
}
