package cli

import (
	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/recording/trace"
	"github.com/weft/weft/store"
)

func (p *program) usageCommand() *cobra.Command {
	var asJSON bool
	var days store.UsageQuery
	cmd := &cobra.Command{
		Use: "usage", Short: "Sum tokens and cost by day, owner, agent and model", Args: arguments(),
		Long: "Sum tokens and cost by day (UTC), owner, agent and model. All owners are shown, unless --user names one.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := days.Validate(); err != nil {
				return usageError{err}
			}
			if days.To != "" && days.From > days.To {
				return usagef("--since %s is after --until %s", days.From, days.To)
			}
			db, err := p.existingStore(cmd.Context())
			if err != nil {
				return err
			}
			owners := []string{p.flags.user}
			if _, absent := db.(*store.Memory); !absent && !cmd.Flags().Changed("user") {
				owners, err = trace.Owners(cmd.Context(), db)
				if err != nil {
					return err
				}
			}
			report, err := trace.Spending(cmd.Context(), db, owners, days)
			switch {
			case err != nil:
				return err
			case asJSON:
				return p.printJSON(report)
			case len(report.Rows) == 0:
				p.notef("There are no model calls to sum.")
				return nil
			}
			return p.printColumns(report.Table())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringVar(&days.From, "since", "", "the first `DAY`, as YYYY-MM-DD")
	cmd.Flags().StringVar(&days.To, "until", "", "the last `DAY`, as YYYY-MM-DD")
	return cmd
}
