package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

func (p *program) forkCommand() *cobra.Command {
	var asJSON bool
	var at string
	cmd := &cobra.Command{
		Use: "fork ID [NEW_ID]", Short: "Copy a thread, as it is or as it was, and print the copy's id",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return arguments("ID")(cmd, args)
			}
			return arguments("ID", "NEW_ID")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, id := cmd.Context(), append(args, uuid.NewString())[1]
			if err := p.key(id).Validate(); err != nil {
				return usageError{err}
			}
			db, thread, err := p.existingThread(ctx, args[0])
			if err != nil {
				return err
			}
			if at == "" {
				err = weft.Copy(ctx, db, thread.Key, id)
			} else {
				err = p.forkAt(ctx, db, thread, at, id)
			}
			if err != nil {
				return err
			}
			p.notef("Go on from there with `%s`, or send it a message.", p.hint("resume", id))
			if asJSON {
				return p.printJSON(map[string]any{"thread_id": id})
			}
			return p.printf("%s\n", id)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringVar(&at, "at", "", "set the copy back to this `CHECKPOINT`; what followed it runs afresh")
	return cmd
}

// forkAt copies a thread, and starts a branch of the copy at a checkpoint.
func (p *program) forkAt(ctx context.Context, db store.Store, thread store.Thread, at, id string) error {
	j, err := journal.Read(ctx, db, thread.Key)
	if err != nil {
		return err
	}
	if _, err := p.findCheckpoint(j, at); err != nil {
		return err
	}
	app, err := p.threadGraph(thread)
	if err != nil {
		return fmt.Errorf("--at needs the thread's graph: %w", err)
	}
	if err := weft.Copy(ctx, db, thread.Key, id); err != nil {
		return err
	}
	// A run that is drained from the start makes the branch, and runs no node.
	drained := make(chan struct{})
	close(drained)
	_, err = app.Thread(db, p.key(id)).Invoke(ctx, nil, &weft.RunOptions{From: at, Drain: drained, Context: p.cfg.Context})
	if err == nil || errors.Is(err, weft.ErrDrained) {
		return nil
	}
	return cmp.Or(db.Delete(context.WithoutCancel(ctx), p.key(id)), err)
}
