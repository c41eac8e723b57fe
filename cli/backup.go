package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store/sqlite"
)

func (p *program) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the whole database to a new file, also while a server runs", Args: arguments("FILE"),
		PreRunE: forAllUsers,
		RunE:    func(cmd *cobra.Command, args []string) error { return p.backup(cmd.Context(), args[0]) },
	}
}

// backup never opens the database as a store, which would upgrade the very thing
// that is to be kept from before an upgrade.
func (p *program) backup(ctx context.Context, path string) error {
	name, err := p.databaseName()
	if err != nil {
		return err
	}
	if isURL(name) {
		return errors.New("back up a Postgres database with pg_dump, or copy it to a SQLite file with `db copy`")
	}
	if isMissing(name) {
		return fmt.Errorf("there is no database at %s; name one with --db or WEFT_DB", name)
	}
	if err := sqlite.BackupFile(ctx, name, path); err != nil {
		return err
	}
	err = checkBackup(ctx, path)
	if errors.Is(err, database.ErrOlderFormat) {
		p.notef("Backed up to %s, in the older format that the database has, and so not checked for damage. "+
			"To go back, give that file as --db to the version that wrote it.", path)
		return nil
	}
	if err != nil {
		return fmt.Errorf("backed up to %s, but %w", path, err)
	}
	p.notef("Backed up to %s. To restore it, stop the server and give that file as --db.", path)
	return nil
}

// checkBackup looks for damage in the copy, as that is what will be restored.
func checkBackup(ctx context.Context, path string) error {
	copied, err := sqlite.Open(ctx, path, &sqlite.Options{NoUpgrade: true})
	if err != nil {
		return err
	}
	return errors.Join(findDamage(ctx, copied), copied.Close())
}
