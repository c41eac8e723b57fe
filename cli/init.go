package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/config"
)

func (p *program) initCommand() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use: "init", Short: "Write a commented weft.yaml, or the --config file", Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			if schema {
				return p.printf("%s", config.Schema())
			}
			path := cmp.Or(p.flags.config, config.FileName)
			f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists, and stays as it is; move it away, or name another file with --config", path)
			} else if err != nil {
				return err
			}
			_, err = f.WriteString(config.Template)
			if err := errors.Join(err, f.Close()); err != nil {
				return errors.Join(err, os.Remove(path))
			}
			return p.printf("Wrote %s. Edit it, and check it with: %s\n", path, p.hint("doctor", ""))
		},
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "print the file's JSON Schema instead")
	return cmd
}
