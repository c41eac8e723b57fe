package registry

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// What one owner may keep.
const (
	maxAssistants = 1000
	maxVersions   = 1000
)

// Assistant is a graph with settings. Its JSON is the wire's.
type Assistant struct {
	ID          string         `json:"assistant_id"`
	GraphID     string         `json:"graph_id"`
	Name        string         `json:"name"`
	Description *string        `json:"description"`
	Config      map[string]any `json:"config"`
	Context     map[string]any `json:"context"`
	Metadata    map[string]any `json:"metadata"`
	Version     int            `json:"version"`
	Created     time.Time      `json:"created_at"`
	Updated     time.Time      `json:"updated_at"`
}

// AssistantID returns the id of the graph's own assistant.
func (g *Graph) AssistantID() string { return transcript.AssistantID(g.ID) }

// assistant returns the graph's own, which everybody sees and nobody changes.
func (g *Graph) assistant() *Assistant {
	epoch := time.Unix(0, 0).UTC()
	a := &Assistant{
		ID: g.AssistantID(), GraphID: g.ID, Name: g.ID, Version: 1, Created: epoch, Updated: epoch,
		Config: map[string]any{}, Context: map[string]any{}, Metadata: map[string]any{"created_by": "system"},
	}
	if g.Description != "" {
		a.Description = &g.Description
	}
	return a
}

// builtIn returns the graph that id names, itself or by its assistant, or nil.
func (r *Registry) builtIn(id string) *Graph {
	if g := r.Graphs[id]; g != nil {
		return g
	}
	for _, g := range r.Graphs {
		if g.AssistantID() == id {
			return g
		}
	}
	return nil
}

func findAssistant(c database.Conn, owner, id string) (*Assistant, error) {
	list, err := database.All(c, database.Document[Assistant], `SELECT doc FROM assistants WHERE owner = $1 AND id = $2`, owner, id)
	return refusal.Only("assistant", list, err)
}

// Assistant returns an assistant by its id, or a graph's by the graph's.
func (r *Registry) Assistant(ctx context.Context, owner, id string) (*Assistant, error) {
	if g := r.builtIn(id); g != nil {
		return g.assistant(), nil
	}
	if uuid.Validate(id) != nil {
		return nil, refusal.Missing("assistant")
	}
	return findAssistant(database.Outside(ctx, r.DB), owner, id)
}

// Assistants returns those of the graphs that the user may run, and then the user's own.
func (r *Registry) Assistants(ctx context.Context, user auth.Identity) ([]*Assistant, error) {
	var list []*Assistant
	for _, g := range r.GraphsFor(user) {
		list = append(list, g.assistant())
	}
	own, err := database.All(database.Outside(ctx, r.DB), database.Document[Assistant],
		`SELECT doc FROM assistants WHERE owner = $1 ORDER BY id`, user.Owner)
	return append(list, own...), err
}

// CreateAssistant stores a as version 1, unless its id is taken.
func (r *Registry) CreateAssistant(ctx context.Context, owner string, a *Assistant) (created bool, err error) {
	if r.builtIn(a.ID) != nil {
		return false, nil
	}
	a.Version, a.Created = 1, time.Now().UTC().Truncate(time.Millisecond)
	a.Updated = a.Created
	err = database.Locked(ctx, r.DB, store.Key{Owner: owner}, func(tx database.Tx) error {
		if _, err := findAssistant(tx, owner, a.ID); !refusal.IsMissing(err) {
			return err
		}
		n, err := database.Number(tx, `SELECT count(*) FROM assistants WHERE owner = $1`, owner)
		if err == nil && n >= maxAssistants {
			err = refusal.Invalid.Errorf("you have %d assistants, which is the limit; delete some", n)
		}
		created = err == nil
		if !created {
			return err
		}
		return addVersion(tx, owner, a)
	})
	return created, err
}

func addVersion(tx database.Tx, owner string, a *Assistant) error {
	if _, err := tx.Exec(`INSERT INTO assistant_versions (owner, id, version, doc) VALUES ($1, $2, $3, $4)`, owner, a.ID, a.Version, database.JSON(a)); err != nil {
		return err
	}
	return putAssistant(tx, owner, a)
}

func putAssistant(tx database.Tx, owner string, a *Assistant) error {
	_, err := tx.Exec(`INSERT INTO assistants (owner, id, doc) VALUES ($1, $2, $3) ON CONFLICT (owner, id) DO UPDATE SET doc = $3`, owner, a.ID, database.JSON(a))
	return err
}

// changeAssistant calls change on one of the owner's own assistants.
func (r *Registry) changeAssistant(ctx context.Context, owner, id string, change func(database.Tx, *Assistant) error) (a *Assistant, err error) {
	if r.builtIn(id) != nil {
		return nil, refusal.Forbidden.Errorf("a graph's own assistant is everybody's, and cannot be changed; create one of your own")
	}
	err = database.Locked(ctx, r.DB, store.Key{Owner: owner}, func(tx database.Tx) error {
		a, err = findAssistant(tx, owner, id)
		if err != nil {
			return err
		}
		return change(tx, a)
	})
	return a, err
}

// UpdateAssistant makes what edit leaves of an assistant its newest version.
func (r *Registry) UpdateAssistant(ctx context.Context, owner, id string, edit func(*Assistant)) (*Assistant, error) {
	return r.changeAssistant(ctx, owner, id, func(tx database.Tx, a *Assistant) error {
		last, err := database.Number(tx, `SELECT max(version) FROM assistant_versions WHERE owner = $1 AND id = $2`, owner, id)
		if err != nil {
			return err
		}
		if last >= maxVersions {
			return refusal.Invalid.Errorf("the assistant has %d versions, which is the limit; create a new one", last)
		}
		edit(a)
		a.Version, a.Updated = int(last)+1, time.Now().UTC().Truncate(time.Millisecond)
		return addVersion(tx, owner, a)
	})
}

// SetVersion makes an earlier version of an assistant the current one.
func (r *Registry) SetVersion(ctx context.Context, owner, id string, version int) (*Assistant, error) {
	return r.changeAssistant(ctx, owner, id, func(tx database.Tx, a *Assistant) error {
		list, err := database.All(tx, database.Document[Assistant], `SELECT doc FROM assistant_versions WHERE owner = $1 AND id = $2 AND version = $3`, owner, id, version)
		chosen, err := refusal.Only("version", list, err)
		if err != nil {
			return err
		}
		*a = *chosen
		a.Updated = time.Now().UTC().Truncate(time.Millisecond)
		return putAssistant(tx, owner, a)
	})
}

// Versions returns those of an assistant, the newest first.
func (r *Registry) Versions(ctx context.Context, owner string, a *Assistant) ([]*Assistant, error) {
	if r.builtIn(a.ID) != nil {
		return []*Assistant{a}, nil
	}
	return database.All(database.Outside(ctx, r.DB), database.Document[Assistant], `SELECT doc FROM assistant_versions WHERE owner = $1 AND id = $2 ORDER BY version DESC`, owner, a.ID)
}

// DeleteAssistant removes an assistant, with its versions. also removes, in the same
// transaction, what else depends on it.
func (r *Registry) DeleteAssistant(ctx context.Context, owner, id string, also func(tx database.Tx, owner, id string) error) error {
	_, err := r.changeAssistant(ctx, owner, id, func(tx database.Tx, _ *Assistant) error {
		err := also(tx, owner, id)
		for _, table := range []string{"assistants", "assistant_versions"} {
			if err == nil {
				_, err = tx.Exec(`DELETE FROM `+table+` WHERE owner = $1 AND id = $2`, owner, id)
			}
		}
		return err
	})
	return err
}
