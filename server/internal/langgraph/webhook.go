package langgraph

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/netguard"
	"github.com/weft/weft/server/internal/runs"
)

// Webhook returns what posts the end of a run, with a client that guards against
// private addresses.
func Webhook(client *http.Client) runs.Deliver {
	return func(ctx context.Context, s *runs.Service, run *runs.Run) error {
		body := runObject(s.WithInputs(ctx, run)[0])
		body["run_ended_at"], body["webhook_sent_at"] = run.Updated, time.Now().UTC()
		if values, err := s.Output(ctx, run); err == nil { // A thread that cannot be read is still news.
			body["values"] = langchain.Values(values)
		}
		data, err := jsonx.Marshal(body)
		if err == nil {
			err = post(ctx, client, run.Webhook, data)
		}
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // The address may hold a token.
		}
		if errors.Is(err, netguard.ErrRefused) {
			return fmt.Errorf("%w: %w", runs.ErrPrivateAddress, err)
		}
		return err
	}
}

func post(ctx context.Context, client *http.Client, address string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 300 {
		return fmt.Errorf("it answered HTTP %d", resp.StatusCode)
	}
	return nil
}
