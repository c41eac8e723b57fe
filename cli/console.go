package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weft/weft/cli/internal/lineedit"
	"github.com/weft/weft/cli/internal/markdown"
	"github.com/weft/weft/cli/internal/vt"
)

// errLeave is the end of a chat's input. It is not io.EOF, which a failed turn
// may wrap.
var errLeave = errors.New("the input has ended")

// console is where a chat reads lines and shows answers: a terminal with line
// editing and Markdown, or else plain streams.
type console struct {
	p      *program
	answer answerWriter
	// typed means that a person is at the keyboard.
	typed bool
	// editor is set on a terminal that can edit, and lines otherwise.
	editor *lineedit.Editor
	lines  *bufio.Scanner
}

func (p *program) newConsole() *console {
	c := &console{p: p, answer: plainAnswer{p}}
	_, c.typed = terminal(p.stdin)
	screen, ok := terminal(p.stdout)
	if !ok || p.getenv("TERM") == "dumb" || !vt.Enable(screen) {
		return c
	}
	size := func() (columns, rows int) {
		if columns, rows, err := term.GetSize(screen); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
		return 80, 24
	}
	if p.getenv("NO_COLOR") == "" {
		c.answer = renderedAnswer{markdown.NewWriter(p.stdout, size)}
	}
	if c.typed {
		c.editor = lineedit.New(p.stdin, p.stdout, size)
	}
	return c
}

// renderedAnswer shows an answer's Markdown on a terminal.
type renderedAnswer struct{ *markdown.Writer }

func (a renderedAnswer) write(text string) error { return a.WriteString(escape(text)) }
func (a renderedAnswer) flush() error            { return a.Flush() }

// read returns the next line, or errLeave. An editor starts it with draft, and
// returns [lineedit.ErrInterrupt] for Ctrl-C.
func (c *console) read(ctx context.Context, prompt, draft string) (string, error) {
	if c.editor == nil {
		if c.typed {
			fmt.Fprint(c.p.stderr, prompt)
		}
		return interruptible(ctx, c.readPlain)
	}
	keyboard, _ := terminal(c.p.stdin)
	before, err := term.MakeRaw(keyboard)
	if err != nil {
		return "", fmt.Errorf("the terminal cannot edit lines: %w; set TERM=dumb", err)
	}
	fmt.Fprint(c.p.stdout, lineedit.PasteOn)
	defer func() {
		fmt.Fprint(c.p.stdout, lineedit.PasteOff)
		_ = term.Restore(keyboard, before) // it only fails on a terminal that is gone
	}()
	line, err := interruptible(ctx, func() (string, error) { return c.editor.Read(prompt, draft) })
	if errors.Is(err, io.EOF) {
		err = errLeave
	}
	return line, err
}

func (c *console) readPlain() (string, error) {
	if c.lines == nil {
		buffered := bufio.NewReader(c.p.stdin)
		var source io.Reader = buffered
		// UTF-16 has to be decoded before it is split into lines.
		if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xfe {
			source = transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
		}
		c.lines = bufio.NewScanner(source)
		c.lines.Buffer(nil, maxInput)
	}
	switch {
	case c.lines.Scan():
		return decodeText(c.lines.Bytes(), "standard input")
	case errors.Is(c.lines.Err(), bufio.ErrTooLong):
		return "", usagef("a line is longer than %d MiB; send less", maxInput>>20)
	case c.lines.Err() != nil:
		return "", fmt.Errorf("reading standard input: %w", c.lines.Err())
	}
	return "", errLeave
}
