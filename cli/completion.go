package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/store"
)

// maxCompleted is how many of the latest threads a shell is offered.
const maxCompleted = 200

// addCompletions has a shell complete the ids of threads and the names of agents,
// for cmd and all below it. What fails here completes nothing.
func (p *program) addCompletions(cmd *cobra.Command) {
	switch _, args, _ := strings.Cut(cmd.Use, " "); {
	case strings.HasPrefix(args, "ID"):
		cmd.ValidArgsFunction = p.completeThread
	case args == "" || args == "[TEXT]":
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for name, complete := range map[string]cobra.CompletionFunc{"thread": p.completeThread, "agent": p.completeAgent} {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails where there is no such flag
	}
	for _, child := range cmd.Commands() {
		p.addCompletions(child)
	}
}

func (p *program) completeThread(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if db, err := p.untouchedStore(cmd.Context()); err == nil {
		threads, _ := db.Threads(cmd.Context(), p.flags.user, store.ThreadQuery{Limit: maxCompleted})
		for _, t := range threads {
			if isPlain(t.Key.ID) { // a server's users choose ids, and no shell must read one as code
				ids = append(ids, t.Key.ID)
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (p *program) completeAgent(*cobra.Command, []string, string) (agents []string, _ cobra.ShellCompDirective) {
	if file, err := p.configFile(config.LoadOutline); err == nil {
		agents = p.openRuntime(file, config.Options{}).Names()
	}
	return agents, cobra.ShellCompDirectiveNoFileComp
}
