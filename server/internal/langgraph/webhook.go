package langgraph

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/netguard"
	"github.com/weft/weft/server/internal/runs"
)

// Webhook returns what posts the end of a run, with a client that guards against
// private addresses. secretOf gives what signs it.
func Webhook(client *http.Client, secretOf func(context.Context) (string, error)) runs.Deliver {
	return func(ctx context.Context, s *runs.Service, run *runs.Run) error {
		secret, err := secretOf(ctx)
		if err != nil {
			return err
		}
		body := runObject(s.WithInputs(ctx, run)[0])
		body["owner"] = run.Key.Owner // Any user can have one sent, so the signature must cover whose it is.
		body["run_ended_at"], body["webhook_sent_at"] = run.Updated, time.Now().UTC()
		if values, err := s.Output(ctx, run); err == nil { // A thread that cannot be read is still news.
			body["values"] = langchain.Values(values)
		}
		data, err := jsonx.Marshal(body)
		if err == nil {
			err = post(ctx, client, run, secret, data)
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

func post(ctx context.Context, client *http.Client, run *runs.Run, secret string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, run.Webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(run.ID, now, body)
	if err != nil {
		return err
	}
	req.Header.Set(standardwebhooks.HeaderWebhookID, run.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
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
