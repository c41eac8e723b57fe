package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (p *program) versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "version", Short: "Print the version", Args: arguments(),
		RunE: func(*cobra.Command, []string) error { return p.printVersion(asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

// printVersion prints what the Go tool stamped on the main module: a tag, or the
// time and hash of a commit. `go run` stamps nothing.
func (p *program) printVersion(asJSON bool) error {
	version, platform := "devel", runtime.GOOS+"/"+runtime.GOARCH
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	if asJSON {
		return p.printJSON(map[string]any{"version": version, "go": runtime.Version(), "platform": platform})
	}
	return p.printf("%s %s (%s, %s)\n", p.name, version, runtime.Version(), platform)
}
