package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/recording/archive"
)

func (p *program) importCommand() *cobra.Command {
	var asJSON bool
	var id string
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Load an exported thread as the user's own, and print its id", Args: arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := p.key(id).Validate(); err != nil && id != "" {
				return usageError{err}
			}
			j, err := p.readExport(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if id == "" {
				id = j.Thread.Key.ID
			}
			db, err := p.store(cmd.Context())
			if err != nil {
				return err
			}
			switch err := archive.Import(cmd.Context(), db, j, p.key(id)); {
			case errors.Is(err, archive.ErrExists):
				return fmt.Errorf("%w, and is unchanged; give the import another id with --thread", err)
			case err != nil:
				return err
			case asJSON:
				return p.printJSON(map[string]any{"thread_id": id})
			}
			return p.printf("%s\n", id)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringVar(&id, "thread", "", "the new thread's `ID` (default the one in the file)")
	return cmd
}

// readExport reads an exported thread from a file or, for "-", from stdin.
func (p *program) readExport(ctx context.Context, path string) (*journal.Journal, error) {
	if path == "-" {
		return interruptible(ctx, func() (*journal.Journal, error) { return archive.Read(p.stdin) })
	}
	return archive.ReadFile(path)
}
