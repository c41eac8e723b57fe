package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
)

// Start accepts a run, if the user may ask for all that is in it.
func (c *Client) Start(ctx context.Context, sub runs.Submission) (*runs.Run, error) {
	accepted, err := c.StartAll(ctx, []runs.Submission{sub})
	if err != nil {
		return nil, err
	}
	return accepted[0], nil
}

// StartAll is Start for several runs, all or none.
func (c *Client) StartAll(ctx context.Context, subs []runs.Submission) ([]*runs.Run, error) {
	for i := range subs {
		sub := &subs[i]
		sub.Key = c.Key(sub.Key.ID)
		if !sub.Create && (sub.Command != nil || sub.From != "") {
			if _, err := c.Thread(ctx, sub.Key.ID); err != nil { // Before anything is said about its state.
				return nil, err
			}
		}
		if err := c.dropEchoes(ctx, sub); err != nil {
			return nil, err
		}
		if err := c.complete(ctx, &sub.Spec); err != nil {
			return nil, err
		}
		if err := c.vet(ctx, sub); err != nil {
			return nil, err
		}
	}
	return c.Runs.Submit(ctx, subs...)
}

// Schedule stores a cron, whose runs are checked under the role that the user has now.
func (c *Client) Schedule(ctx context.Context, cron *runs.Cron) error {
	cron.Owner = c.user.Owner
	if err := c.complete(ctx, &cron.Spec); err != nil {
		return err
	}
	return c.Runs.SaveCron(ctx, cron)
}

// vet refuses at once what the run would refuse when it starts.
func (c *Client) vet(ctx context.Context, sub *runs.Submission) error {
	if err := sub.Key.Validate(); err != nil {
		return err
	}
	if sub.From != "" {
		if _, err := c.Runs.State(ctx, sub.Key, sub.GraphID, sub.From); err != nil {
			return err
		}
	}
	_, err := c.Runs.Vet(ctx, sub.Key, sub.RunID(), &sub.Spec)
	return err
}

// Settings are what an assistant's Config, or a request's, gives a run.
type Settings struct {
	Configurable   map[string]any `json:"configurable,omitempty"`
	RecursionLimit int            `json:"recursion_limit,omitempty"`
	Tags           []string       `json:"tags,omitempty"`
}

// complete checks a spec against its graph and the user's role, and lays it over
// its assistant's settings.
func (c *Client) complete(ctx context.Context, spec *runs.Spec) error {
	assistant, g, err := c.Agent(ctx, spec.AssistantID)
	if err != nil {
		return err
	}
	var saved Settings
	err = cmp.Or(jsonx.Convert(assistant.Config, &saved), checkOptions(g, spec), c.MaySet(spec.Context, spec.Configurable))
	if err != nil {
		return err
	}
	if err := takeInlineFiles(g, spec); err != nil {
		return err
	}
	spec.AssistantID, spec.GraphID, spec.By, spec.Approver = assistant.ID, g.ID, c.user, ""
	spec.Context = Overlay(assistant.Context, spec.Context)
	spec.Configurable = Overlay(saved.Configurable, spec.Configurable)
	spec.Tags = slices.Concat(saved.Tags, spec.Tags)
	spec.RecursionLimit = cmp.Or(spec.RecursionLimit, saved.RecursionLimit)
	spec.Strategy = cmp.Or(spec.Strategy, runs.Enqueue)
	if !c.user.Has(auth.Developer) {
		if err := c.restrict(g, spec); err != nil {
			return err
		}
	}
	cmd, err := spec.Build()
	if err != nil {
		return err
	}
	return g.App.Validate(cmd)
}

func checkOptions(g *registry.Graph, spec *runs.Spec) error {
	for _, name := range slices.Concat(spec.BreakBefore, spec.BreakAfter) {
		if name != "*" && !slices.ContainsFunc(g.Shape.Nodes, func(n weft.ShapeNode) bool { return n.Name == name }) {
			return refusal.Invalid.Errorf("a breakpoint names %.80q, which is not a node of %s", name, g.ID)
		}
	}
	if spec.RecursionLimit < 0 {
		return refusal.Invalid.Errorf("recursion_limit cannot be negative")
	}
	return nil
}

// Overlay returns a new map with the keys of base, and then those of over.
func Overlay(base, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

// MaySet refuses an ordinary user's settings, which a graph may make prompts of.
func (c *Client) MaySet(context, configurable map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(Overlay(context, configurable))) {
		if !slices.Contains(c.cfg.UserSettings, key) {
			return c.Need("setting " + key[:min(len(key), 80)] + " in context or config.configurable")
		}
	}
	return nil
}

// restrict holds an ordinary user to what is theirs to say. They may add messages
// of their own. Beside those they may only write what the graph declares as Input,
// or any field if it is no chat, and never past a reducer.
func (c *Client) restrict(g *registry.Graph, spec *runs.Spec) (err error) {
	// What a crash loses would be paid for again, and missing from the ledger.
	spec.Durability = weft.Sync
	if cmd := spec.Command; cmd != nil && (cmd.Update != nil || cmd.Goto != nil) {
		return c.Need("a command's update or goto")
	}
	if spec.Input == nil {
		return nil
	}
	var input journal.Values
	if err := json.Unmarshal(spec.Input, &input); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(input)) {
		var object journal.Values
		switch {
		case json.Unmarshal(input[name], &object) == nil && object[journal.OverwriteKey] != nil:
			err = c.Need("overwriting " + name)
		case g.IsConversation(name):
			input[name], err = c.ownMessages(input[name])
		case g.IsChat() && !g.Takes(name):
			err = c.Need("writing " + name)
		}
		if err != nil {
			return err
		}
	}
	spec.Input, err = jsonx.Marshal(input)
	return err
}

func (c *Client) ownMessages(raw json.RawMessage) (json.RawMessage, error) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		items = []json.RawMessage{raw}
	}
	own := []llm.Message{}
	for _, item := range items {
		var removal journal.Removal
		if json.Unmarshal(item, &removal) == nil && removal.Type == journal.RemoveType {
			return nil, c.Need("removing a message")
		}
		var m llm.Message
		if err := json.Unmarshal(item, &m); err != nil {
			return nil, refusal.Invalid.Errorf("a message is not valid: %v", err)
		}
		if m.Role != llm.RoleUser {
			return nil, c.Need("sending a message of the role " + string(m.Role))
		}
		own = append(own, llm.Message{ID: m.ID, Role: m.Role, Content: m.Content, Images: m.Images, Files: m.Files})
	}
	return jsonx.Marshal(own)
}
