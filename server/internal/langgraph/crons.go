package langgraph

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
)

type cronBody struct {
	runBody
	Schedule       string     `json:"schedule"`
	Timezone       string     `json:"timezone,omitempty"`
	EndTime        *time.Time `json:"end_time,omitempty"`
	Enabled        *bool      `json:"enabled,omitempty"`
	OnRunCompleted string     `json:"on_run_completed,omitempty"`
}

func (q cronRoutes) createCron() (any, error) {
	c := &runs.Cron{Payload: map[string]json.RawMessage{}}
	if q.Path("thread_id") != "" {
		t, err := q.thread()
		if err != nil {
			return nil, err
		}
		c.Thread = t.Key.ID
	}
	return q.saveCron(c)
}

func (q cronRoutes) patchCron() (any, error) {
	c, err := q.Runs.Cron(q.Ctx, q.User.Owner, q.Path("cron_id"))
	if err != nil {
		return nil, err
	}
	return q.saveCron(c)
}

// saveCron lays the body over what the cron was made from, and checks the whole
// anew, under the role that the user has now.
func (q cronRoutes) saveCron(c *runs.Cron) (any, error) {
	var patch map[string]json.RawMessage
	if err := q.Decode(&patch); err != nil {
		return nil, err
	}
	maps.Copy(c.Payload, patch)
	whole, _ := jsonx.Marshal(c.Payload) // it is JSON already
	if len(whole) > maxAssistantBytes {
		return nil, refusal.TooLarge.Errorf("a cron may have %d bytes at most", maxAssistantBytes)
	}
	var b cronBody
	if err := httpx.DecodeJSON("the body", whole, &b); err != nil {
		return nil, err
	}
	after, err := httpx.OneOf("on_run_completed", b.OnRunCompleted, "delete", "keep")
	if err != nil {
		return nil, err
	}
	c.Spec, err = q.spec(&b.runBody)
	if err != nil {
		return nil, err
	}
	c.Schedule, c.Timezone, c.KeepThreads = b.Schedule, b.Timezone, after == "keep"
	c.Disabled, c.End = b.Enabled != nil && !*b.Enabled, cmp.Or(b.EndTime, new(time.Time)).UTC()
	if year := c.End.Year(); year < 0 || year > 9999 {
		return nil, refusal.Invalid.Errorf("end_time must be in the years 0 to 9999")
	}
	if err := q.Schedule(q.Ctx, c); err != nil {
		return nil, err
	}
	return cronObject(c), nil
}

func cronObject(c *runs.Cron) object {
	out := object{
		"cron_id": c.ID, "assistant_id": c.Spec.AssistantID, "user_id": c.Owner, "schedule": c.Schedule, "timezone": cmp.Or(c.Timezone, "UTC"),
		"enabled": !c.Disabled, "payload": c.Payload, "metadata": conversation.Overlay(nil, c.Spec.Metadata), "created_at": c.Created, "updated_at": c.Updated,
		"thread_id": nil, "end_time": nil, "next_run_date": nil, "on_run_completed": "delete",
	}
	if c.Thread != "" {
		out["thread_id"] = c.Thread
	}
	if c.KeepThreads {
		out["on_run_completed"] = "keep"
	}
	if !c.End.IsZero() {
		out["end_time"] = c.End
	}
	if !c.Next.IsZero() {
		out["next_run_date"] = c.Next
	}
	return out
}

func (q cronRoutes) getCron() (any, error) {
	c, err := q.Runs.Cron(q.Ctx, q.User.Owner, q.Path("cron_id"))
	if err != nil {
		return nil, err
	}
	return cronObject(c), nil
}

func (q cronRoutes) deleteCron() (any, error) {
	return httpx.NoBody(http.StatusNoContent), q.Runs.DeleteCron(q.Ctx, q.User.Owner, q.Path("cron_id"))
}

type cronSearch struct {
	listing
	AssistantID string         `json:"assistant_id,omitempty"`
	ThreadID    string         `json:"thread_id,omitempty"`
	Enabled     *bool          `json:"enabled,omitempty"`
	Metadata    map[string]any `json:"metadata,omitempty"`
}

func (q cronRoutes) findCrons(b *cronSearch) ([]object, error) {
	if err := cmp.Or(q.Decode(b), b.check("created_at", "updated_at", "cron_id", "assistant_id", "thread_id", "next_run_date", "end_time")); err != nil {
		return nil, err
	}
	if g := q.Registry.Graphs[b.AssistantID]; g != nil {
		b.AssistantID = g.AssistantID()
	}
	all, err := q.Runs.Crons(q.Ctx, q.User.Owner)
	var found []object
	for _, c := range all {
		if cmp.Or(b.AssistantID, c.Spec.AssistantID) == c.Spec.AssistantID && cmp.Or(b.ThreadID, c.Thread) == c.Thread &&
			(b.Enabled == nil || *b.Enabled != c.Disabled) && runs.Contains(c.Spec.Metadata, b.Metadata) {
			found = append(found, cronObject(c))
		}
	}
	return found, err
}

func (q cronRoutes) searchCrons() (any, error) {
	var b cronSearch
	found, err := q.findCrons(&b)
	if err != nil {
		return nil, err
	}
	return q.page(b.listing, found), nil
}

func (q cronRoutes) countCrons() (any, error) {
	found, err := q.findCrons(new(cronSearch))
	return len(found), err
}
