package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

func (p *program) factsCommand() *cobra.Command {
	return group("facts", "List, correct and forget what agents remember about the user",
		p.listFactsCommand(), p.editFactCommand(), p.deleteFactsCommand())
}

// factInfo is a fact, as --json gives it.
type factInfo struct {
	ID      string    `json:"id"`
	Fact    string    `json:"fact"`
	Updated time.Time `json:"updated_at"`
}

// factOf reads an item of agent.Remember. One of another shape shows as its JSON.
func factOf(item store.Item) factInfo {
	value := struct{ Fact string }{string(item.Value)}
	_ = json.Unmarshal(item.Value, &value)
	id := strings.Join(slices.Concat(item.Namespace[1:], []string{item.Key}), ".")
	return factInfo{id, value.Fact, item.Updated.UTC()}
}

// facts returns the database and the user's facts in it, the latest first.
func (p *program) facts(ctx context.Context) (store.Store, []store.Item, error) {
	const pageSize = 1000
	db, err := p.existingStore(ctx)
	if err != nil {
		return nil, nil, err
	}
	var all []store.Item
	for {
		query := store.ItemQuery{Prefix: []string{"facts"}, Limit: pageSize, Offset: len(all)}
		page, err := db.SearchItems(ctx, p.flags.user, query)
		all = append(all, page...)
		if err != nil || len(page) < pageSize {
			return db, all, err
		}
	}
}

// selectFacts returns the facts with these ids. One unknown id fails the whole.
func (p *program) selectFacts(ctx context.Context, ids []string) (store.Store, []store.Item, error) {
	db, all, err := p.facts(ctx)
	if err != nil {
		return nil, nil, err
	}
	var selected []store.Item
	for _, id := range union(ids, nil) {
		i := slices.IndexFunc(all, func(item store.Item) bool { return factOf(item).ID == id })
		if i < 0 {
			return nil, nil, fmt.Errorf("the user %q has no fact with the id %.80q; see `%s facts list`", p.flags.user, id, p.name)
		}
		selected = append(selected, all[i])
	}
	return db, selected, nil
}

func (p *program) listFactsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the user's facts, the latest first", Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, items, err := p.facts(cmd.Context())
			if err != nil {
				return err
			}
			infos, rows := []factInfo{}, [][]string{{"ID", "UPDATED", "FACT"}}
			for _, item := range items {
				info := factOf(item)
				infos = append(infos, info)
				rows = append(rows, []string{info.ID, info.Updated.Local().Format(timeLayout), info.Fact})
			}
			switch {
			case asJSON:
				return p.printJSON(infos)
			case len(infos) == 0:
				p.notef("Nothing is remembered about the user %q.", p.flags.user)
				return nil
			}
			return p.printColumns(rows)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON array")
	return cmd
}

func (p *program) editFactCommand() *cobra.Command {
	return &cobra.Command{
		Use: "edit ID TEXT", Short: "Correct a fact", Args: arguments("ID", "TEXT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := strings.TrimSpace(args[1])
			if text == "" {
				return usagef("the text is empty; to forget a fact, use `%s facts delete`", p.name)
			}
			db, items, err := p.selectFacts(cmd.Context(), args[:1])
			if err != nil {
				return err
			}
			if err := p.rewriteFact(cmd.Context(), db, items[0], text); err != nil {
				return err
			}
			return p.printf("Corrected the fact.\n")
		},
	}
}

// rewriteFact gives a fact a new text, and a new embedding if the file names a model for that.
func (p *program) rewriteFact(ctx context.Context, db store.Store, item store.Item, text string) error {
	file, err := p.configFile(config.LoadOutline)
	if err != nil {
		return err
	}
	db, err = p.openRuntime(file, config.Options{}).WrapStore(db)
	if err != nil {
		return err
	}
	item.Vector = nil
	item.Value, err = jsonx.Marshal(map[string]string{"fact": text})
	if err != nil {
		return err
	}
	return db.PutItem(ctx, p.flags.user, item)
}

func (p *program) deleteFactsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "delete ID...", Aliases: []string{"rm", "forget"}, Short: "Forget facts for good",
		RunE: func(cmd *cobra.Command, ids []string) error {
			if len(ids) == 0 {
				return usagef("give the ids of facts; see `%s facts list`", p.name)
			}
			db, items, err := p.selectFacts(cmd.Context(), ids)
			if err != nil {
				return err
			}
			for _, item := range items {
				if err := db.DeleteItem(cmd.Context(), p.flags.user, item.Namespace, item.Key); err != nil {
					return err
				}
			}
			return p.printf("Forgot %s.\n", counted(len(items), "fact"))
		},
	}
}
