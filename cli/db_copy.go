package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/dbcopy"
)

func (p *program) dbCopyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "copy FROM TO", Short: "Copy everything into an empty database, and check the copy",
		Long: "Copy all owners' threads, items and usage, and the server's tables, into an empty database.\n" +
			"FROM and TO are each a SQLite file or a postgres:// URL. Stop what writes to FROM first.\n" +
			"A copy that fails leaves TO empty.",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 { // not quoted, as it may hold a password
				return fmt.Errorf("there are %d arguments; give FROM and TO", len(args))
			}
			return arguments("FROM", "TO")(cmd, args)
		},
		PreRunE: forAllUsers,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			for i, name := range args {
				var err error
				args[i], err = p.locate(name, "")
				if err != nil {
					return err
				}
			}
			if args[0] == args[1] || sameFile(args[0], args[1]) {
				return usagef("FROM and TO are the same database")
			}
			if !isURL(args[0]) {
				if _, err := os.Stat(args[0]); err != nil {
					return fmt.Errorf("there is no database to copy: %w", err)
				}
			}
			from, err := p.openDatabase(ctx, args[0], openOptions{mustExist: true})
			if err != nil {
				return err
			}
			to, err := p.openDatabase(ctx, args[1], openOptions{})
			if err != nil {
				return err
			}
			shown := time.Now()
			counts, err := dbcopy.Copy(ctx, from, to, func(at dbcopy.Progress) {
				if at.Done == at.Total || time.Since(shown) > time.Second {
					shown = time.Now()
					p.notef("%s: %d of %d rows", at.Table, at.Done, at.Total)
				}
			})
			switch {
			case err != nil:
				return err
			case asJSON:
				return p.printJSON(map[string]any{"rows": counts})
			}
			return p.printf("Copied and checked. Threads: %d, runs: %d, items: %d.\n", counts["threads"], counts["runs"], counts["items"])
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}
