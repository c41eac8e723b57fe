package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// fairness has one user chat, and asks /ready, for as long as another's searches
// of items last.
func (b *bench) fairness(ctx context.Context, scale int) ([]row, error) {
	searches := 64 * scale
	return b.withCrowd(ctx, func(greedy, modest *server) ([]row, error) {
		if err := greedy.fillItems(ctx, b.items); err != nil {
			return nil, err
		}
		searched := make(chan error, 1)
		go func() {
			searched <- inParallel(searches, func(int) error {
				return greedy.expectAnswer(ctx, "POST /store/items/search", `{"query":"word7"}`, 200, `"score":`, 10)
			})
		}()
		var slowest time.Duration
		var chats, ready int
		for chats == 0 || len(searched) == 0 {
			began := time.Now()
			if err := modest.streamChat(ctx, "chat-"+strconv.Itoa(chats), "hello", func() {}); err != nil {
				return nil, errors.Join(err, <-searched)
			}
			slowest = max(slowest, time.Since(began))
			chats++
			if _, err := modest.get(ctx, "/ready"); err == nil {
				ready++
			}
		}
		name := fmt.Sprintf("Server, under one user's %d searches of %d items", searches, b.items)
		return []row{
			{Name: name + ", another's slowest chat", Weft: fmt.Sprintf("of %d", chats), Value: slowest.Seconds(), Unit: " s", Max: 2},
			{Name: name + ", `/ready` is up", Weft: fmt.Sprintf("%d of %d", ready, chats), Value: 100 * float64(ready) / float64(chats), Unit: "%", Min: 100},
		}, <-searched
	})
}

// fillItems stores n items, each of 500 words.
func (s *server) fillItems(ctx context.Context, n int) error {
	const writers = 20
	return inParallel(writers, func(writer int) error {
		for i := writer; i < n; i += writers {
			var text strings.Builder
			for word := range 500 {
				fmt.Fprintf(&text, "word%d ", i%100*word%997+7)
			}
			body := fmt.Sprintf(`{"namespace":["notes"],"key":"%d","value":{"text":%q}}`, i, text.String())
			if err := s.expectAnswer(ctx, "PUT /store/items", body, 204, "detail", 0); err != nil {
				return err
			}
		}
		return nil
	})
}
