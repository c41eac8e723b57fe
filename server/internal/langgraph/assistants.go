package langgraph

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
)

type assistantBody struct {
	GraphID     string         `json:"graph_id,omitempty"`
	AssistantID string         `json:"assistant_id,omitempty"`
	Name        string         `json:"name,omitempty"`
	Description *string        `json:"description,omitempty"`
	Config      map[string]any `json:"config,omitempty"`
	Context     map[string]any `json:"context,omitempty"`
	Metadata    map[string]any `json:"metadata,omitempty"`
	IfExists    string         `json:"if_exists,omitempty"`
}

// maxAssistantBytes is the largest body that describes an assistant or a cron.
const maxAssistantBytes = 256 << 10

// readAssistant decodes and checks the body of a creation or a change.
func (q assistantRoutes) readAssistant() (*assistantBody, error) {
	var b assistantBody
	var config conversation.Settings
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	switch {
	case len(q.Body) > maxAssistantBytes:
		return nil, refusal.TooLarge.Errorf("an assistant may have %d bytes at most", maxAssistantBytes)
	case b.GraphID != "" && q.Registry.Graphs[b.GraphID] == nil:
		return nil, refusal.Missing("graph")
	case jsonx.Convert(b.Config, &config) != nil || config.RecursionLimit < 0:
		return nil, refusal.Invalid.Errorf("config has an object configurable, a list of tags, and a recursion_limit that is not negative")
	}
	if g := q.Registry.Graphs[b.GraphID]; g != nil {
		if err := g.Admit(q.User); err != nil {
			return nil, err
		}
	}
	return &b, q.MaySet(b.Context, ownSettings(config.Configurable))
}

// applyTo sets what the body gives. Metadata is merged, and the rest replaced.
func (b *assistantBody) applyTo(a *registry.Assistant) {
	a.GraphID, a.Name, a.Description = cmp.Or(b.GraphID, a.GraphID), cmp.Or(b.Name, a.Name), cmp.Or(b.Description, a.Description)
	a.Metadata = conversation.Overlay(a.Metadata, b.Metadata)
	if b.Config != nil {
		a.Config = b.Config
	}
	if b.Context != nil {
		a.Context = b.Context
	}
}

func (q assistantRoutes) createAssistant() (any, error) {
	b, err := q.readAssistant()
	if err != nil {
		return nil, err
	}
	ifExists, err := httpx.OneOf("if_exists", b.IfExists, "raise", "do_nothing")
	a := &registry.Assistant{ID: cmp.Or(b.AssistantID, runs.NewID()), Name: "Untitled", Config: object{}, Context: object{}}
	b.applyTo(a)
	switch {
	case err != nil:
		return nil, err
	case a.GraphID == "":
		return nil, refusal.Invalid.Errorf("graph_id is missing")
	case !isUUID(a.ID):
		return nil, refusal.Invalid.Errorf("assistant_id must be a UUID")
	}
	created, err := q.Registry.CreateAssistant(q.Ctx, q.User.Owner, a)
	switch {
	case created || err != nil:
		return a, err
	case ifExists == "raise":
		return nil, refusal.Conflict.Errorf("the assistant exists already; use another id, or if_exists: do_nothing")
	}
	return q.assistant(a.ID)
}

// assistant returns one of the user's own, or that of a graph which they may run.
func (q assistantRoutes) assistant(id string) (*registry.Assistant, error) {
	a, err := q.Registry.Assistant(q.Ctx, q.User.Owner, id)
	if err != nil {
		return nil, err
	}
	if g := q.Registry.Graphs[a.GraphID]; g != nil && g.AssistantID() == a.ID {
		return a, g.Admit(q.User)
	}
	return a, nil
}

func (q assistantRoutes) getAssistant() (any, error) {
	return q.assistant(q.Path("assistant_id"))
}

func (q assistantRoutes) patchAssistant() (any, error) {
	b, err := q.readAssistant()
	if err != nil {
		return nil, err
	}
	return q.Registry.UpdateAssistant(q.Ctx, q.User.Owner, q.Path("assistant_id"), b.applyTo)
}

func (q assistantRoutes) deleteAssistant() (any, error) {
	id := q.Path("assistant_id")
	if err := q.Registry.DeleteAssistant(q.Ctx, q.User.Owner, id, runs.DeleteCronsOf); err != nil || !q.Flag("delete_threads") {
		return httpx.NoBody(http.StatusNoContent), err
	}
	threads, err := q.Runs.FindThreads(q.Ctx, q.User.Owner, runs.ThreadQuery{Metadata: map[string]any{transcript.KeyAssistant: id}, SortBy: "id"})
	for _, t := range threads {
		if err := q.Runs.DeleteThread(q.Ctx, t.Key); err != nil && !refusal.IsMissing(err) {
			return nil, err
		}
	}
	return httpx.NoBody(http.StatusNoContent), err
}

type assistantSearch struct {
	listing
	GraphID  string         `json:"graph_id,omitempty"`
	Name     string         `json:"name,omitempty"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

func (q assistantRoutes) findAssistants(b *assistantSearch) ([]object, error) {
	if err := cmp.Or(q.Decode(b), b.check("created_at", "updated_at", "assistant_id", "graph_id", "name")); err != nil {
		return nil, err
	}
	all, err := q.Registry.Assistants(q.Ctx, q.User)
	var found []object
	for _, a := range all {
		if cmp.Or(b.GraphID, a.GraphID) == a.GraphID && strings.Contains(strings.ToLower(a.Name), strings.ToLower(b.Name)) && runs.Contains(a.Metadata, b.Metadata) {
			found = append(found, object{
				"assistant_id": a.ID, "graph_id": a.GraphID, "name": a.Name, "description": a.Description, "version": a.Version,
				"config": a.Config, "context": a.Context, "metadata": a.Metadata, "created_at": a.Created, "updated_at": a.Updated,
			})
		}
	}
	return found, err
}

func (q assistantRoutes) searchAssistants() (any, error) {
	var b assistantSearch
	found, err := q.findAssistants(&b)
	if err != nil {
		return nil, err
	}
	return q.page(b.listing, found), nil
}

func (q assistantRoutes) countAssistants() (any, error) {
	found, err := q.findAssistants(new(assistantSearch))
	return len(found), err
}

type versionSearch struct {
	httpx.Paging
	Metadata map[string]any `json:"metadata,omitempty"`
}

func (q assistantRoutes) listVersions() (any, error) {
	var b versionSearch
	a, err := q.assistant(q.Path("assistant_id"))
	err = cmp.Or(err, q.Decode(&b), b.Check())
	if err != nil {
		return nil, err
	}
	versions, err := q.Registry.Versions(q.Ctx, q.User.Owner, a)
	return httpx.Cut(q.Request, b.Paging, slices.DeleteFunc(versions, func(v *registry.Assistant) bool { return !runs.Contains(v.Metadata, b.Metadata) })), err
}

type versionBody struct {
	Version int32 `json:"version"`
}

func (q assistantRoutes) setVersion() (any, error) {
	var b versionBody
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	return q.Registry.SetVersion(q.Ctx, q.User.Owner, q.Path("assistant_id"), int(b.Version))
}
