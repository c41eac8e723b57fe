package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (p *program) dbUpgradeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "upgrade", Short: "Bring the database to this version's format", Args: arguments(),
		Long: "Bring the database to this version's format. Back it up first, as there is no other way back,\n" +
			"and stop every program that uses it.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			name, err := p.databaseName()
			if err != nil {
				return err
			}
			if isMissing(name) {
				return fmt.Errorf("there is no database at %s; name one with --db or WEFT_DB", name)
			}
			if _, err := p.openDatabase(cmd.Context(), name, openOptions{mustExist: true}); err != nil {
				return err
			}
			return p.printf("The database is up to date.\n")
		},
	}
}
