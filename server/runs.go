package server

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
)

// submit accepts one run.
func (q *request) submit(sub runs.Submission) (*runs.Run, error) {
	accepted, err := q.runs.Submit(q.ctx, sub)
	if err != nil {
		return nil, err
	}
	q.w.Header().Set("Content-Location", pathOf(accepted[0]))
	return accepted[0], nil
}

// pathOf has no prefix, as clients add it to their own base address.
func pathOf(run *runs.Run) string {
	return "/threads/" + url.PathEscape(run.Key.ID) + "/runs/" + run.ID
}

// start accepts the run that the body asks for, and reports whether it is to be
// cancelled if the client goes away.
func (q *request) start() (run *runs.Run, tethered bool, err error) {
	var b runBody
	if err := q.decode(&b); err != nil {
		return nil, false, err
	}
	sub, err := q.submission(q.r.PathValue("thread_id"), &b)
	if err != nil {
		return nil, false, err
	}
	run, err = q.submit(sub)
	return run, b.OnDisconnect == "cancel", err
}

// run returns the user's run that the path names.
func (q *request) run() (*runs.Run, error) {
	return q.runs.Run(q.ctx, q.key(q.r.PathValue("thread_id")), q.r.PathValue("run_id"))
}

func (q *request) createRun() (any, error) {
	run, _, err := q.start()
	if err != nil {
		return nil, err
	}
	return run.Wire(), nil
}

// maxBatch is the most runs of one request.
const maxBatch = 100

func (q *request) batchRuns() (any, error) {
	var bodies []runBody
	if err := q.decode(&bodies); err != nil {
		return nil, err
	}
	if len(bodies) > maxBatch {
		return nil, invalid("a batch may have %d runs at most", maxBatch)
	}
	subs := make([]runs.Submission, len(bodies))
	for i := range bodies {
		var err error
		bodies[i].place = i
		if subs[i], err = q.submission("", &bodies[i]); err != nil {
			return nil, err
		}
	}
	accepted, err := q.runs.Submit(q.ctx, subs...)
	if err != nil {
		return nil, err
	}
	return wireRuns(accepted), nil
}

func wireRuns(list []*runs.Run) []wire.Object {
	out := make([]wire.Object, len(list))
	for i, run := range list {
		out[i] = run.Wire()
	}
	return out
}

func (q *request) waitRun() (any, error) {
	run, tethered, err := q.start()
	if err != nil {
		return nil, err
	}
	return q.await(run, tethered)
}

func (q *request) joinRun() (any, error) {
	run, err := q.run()
	if err != nil {
		return nil, err
	}
	return q.await(run, q.flag("cancel_on_disconnect"))
}

// tether cancels a run if the client has gone, when it is deferred.
func (q *request) tether(run *runs.Run, tethered bool) {
	if tethered && q.ctx.Err() != nil {
		if _, err := q.runs.Cancel(context.WithoutCancel(q.ctx), run.Key, run.ID, runs.Interrupt); err != nil && !runs.IsNotFound(err) {
			q.cfg.Logger.Warn("a run whose client has gone could not be cancelled", "run", run.ID, "error", err)
		}
	}
}

// await answers with a run's output. If that takes a while, it sends the headers,
// which name the run, and then line breaks, which keep proxies from giving up.
func (q *request) await(run *runs.Run, tethered bool) (any, error) {
	defer q.tether(run, tethered)
	q.w.Header().Set("Location", pathOf(run)+"/join")
	q.w.Header().Set("Content-Type", "application/json")
	out := &sender{w: q.w}
	for patience := 250 * time.Millisecond; ; patience = heartbeat {
		ctx, cancel := context.WithTimeout(q.ctx, patience)
		ended, err := q.runs.Wait(ctx, run)
		waiting := err != nil && ctx.Err() != nil
		if cancel(); !waiting {
			return written{}, out.json(q.output(ended, err))
		}
		if out.raw("\n"); q.ctx.Err() != nil || out.flush() != nil {
			return written{}, nil
		}
	}
}

// output returns what waiting for a run gives: its values, or its error.
func (q *request) output(run *runs.Run, err error) wire.Object {
	failure := &runs.Failure{Class: "Error"}
	switch {
	case runs.IsNotFound(err):
		failure.Message = "the run was rolled back, or its thread deleted"
	case err != nil:
		failure.Message = refusalOf(err).Text
	case run.Outcome.Failure != nil:
		failure = run.Outcome.Failure
	default:
		values, err := q.runs.Output(q.ctx, run)
		if err != nil {
			return q.output(nil, err)
		}
		out := wire.Values(values)
		if run.Outcome.Paused {
			out["__interrupt__"] = wire.Interrupts(q.merged(run.Outcome.Interrupts))
		}
		return out
	}
	return wire.Object{"__error__": wire.Object{"error": failure.Class, "message": failure.Message}}
}

func (q *request) listRuns() (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	page, err := q.queryPaging()
	if err != nil {
		return nil, err
	}
	status, err := oneOf("status", runs.Status(q.r.URL.Query().Get("status")), "", runs.Pending, runs.Running, runs.Success, runs.Failed, runs.Cancelled, "timeout")
	if err != nil {
		return nil, err
	}
	list, err := q.runs.Runs(q.ctx, t.Key, status, page.Limit, page.Offset)
	if err != nil {
		return nil, err
	}
	return (&listing{Select: q.queryList("select")}).pick(wireRuns(list)), nil
}

func (q *request) getRun() (any, error) {
	run, err := q.run()
	if err != nil {
		return nil, err
	}
	return run.Wire(), nil
}

func (q *request) deleteRun() (any, error) {
	return noBody(http.StatusNoContent), q.runs.DeleteRun(q.ctx, q.key(q.r.PathValue("thread_id")), q.r.PathValue("run_id"))
}

func (q *request) cancelAction() (runs.Strategy, error) {
	return oneOf("action", runs.Strategy(q.r.URL.Query().Get("action")), runs.Interrupt, runs.Rollback)
}

func (q *request) cancelRun() (any, error) {
	how, err := q.cancelAction()
	if err != nil {
		return nil, err
	}
	key, id := q.key(q.r.PathValue("thread_id")), q.r.PathValue("run_id")
	if _, err := q.runs.Cancel(q.ctx, key, id, how); err != nil || !q.flag("wait") {
		return noBody(http.StatusAccepted), err
	}
	if _, err := q.runs.Wait(q.ctx, &runs.Run{Key: key, ID: id}); err != nil && !runs.IsNotFound(err) {
		return nil, err
	}
	return noBody(http.StatusNoContent), nil
}

type cancelBody struct {
	ThreadID string   `json:"thread_id,omitempty"`
	RunIDs   []string `json:"run_ids,omitempty"`
	Status   string   `json:"status,omitempty"`
}

func (q *request) cancelRuns() (any, error) {
	var b cancelBody
	how, err := q.cancelAction()
	if err = cmp.Or(err, q.decode(&b)); err != nil {
		return nil, err
	}
	if b.ThreadID == "" && b.Status == "" && len(b.RunIDs) == 0 {
		return nil, invalid("say which runs to cancel: by thread_id and run_ids, or by status")
	}
	if b.Status, err = oneOf("status", b.Status, "all", "pending", "running"); err != nil {
		return nil, err
	}
	if b.ThreadID != "" {
		if _, err := q.runs.Thread(q.ctx, q.key(b.ThreadID)); err != nil {
			return nil, err
		}
	}
	unfinished, err := q.runs.ActiveRuns(q.ctx, q.key(b.ThreadID))
	for _, run := range slices.Backward(unfinished) { // so that none starts when another stops
		if (b.Status == "all" || b.Status == string(run.Status)) && (len(b.RunIDs) == 0 || slices.Contains(b.RunIDs, run.ID)) {
			if _, err := q.runs.Cancel(q.ctx, run.Key, run.ID, how); err != nil && !runs.IsNotFound(err) {
				return nil, err
			}
		}
	}
	return noBody(http.StatusNoContent), err
}
