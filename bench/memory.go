package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// memory puts three loads of one user on the server at once: the history of a long
// thread, many reads of its state, and searches with the largest filters.
func (b *bench) memory(ctx context.Context, scale int) ([]row, error) {
	turns, turnBytes, reads, searches := b.longTurns, 6000*scale, 48*scale, 8*scale
	return b.withCrowd(ctx, func(greedy, _ *server) ([]row, error) {
		// The reply has the question once for each of its tokens.
		padding := strings.Repeat("x", turnBytes/(1+replyTokens)-6)
		for i := range turns {
			body := fmt.Sprintf(`{"session_id":"long","user_message":"%03d%s"}`, i, padding)
			if _, err := readAll(greedy.send(ctx, http.MethodPost, "/chat", "application/json", body)); err != nil {
				return nil, err
			}
		}
		before, err := greedy.usage()
		if err != nil {
			return nil, err
		}
		// A list of zeros takes the most memory for its size.
		filter := func(size int) string { return `{"metadata":{"a":[` + strings.Repeat("0,", size/2-16) + `0]}}` }
		largest, tooLarge := filter(256<<10), filter(8e6)
		checkpoints := min(1000, 3*turns) // A turn has three.
		errLoads := inParallel(1+reads+searches, func(i int) error {
			switch {
			case i == 0:
				body := fmt.Sprintf(`{"limit":%d}`, checkpoints)
				return greedy.expectAnswer(ctx, "POST /threads/long/history", body, 200, `"parent_checkpoint":`, checkpoints)
			case i <= reads:
				return greedy.expectAnswer(ctx, "GET /threads/long/state", "", 200, `"type":"ai"`, turns)
			}
			return errors.Join(
				greedy.expectAnswer(ctx, "POST /threads/search", tooLarge, 413, "limit", 1),
				greedy.expectAnswer(ctx, "POST /threads/search", largest, 200, "[]", 1))
		})
		used, err := greedy.usage()
		if err := errors.Join(errLoads, err); err != nil {
			return nil, err
		}
		peak := row{
			Name: fmt.Sprintf("Server, peak memory under one user's reads of %d turns of %d kB", turns, turnBytes/1000),
			Weft: size(before.peak).text + " before them", Value: used.peak / 1e6, Unit: " MB",
		}
		return []row{peak.atMost(512 * float64(scale))}, nil
	})
}
