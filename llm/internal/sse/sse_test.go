package sse_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weft/weft/llm/internal/sse"
)

func readAll(in io.Reader) (events []string, err error) {
	r := sse.NewReader(in, 64)
	for {
		event, err := r.Next()
		if err != nil {
			return events, err
		}
		events = append(events, event.Name+"|"+string(event.Data))
	}
}

var streams = map[string][]string{
	"data: a\n\ndata:b\n\n":                        {"|a", "|b"},
	"\uFEFFevent: x\r\ndata: a\r\ndata: b\r\n\r\n": {"x|a\nb"},
	"data: a\r\rdata:  b\r\r":                      {"|a", "| b"},
	": comment\n\nid: 1\nretry: 5\ndata: 你\n\n":    {"|你"},
	"event: no data\n\ndata: a\n\n":                {"|a"},
	"data: no last newline":                        {"|no last newline"},
	"error: failed\n\n":                            {"error|failed"},
	"":                                             nil,
}

func TestEvents(t *testing.T) {
	for stream, want := range streams {
		got, err := readAll(strings.NewReader(stream))
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v; want %q", stream, got, err, want)
		}
	}
}

func TestLongLinesAndEventsAreRefused(t *testing.T) {
	for _, stream := range []string{strings.Repeat("x", 65), strings.Repeat("data: 123456789\n", 8), strings.Repeat("data\n", 70)} {
		if _, err := readAll(strings.NewReader(stream)); !errors.Is(err, sse.ErrTooLarge) {
			t.Errorf("%q gives %v", stream, err)
		}
	}
}

func TestABrokenConnectionDropsTheHalfEvent(t *testing.T) {
	got, err := readAll(io.MultiReader(strings.NewReader("data: a\r\rdata: b"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !errors.Is(err, io.ErrUnexpectedEOF) || !slices.Equal(got, []string{"|a"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzReader(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		want, wantErr := readAll(strings.NewReader(stream))
		plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)
		got, err := readAll(iotest.OneByteReader(strings.NewReader(plain)))
		if !errors.Is(err, wantErr) || !slices.Equal(got, want) {
			t.Errorf("byte by byte with LF: %q, %v; whole: %q, %v", got, err, want, wantErr)
		}
	})
}
