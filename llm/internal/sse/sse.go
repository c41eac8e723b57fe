// Package sse reads server-sent events.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ErrTooLarge means that a line or an event passed the reader's limit.
var ErrTooLarge = errors.New("sse: an event is too large")

// BufferSize is small, as a server holds thousands of streams, whose events are
// short. A [bufio.Reader] of this size is used as it is.
const BufferSize = 512

// Event is one event of a stream.
type Event struct {
	// Name is empty if the event has no "event" field.
	Name string
	// Data is valid until the next call of [Reader.Next].
	Data []byte
}

// Reader splits a stream into events. Lines end in LF, CRLF or CR.
type Reader struct {
	in         *bufio.Reader
	limit      int
	line, data []byte
	started    bool
	afterCR    bool
}

// NewReader returns a Reader that refuses lines and events of more than limit
// bytes.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, BufferSize), limit: limit}
}

// Next returns the next event that has data, or io.EOF. Unlike a browser, it
// also returns a last event that no blank line follows, as servers omit that.
func (r *Reader) Next() (Event, error) {
	var name string
	r.data = r.data[:0]
	for {
		line, err := r.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return Event{}, err
		}
		if !r.started {
			line, r.started = bytes.TrimPrefix(line, []byte("\uFEFF")), true
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "data", "error": // llama.cpp has reported failures in a field "error".
			if len(r.data)+len(value) > r.limit {
				return Event{}, ErrTooLarge
			}
			if field[0] == 'e' {
				name = "error"
			}
			r.data = append(append(r.data, value...), '\n')
		}
		if len(line) > 0 && err == nil {
			continue
		}
		if len(r.data) > 0 {
			return Event{Name: name, Data: r.data[:len(r.data)-1]}, nil
		}
		if err != nil {
			return Event{}, err
		}
		name = ""
	}
}

// readLine returns a line as soon as its end is seen: it never waits for the
// LF that may follow a CR.
func (r *Reader) readLine() ([]byte, error) {
	r.line = r.line[:0]
	for {
		next, err := r.in.Peek(1)
		if err != nil {
			return r.line, err
		}
		skip := r.afterCR && next[0] == '\n'
		r.afterCR = false
		if skip {
			_, _ = r.in.Discard(1)
			continue
		}
		// Neither Peek nor Discard can fail within what is buffered.
		buffered, _ := r.in.Peek(r.in.Buffered())
		text, _, _ := bytes.Cut(buffered, []byte("\n"))
		text, _, r.afterCR = bytes.Cut(text, []byte("\r"))
		if len(r.line)+len(text) > r.limit {
			return nil, ErrTooLarge
		}
		r.line = append(r.line, text...)
		_, _ = r.in.Discard(min(len(text)+1, len(buffered)))
		if len(text) < len(buffered) {
			return r.line, nil
		}
	}
}
