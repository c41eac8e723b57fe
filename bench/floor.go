package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	driver "modernc.org/sqlite"
)

// floor does less for a turn than any program that keeps Weft's promises could. It reads
// the model's two streams without decoding them, serves no client, and makes a bare
// commit for the message and for each of the three calls.
type floor struct {
	model *server
	db    *bare
}

func floorPlayer(ctx context.Context, work script) (func() error, error) {
	_, _ = driver.Fdatasync(true) // as the binary syncs, which is the cheaper way
	db, err := openBare("floor.db")
	f := floor{&server{url: work.URL, client: new(http.Client)}, db}
	return func() error { return errors.Join(f.thread(ctx, work.Turns), db.check()) }, err
}

func (f floor) thread(ctx context.Context, turns []exchange) error {
	messages := []string{`{"role":"system","content":"Be brief."}`}
	say := func(role, text string) {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, role, text))
	}
	for _, turn := range turns {
		say("user", turn.Question)
		if err := f.call(ctx, messages, `"calculator"`, 1); err != nil {
			return err
		}
		say("tool", "42")
		if err := f.call(ctx, messages, `"content"`, 100); err != nil {
			return err
		}
		say("assistant", turn.Answer)
	}
	return nil
}

// call commits what led to a request, and its reply, which has a word so many times.
func (f floor) call(ctx context.Context, messages []string, word string, times int) error {
	if err := f.db.commit(1); err != nil {
		return err
	}
	body := `{"messages":[` + strings.Join(messages, ",") + `]}`
	reply, err := readAll(f.model.send(ctx, http.MethodPost, "/chat/completions", "text/event-stream", body))
	return errors.Join(err, f.db.commit(1), expect("the count of "+word, bytes.Count(reply, []byte(word)), times))
}
