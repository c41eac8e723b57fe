package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft/weft"
	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/store"
)

// program is one invocation: its streams, environment and common flags, and
// what has been opened for it. A command opens only what it needs.
type program struct {
	cfg     Config
	name    string
	signals *signals

	stdin io.Reader
	// stdout and stderr are raw. For text that is not ours, use printf and notef.
	stdout, stderr io.Writer

	flags struct{ db, user, config, model string }
	// started means that the command line was accepted.
	started bool

	// exported names the variables that a .env has put into the process.
	exported map[string]bool
	env      *config.Env
	db       store.Store
	tracing  tracing
	closers  []func() error
}

// prepare runs before every command.
func (p *program) prepare(cmd *cobra.Command, _ []string) error {
	if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	if err := refuseEmpty(cmd.Flags()); err != nil {
		return err
	}
	if err := store.ValidateOwner(p.flags.user); err != nil {
		return fmt.Errorf("--user: %w", err)
	}
	p.started = true
	return nil
}

// refuseEmpty keeps an unset shell variable from meaning a flag's default, which
// may be somebody else's threads, or another checkpoint.
func refuseEmpty(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if f.Value.Type() == "string" && f.Value.String() == "" && f.Name != "reject" { // which needs no reason
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// forAllUsers refuses --user on a command that it would seem to confine.
func forAllUsers(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("user") {
		return usagef("this command covers every user; leave --user out")
	}
	return nil
}

// key names a thread of the --user.
func (p *program) key(threadID string) weft.Key { return weft.Key{Owner: p.flags.user, ID: threadID} }

// onClose has release called when the command ends, the latest first.
func (p *program) onClose(release func() error) { p.closers = append(p.closers, release) }

func (p *program) close() error {
	var failures []error
	for _, release := range slices.Backward(p.closers) {
		failures = append(failures, release())
	}
	return errors.Join(failures...)
}
