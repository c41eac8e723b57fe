package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/recording/trace"
)

func (p *program) traceCommand() *cobra.Command {
	var asJSON bool
	var call string
	cmd := &cobra.Command{
		Use: "trace ID", Short: "Show a thread's runs as a tree, with times, tokens and cost", Args: arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			j, err := p.readLog(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			switch t := trace.Of(j); {
			case cmd.Flags().Changed("call"):
				span := t.Find(call)
				if span == nil || span.Detail() == nil {
					return fmt.Errorf("the thread has no finished call %q; `%s` gives each call's id", call, p.hint("trace", args[0], "--json"))
				}
				return p.printJSON(span.Detail())
			case asJSON:
				return p.printJSON(t)
			default:
				return p.printf("%s", t)
			}
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringVar(&call, "call", "", "print the request and result of the call with this `ID`, as JSON")
	return cmd
}
