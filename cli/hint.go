package cli

import (
	"strings"
	"unicode"

	"github.com/weft/weft/server/auth"
)

// hint returns a command line to paste into a shell. id is the command's argument,
// if it has one. It repeats the flags that say whose threads are meant, and where.
func (p *program) hint(command, id string, flags ...string) string {
	if db := p.flags.db; isURL(db) {
		flags = append(flags, "--db", "URL")
	} else if db != "" {
		flags = append(flags, "--db", db)
	}
	if p.flags.user != auth.LocalOwner {
		flags = append(flags, "--user", p.flags.user)
	}
	if p.flags.config != "" {
		flags = append(flags, "--config", p.flags.config)
	}
	args := flags
	if strings.HasPrefix(id, "-") {
		args = append(args, "--", id)
	} else if id != "" {
		args = append([]string{id}, args...)
	}
	line := p.name + " " + command
	for _, arg := range args {
		if !isPlain(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line += " " + arg
	}
	return line
}

// isPlain reports whether a shell takes a word as it is.
func isPlain(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_./:=@+,-", r)
	})
}
