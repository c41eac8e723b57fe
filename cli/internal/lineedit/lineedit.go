// Package lineedit reads a line from a terminal in raw mode, with editing and
// history. Unlike golang.org/x/term it places the cursor correctly in Chinese
// text, and it keeps a paste of several lines together as one message.
package lineedit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/weft/weft/cli/internal/cells"
)

// ErrInterrupt is returned for Ctrl-C, with the text that was given up.
var ErrInterrupt = errors.New("lineedit: interrupted")

// What a terminal is sent to mark pastes, or to stop doing so.
const (
	PasteOn  = "\x1b[?2004h"
	PasteOff = "\x1b[?2004l"
)

// Editor reads lines. It is not safe for concurrent use.
type Editor struct {
	in      *bufio.Reader
	out     io.Writer
	size    func() (columns, rows int)
	history []string

	text   []rune
	cursor int
	// row is the cursor's row on the screen, counted from the first one drawn.
	row int
}

// New returns an editor on a terminal, whose present size is given by size.
func New(in io.Reader, out io.Writer, size func() (columns, rows int)) *Editor {
	return &Editor{in: bufio.NewReader(in), out: out, size: size}
}

// Remember adds a line to those that the Up key brings back.
func (e *Editor) Remember(line string) { e.history = slices.Compact(append(e.history, line)) }

// Read shows the prompt and text to edit, and returns the line once it is
// entered. Ctrl-D on an empty line is io.EOF.
func (e *Editor) Read(prompt, text string) (string, error) {
	e.row = 0
	e.set(text)
	lines, at := append(slices.Clone(e.history), text), len(e.history)
	recall := func(to int) {
		if to >= 0 && to < len(lines) {
			lines[at], at = string(e.text), to
			e.set(lines[at])
		}
	}
	e.draw(prompt, false)
	for {
		key, err := e.key()
		switch {
		case err != nil:
		case key == "\x03":
			err = ErrInterrupt
		case key == "\x04" && len(e.text) == 0:
			err = io.EOF
		case key == "\x1b[A" || key == "\x10":
			recall(at - 1)
		case key == "\x1b[B" || key == "\x0e":
			recall(at + 1)
		case key == "\x1b[200~":
			err = e.paste()
		default:
			e.edit(key)
		}
		if err != nil || key == "\r" || key == "\n" {
			e.draw(prompt, true)
			return string(e.text), err
		}
		if e.in.Buffered() == 0 {
			e.draw(prompt, false)
		}
	}
}

// key returns the next character or escape sequence.
func (e *Editor) key() (string, error) {
	r, _, err := e.in.ReadRune()
	if err != nil || r != '\x1b' {
		return string(r), err
	}
	r, _, err = e.in.ReadRune()
	if err != nil || r != '[' && r != 'O' {
		return "\x1b" + string(r), err
	}
	sequence := []byte("\x1b[")
	for {
		b, err := e.in.ReadByte()
		sequence = append(sequence, b)
		if err != nil || b < '0' || b > '?' || len(sequence) > 16 {
			return string(sequence), err
		}
	}
}

// paste inserts all up to the end of a paste, line ends included.
func (e *Editor) paste() error {
	var pasted strings.Builder
	for {
		part, err := e.in.ReadString('~')
		pasted.WriteString(part)
		if text, ended := strings.CutSuffix(pasted.String(), "\x1b[201~"); ended || err != nil {
			e.insert(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
			return err
		}
	}
}

func (e *Editor) edit(key string) {
	left, right := max(e.cursor-1, 0), min(e.cursor+1, len(e.text))
	switch key {
	case "\x1b[D", "\x02": // Left, Ctrl-B
		e.cursor = left
	case "\x1b[C", "\x06": // Right, Ctrl-F
		e.cursor = right
	case "\x1b[H", "\x1b[1~", "\x1b[7~", "\x01": // Home, Ctrl-A
		e.cursor = 0
	case "\x1b[F", "\x1b[4~", "\x1b[8~", "\x05": // End, Ctrl-E
		e.cursor = len(e.text)
	case "\x1bb", "\x1b[1;5D", "\x1b[1;3D": // Alt-B, Ctrl-Left, Alt-Left
		e.cursor = e.word(-1)
	case "\x1bf", "\x1b[1;5C", "\x1b[1;3C": // Alt-F, Ctrl-Right, Alt-Right
		e.cursor = e.word(1)
	case "\x7f", "\b": // Backspace
		e.cut(left, e.cursor)
	case "\x1b[3~", "\x04": // Delete, Ctrl-D
		e.cut(e.cursor, right)
	case "\x17", "\x1b\x7f": // Ctrl-W, Alt-Backspace
		e.cut(e.word(-1), e.cursor)
	case "\x15": // Ctrl-U
		e.cut(0, e.cursor)
	case "\x0b": // Ctrl-K
		e.cut(e.cursor, len(e.text))
	case "\x0c": // Ctrl-L
		fmt.Fprint(e.out, "\x1b[H\x1b[2J")
		e.row = 0
	case "\x1b\r": // Alt-Enter
		e.insert("\n")
	default:
		if key[0] != '\x1b' && key != "\n" {
			e.insert(key)
		}
	}
}

func (e *Editor) set(text string) {
	e.cut(0, len(e.text))
	e.insert(text)
}

func (e *Editor) insert(text string) {
	runes := slices.DeleteFunc([]rune(text), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
	e.text = slices.Insert(e.text, e.cursor, runes...)
	e.cursor += len(runes)
}

func (e *Editor) cut(from, to int) { e.text, e.cursor = slices.Delete(e.text, from, to), from }

// word returns the far end of the word before the cursor (-1) or after it (1).
func (e *Editor) word(direction int) int {
	at, inWord := e.cursor, false
	for i := at + min(direction, 0); i >= 0 && i < len(e.text); i += direction {
		space := unicode.IsSpace(e.text[i])
		if space && inWord {
			break
		}
		at, inWord = at+direction, !space
	}
	return at
}

// draw paints the prompt and the text over what it painted before. It wraps
// rows itself, short of the last column, where terminals differ. Until the line
// is done it paints no more than a screenful, which is all that it can erase.
func (e *Editor) draw(prompt string, done bool) {
	columns, height := e.size()
	rows, column := [][]rune{[]rune(prompt)}, cells.String(prompt)
	cursorRow, cursorColumn := 0, column
	for i, r := range e.text {
		if r == '\t' {
			r = ' '
		}
		if r == '\n' || column+cells.Rune(r) >= columns {
			rows, column = append(rows, nil), 0
		}
		if r != '\n' {
			rows[len(rows)-1], column = append(rows[len(rows)-1], r), column+cells.Rune(r)
		}
		if i+1 == e.cursor {
			cursorRow, cursorColumn = len(rows)-1, column
		}
	}
	height = max(height, 1)
	if !done && len(rows) > height {
		first := max(0, cursorRow-height+1)
		rows, cursorRow = rows[first:first+height], cursorRow-first
	}
	var b strings.Builder
	move := func(n int, direction byte) {
		if n > 0 {
			fmt.Fprintf(&b, "\x1b[%d%c", n, direction)
		}
	}
	move(e.row, 'A')
	b.WriteString("\r\x1b[J")
	for i, row := range rows {
		b.WriteString(string(row))
		if done || i < len(rows)-1 {
			b.WriteString("\r\n")
		}
	}
	e.row = cursorRow
	if !done {
		move(len(rows)-1-cursorRow, 'A')
		b.WriteString("\r")
		move(cursorColumn, 'C')
	}
	fmt.Fprint(e.out, b.String()) // a terminal that is gone fails the next read
}
