package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/store"
)

func (p *program) signalCommand() *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use: "signal ID NAME [JSON]", Short: "Send a signal to a thread that waits for it, or will",
		Long: "Send a signal to a thread of the --user. It is kept until the thread waits for it.\n" +
			"The value is JSON, @FILE, or - for standard input; by default it is null.\n" +
			"A server goes on with its own threads by itself; for any other, use resume.",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) >= 3 {
				return arguments("ID", "NAME", "JSON")(cmd, args)
			}
			return arguments("ID", "NAME")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, id, valueJSON := cmd.Context(), args[0], "null"
			if len(args) == 3 {
				valueJSON = args[2]
			}
			value, err := p.readJSON(ctx, "the value", valueJSON)
			if err != nil {
				return err
			}
			db, err := p.existingStore(ctx)
			if err != nil {
				return err
			}
			err = weft.Signal(ctx, db, p.key(id), args[1], value, &weft.SignalOptions{IdempotencyKey: key})
			if errors.Is(err, store.ErrInvalid) {
				return usageError{err}
			}
			if err != nil {
				return err
			}
			switch thread, err := db.Thread(ctx, p.key(id)); {
			case errors.Is(err, store.ErrNotFound):
				p.notef("The signal is kept, but the user %q has no thread %q yet.", p.flags.user, id)
			case thread.Metadata[transcript.KeyAssistant] == nil:
				p.notef("The signal is kept. Go on with: %s", p.hint("resume", id))
			default:
				p.notef("The signal is kept, and the server goes on with the thread if it waits for it.")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&key, "idempotency-key", "", "a `KEY` that makes it safe to send the signal again")
	return cmd
}
