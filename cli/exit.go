package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
	exitWaiting = 3
)

// exit ends a command that has already said all that there is to say.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// usageError is a mistake in the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus reports a command's error, and returns the status for it. Any
// error from before the command started is about its flags or arguments.
func (p *program) exitStatus(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	p.report(err)
	if _, usage := errors.AsType[usageError](err); usage || !p.started {
		p.notef("See `%s --help`.", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// report writes an error to stderr.
func (p *program) report(err error) { p.notef("%s: %s", p.name, message(err)) }

// message is an error without the prefixes that only help a caller of the library.
func message(err error) string {
	return strings.NewReplacer(": weft: ", ": ", "store: invalid argument: ", "").Replace(strings.TrimPrefix(err.Error(), "weft: "))
}
