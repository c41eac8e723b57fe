package cli

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/recording/archive"
)

func (p *program) exportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "export ID", Short: "Write a thread, with its model and tool results, to standard output", Args: arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			db, thread, err := p.existingThread(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if name, _ := p.databaseName(); sameFile(output, name) {
				return usagef("--output is the database itself; name another file")
			}
			var file bytes.Buffer
			if err := archive.Export(cmd.Context(), &file, db, thread.Key); err != nil {
				return err
			}
			if output == "" || output == "-" {
				return p.printf("%s", file.Bytes())
			}
			return os.WriteFile(output, file.Bytes(), 0o600)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `FILE` instead, which keeps a shell from changing the encoding")
	return cmd
}
