package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/text/textfile"
)

// maxInput bounds a message or a JSON value, in bytes.
const maxInput = 16 << 20

// readText reads a whole stream as text. source is its name, for errors.
func readText(ctx context.Context, r io.Reader, source string) (string, error) {
	data, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(r, maxInput+1)) })
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", source, err)
	}
	return decodeText(data, source)
}

func decodeText(data []byte, source string) (string, error) {
	if len(data) > maxInput {
		return "", usagef("%s is larger than %d MiB; send less", source, maxInput>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", usagef("%s: %w", source, err)
	}
	return text, nil
}

// interruptible waits for read, or for ctx to end. A read of standard input
// cannot be cancelled, so it is then left to end with the process.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// readMessage returns the text that the arguments spell, or else standard input.
func (p *program) readMessage(ctx context.Context, args []string) (text string, err error) {
	text = strings.Join(args, " ")
	switch _, typed := terminal(p.stdin); {
	case text == "-" || len(args) == 0 && !typed:
		text, err = readText(ctx, p.stdin, "standard input")
		text = strings.TrimRight(text, "\n")
	case !utf8.ValidString(text):
		text, err = decodeText([]byte(text), "the text")
	}
	if err == nil && strings.TrimSpace(text) == "" {
		err = usagef(`there is no text; give it as an argument or on standard input, as in: %s run "What is 17 * 23?"`, p.name)
	}
	return text, err
}

// readJSON returns the value of a flag that is JSON, @FILE, or - for standard input.
func (p *program) readJSON(ctx context.Context, flag, text string) (_ json.RawMessage, err error) {
	source, fromFile := strings.CutPrefix(text, "@")
	switch {
	case fromFile:
		var f *os.File
		f, err = os.Open(source)
		if err != nil {
			return nil, usagef("%s: %w", flag, err)
		}
		defer f.Close()
		text, err = readText(ctx, f, source)
	case text == "-":
		source, fromFile = "standard input", true
		text, err = readText(ctx, p.stdin, source)
	}
	if err != nil {
		return nil, err
	}
	var value json.RawMessage
	err = json.Unmarshal([]byte(text), &value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && fromFile {
		line := 1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		return nil, usagef("%s: line %d of %s is not JSON: %w; JSON has no comments, and no comma before } or ]", flag, line, source, err)
	} else if err != nil {
		return nil, usagef(`%s is not JSON: %w; mind the quotes, as in '"yes"' or '{"city": "北京"}', or give @FILE`, flag, err)
	}
	return value, nil
}
