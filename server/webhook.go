package server

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

const secretPrefix = "whsec_"

// WebhookSecret returns the secret that signs the webhooks of servers on this
// store that have no [Config.WebhookSecret]. It is made when it is first needed.
func WebhookSecret(ctx context.Context, s store.Store) (secret string, err error) {
	db, ok := database.Of(s)
	if !ok {
		return "", errNoDatabase
	}
	find := func(c database.Conn) (string, error) {
		found, err := database.All(c, database.Column[string], `SELECT value FROM secrets WHERE name = 'webhook'`)
		return refusal.Only("secret", found, err)
	}
	secret, err = find(database.Outside(ctx, db))
	if !refusal.IsMissing(err) {
		return secret, err
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	err = db.Write(ctx, func(tx database.Tx) error {
		_, err := tx.Exec(`INSERT INTO secrets (name, value) VALUES ('webhook', $1) ON CONFLICT DO NOTHING`,
			secretPrefix+base64.StdEncoding.EncodeToString(key))
		return err
	})
	if err != nil {
		return "", err
	}
	return find(database.Outside(ctx, db)) // Another server may have been first.
}

func (s *Server) webhookSecret(ctx context.Context) (string, error) {
	if s.cfg.WebhookSecret != "" {
		return s.cfg.WebhookSecret, nil
	}
	return WebhookSecret(ctx, s.cfg.Store)
}

func checkWebhookSecret(secret string) error {
	encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if secret == "" || prefixed && err == nil && len(key) >= 24 && len(key) <= 64 {
		return nil
	}
	return errors.New("server: the webhook secret must be whsec_ and then 24 to 64 bytes in base64; " +
		"make one with: echo whsec_$(openssl rand -base64 32)")
}
