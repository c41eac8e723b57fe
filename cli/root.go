package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft/weft/server/auth"
)

// commands lists the subcommands, each of which has a file of its own.
func (p *program) commands() []*cobra.Command {
	return []*cobra.Command{
		p.runCommand(),
		p.resumeCommand(),
		p.signalCommand(),
		p.chatCommand(),
		p.threadsCommand(),
		p.factsCommand(),
		p.readCommand(),
		p.serveCommand(),
		p.mcpCommand(),
		p.backupCommand(),
		group("import", "Bring threads over from another framework (for an export, see threads import)", p.importLangGraphCommand()),
		p.traceCommand(),
		p.usageCommand(),
		p.operatorCommand(),
		p.replayCommand(),
		p.evalCommand(),
		p.graphCommand(),
		p.tokenCommand(),
		group("db", "Look after the database", p.dbCopyCommand(), p.dbUpgradeCommand()),
		p.doctorCommand(),
		p.initCommand(),
		p.versionCommand(),
	}
}

func (p *program) rootCommand() *cobra.Command {
	root := group(p.name, "Run agents whose threads survive anything", p.commands()...)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(p.stdin)
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)

	flags := root.PersistentFlags()
	flags.StringVar(&p.flags.db, "db", "", "the database: a `FILE` or a postgres:// URL (default $WEFT_DB, else weft.db in your data folder)")
	flags.StringVar(&p.flags.user, "user", auth.LocalOwner, "the `NAME` of the threads' owner")
	flags.StringVar(&p.flags.config, "config", "", "the configuration `FILE` (default weft.yaml, if there is one)")
	flags.StringVar(&p.flags.model, "model", "", "the model, as `PROVIDER:NAME` (default $WEFT_MODEL, else by the keys that are set)")
	root.PersistentPreRunE = p.prepare
	root.SetFlagErrorFunc(explainFlag)

	version := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *version {
			return p.printVersion(false)
		}
		return listCommands(cmd, args)
	}

	// Cobra's own two commands take any argument for a request for help, and exit with 0.
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.RunE = noSuchCommand, listCommands
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				found, rest, _ := root.Find(args) // it only fails on a root without Args
				return noSuchCommand(found, rest)
			}
		}
	}
	return root
}

// explainFlag covers a text or an id that starts with a dash.
func explainFlag(cmd *cobra.Command, err error) error {
	if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown && (strings.Contains(cmd.Use, " ID") || strings.Contains(cmd.Use, "TEXT")) {
		return fmt.Errorf("%w; if that is no flag, put -- before it, and the flags before that", err)
	}
	return err
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2, Args: noSuchCommand, RunE: listCommands}
	cmd.AddCommand(commands...)
	return cmd
}

func listCommands(cmd *cobra.Command, _ []string) error {
	cmd.SetOut(cmd.ErrOrStderr())
	return errors.Join(cmd.Help(), exit(exitUsage))
}

// noSuchCommand refuses the arguments of a group, and says what may be meant.
func noSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	name := args[0]
	var all, below []string
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, child.Name())
		}
		if found, rest, _ := child.Find([]string{name}); len(rest) == 0 && found != child {
			below = append(below, child.Name()+" "+found.Name())
		}
	}
	fix := "use " + strings.Join(all, ", ")
	switch near := cmd.SuggestionsFor(name); {
	case len(all) == 0:
		return arguments()(cmd, args)
	case isURL(name) || keywords.MatchString(name): // it may hold a password
		return errors.New("a command is missing before the database; " + fix)
	case len(below) > 0:
		fix = "did you mean " + strings.Join(below, " or ") + "?"
	case len(near) > 0:
		fix = "did you mean " + strings.Join(near, " or ") + "?"
	case !cmd.HasParent():
		fix = fmt.Sprintf("to send a message, use `%s run TEXT`", cmd.Name())
	}
	return fmt.Errorf("there is no command %.80q; %s", name, fix)
}

// arguments accepts exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("the argument %s is missing", names[len(args)])
		case len(args) > len(names) && isURL(args[len(names)]): // it may hold a password
			return errors.New("the URL is one argument too many; a database goes after --db")
		case len(args) > len(names):
			return fmt.Errorf("the argument %q is one too many", args[len(names)])
		}
		return nil
	}
}
