package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

func (p *program) repairCommand() *cobra.Command {
	return &cobra.Command{
		Use: "repair ID", Short: "Cut a damaged thread back to its last sound checkpoint", Args: arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			db, thread, err := p.existingThread(ctx, args[0])
			if err == nil {
				err = requireNoRun(ctx, db, thread.Key)
			}
			if err != nil {
				return err
			}
			j, lost, err := journal.Repair(ctx, db, thread.Key)
			switch {
			case err != nil:
				return err
			case lost == 0:
				p.notef("The thread is sound, and has not been changed.")
			default:
				p.notef("Cut off %d of %d rows. The thread now ends at step %d; see it with: %s",
					lost, thread.Version.Rows, j.Root.Head.Step, p.hint("threads show", args[0]))
			}
			return nil
		},
	}
}

// findDamage reads the threads of all users, and returns an error that names those
// that are damaged.
func findDamage(ctx context.Context, db store.Store) error {
	const mostNamed = 10
	sql, ok := database.Of(db)
	if !ok {
		return nil
	}
	keys, err := database.All(database.Outside(ctx, sql), func(r database.Row) (key store.Key, err error) {
		err = r.Scan(&key.Owner, &key.ID)
		return key, err
	}, `SELECT owner, id FROM threads ORDER BY owner, id`)
	if err != nil {
		return err
	}
	var names []string
	for _, key := range keys {
		_, err := journal.Read(ctx, db, key)
		if errors.Is(err, store.ErrDamaged) || errors.Is(err, journal.ErrCorrupt) {
			names = append(names, fmt.Sprintf("%q of the user %q", key.ID, key.Owner))
		} else if err != nil {
			return err
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d threads are damaged: %s; restore an earlier backup, or use `threads repair` or `threads delete` on each",
		len(names), len(keys), strings.Join(names[:min(len(names), mostNamed)], ", "))
}
