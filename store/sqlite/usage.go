package sqlite

import (
	"context"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/tables"
)

func addCharges(c *conn, owner string, charges []store.Charge) error {
	for _, charge := range charges {
		u := charge.Usage
		err := c.exec(`
			INSERT INTO usage (owner, day, agent, model, calls, input_tokens, output_tokens, cost, unpriced)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET
				calls = calls + excluded.calls,
				input_tokens = input_tokens + excluded.input_tokens,
				output_tokens = output_tokens + excluded.output_tokens,
				cost = cost + excluded.cost,
				unpriced = unpriced + excluded.unpriced`,
			owner, charge.Day, charge.Agent, charge.Model, u.Calls, u.InputTokens, u.OutputTokens, u.Cost, u.Unpriced)
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *serverTx) AddUsage(owner string, charge store.Charge) error {
	err := addCharges(tx.conn, owner, []store.Charge{charge})
	tx.failed = tx.failed || err != nil
	return err
}

// AddUsage implements [store.Store].
func (db *DB) AddUsage(ctx context.Context, owner string, charges []store.Charge) error {
	if err := store.ValidateUsage(owner, charges); err != nil {
		return err
	}
	return db.write(ctx, func(c *conn, _ int64) error { return addCharges(c, owner, charges) })
}

// Usage implements [store.Store].
func (db *DB) Usage(ctx context.Context, owner string, q store.UsageQuery) ([]store.Charge, error) {
	return read(ctx, db, func(run tables.Query) ([]store.Charge, error) {
		return tables.Usage(run, owner, q)
	})
}
