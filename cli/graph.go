package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/drawing"
)

func (p *program) graphCommand() *cobra.Command {
	var name string
	var svg bool
	cmd := &cobra.Command{
		Use: "graph", Short: "Print an agent's graph as Mermaid or SVG", Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			found, err := p.outlineAgent(name)
			if err != nil {
				return err
			}
			app := found.App.Untyped()
			if nodes := unreachable(app.Shape(), ""); len(nodes) > 0 {
				p.notef("These nodes are unreachable: %s. Add an edge to each, or name it in the Destinations of the node that goes there.", strings.Join(nodes, ", "))
			}
			if svg {
				picture, err := drawing.SVG(app.Shape(), drawing.Options{})
				if err != nil {
					return err
				}
				return p.printf("%s", picture)
			}
			return p.printf("%s\n", strings.TrimRight(app.Mermaid(), "\n"))
		},
	}
	cmd.Flags().StringVar(&name, "agent", "", "the `NAME` of the agent (default that of a new thread)")
	cmd.Flags().BoolVar(&svg, "svg", false, "print the drawing that Studio shows, as SVG")
	return cmd
}

// unreachable returns the paths of the nodes that nothing leads to, at any depth.
func unreachable(shape *weft.Shape, prefix string) (paths []string) {
	for _, name := range shape.Unreachable {
		paths = append(paths, prefix+name)
	}
	for _, node := range shape.Nodes {
		if node.Subgraph != nil {
			paths = append(paths, unreachable(node.Subgraph, prefix+node.Name+"/")...)
		}
	}
	return paths
}
