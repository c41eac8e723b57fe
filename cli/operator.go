package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/database/overview"
)

// operatorCommand works on the database itself, so it needs no server and no token.
func (p *program) operatorCommand() *cobra.Command {
	return group("operator", "See what fails for all users; stop runs, and set limits",
		p.failuresCommand(), p.unfinishedCommand(), p.stopCommand(), p.limitsCommand())
}

func (p *program) failuresCommand() *cobra.Command {
	var flags reportFlags
	var most int
	var long time.Duration
	cmd := &cobra.Command{
		Use: "failures", Short: "List a server's failed, limited and long-waiting runs", Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if err := flags.check(cmd, p); err != nil {
				return err
			}
			if most < 1 || long < 0 {
				return usagef("--limit must be at least 1, and --waiting-for not negative")
			}
			db, err := p.existingStore(ctx)
			if err != nil {
				return err
			}
			failures, failuresErr := overview.Failures(ctx, db, flags.query, most, 0)
			waiting, err := overview.LongWaiting(ctx, db, flags.query, long, most)
			if err := cmp.Or(failuresErr, err); err != nil {
				return err
			}
			if len(failures) == most || len(waiting) == most {
				p.notef("There may be more than these; raise --limit to see them.")
			}
			return p.printRuns(flags, slices.Concat(failures, waiting), "No run has failed, met a limit or waited for long.")
		},
	}
	flags.add(cmd)
	flags.addDays(cmd)
	cmd.Flags().IntVar(&most, "limit", 100, "list at most `N` failures, and as many waiting runs")
	cmd.Flags().DurationVar(&long, "waiting-for", overview.LongWait, "the `TIME` after which a run counts as waiting")
	return cmd
}

func (p *program) unfinishedCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use: "runs", Short: "List a server's unfinished runs", Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(cmd, p); err != nil {
				return err
			}
			db, err := p.existingStore(cmd.Context())
			if err != nil {
				return err
			}
			runs, err := overview.Unfinished(cmd.Context(), db, flags.query, -1)
			if err != nil {
				return err
			}
			return p.printRuns(flags, runs, "No run is unfinished.")
		},
	}
	flags.add(cmd)
	return cmd
}

func (p *program) printRuns(flags reportFlags, runs []overview.Run, none string) error {
	table := [][]string{{"at", "run_id", "owner", "agent", "model", "node", "kind", "cause"}}
	for _, r := range runs {
		table = append(table, []string{r.At.Format(time.DateTime), r.ID, r.Owner, r.Agent, r.Model, r.Node, string(r.Kind), r.Name})
	}
	switch {
	case flags.asJSON:
		return p.printJSON(map[string]any{"runs": append([]overview.Run{}, runs...)})
	case flags.asCSV:
		return p.printCSV(table)
	case len(runs) == 0:
		p.notef("%s", none)
		return nil
	}
	table[0] = strings.Split("AT (UTC),RUN,OWNER,AGENT,MODEL,NODE,KIND,CAUSE", ",")
	for _, row := range table {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
	}
	return p.printColumns(table)
}

// serversDatabase returns the database for an order to its servers, and makes none.
func (p *program) serversDatabase(ctx context.Context) (database.DB, error) {
	s, err := p.existingStore(ctx)
	if err != nil {
		return nil, err
	}
	db, ok := database.Of(s)
	if !ok {
		return nil, errors.New("the database does not exist; name the server's with --db or WEFT_DB")
	}
	return db, nil
}

func (p *program) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop RUN", Short: "Stop any user's run, and keep its finished steps", Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			db, err := p.serversDatabase(cmd.Context())
			if err != nil {
				return err
			}
			owner, err := overview.Stop(cmd.Context(), db, args[0])
			if err != nil {
				return fmt.Errorf("%w; `%s operator runs` lists them", err, p.name)
			}
			p.notef("The run of %q is told to stop. A server that is up sees that within a second.", owner)
			return nil
		},
	}
}
