package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/tables"
)

// addCharges takes the ledger's lines in order, so that writers do not deadlock.
func (t *tx) addCharges(owner string, charges []store.Charge) {
	for _, charge := range slices.SortedStableFunc(slices.Values(charges), func(a, b store.Charge) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
	}) {
		u := charge.Usage
		t.queue(`
			INSERT INTO usage (owner, day, agent, model, calls, input_tokens, output_tokens, cost, unpriced)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
			ON CONFLICT (owner, day, digest) DO UPDATE SET
				calls = usage.calls + excluded.calls,
				input_tokens = usage.input_tokens + excluded.input_tokens,
				output_tokens = usage.output_tokens + excluded.output_tokens,
				cost = usage.cost + excluded.cost,
				unpriced = usage.unpriced + excluded.unpriced`,
			owner, charge.Day, charge.Agent, charge.Model, u.Calls, u.InputTokens, u.OutputTokens, u.Cost, u.Unpriced)
	}
}

func (t *tx) AddUsage(owner string, charge store.Charge) error {
	t.addCharges(owner, []store.Charge{charge})
	return nil
}

// AddUsage implements [store.Store].
func (db *DB) AddUsage(ctx context.Context, owner string, charges []store.Charge) error {
	if err := store.ValidateUsage(owner, charges); err != nil {
		return err
	}
	return db.write(ctx, func(t *tx) error {
		t.addCharges(owner, charges)
		return nil
	})
}

// Usage implements [store.Store].
func (db *DB) Usage(ctx context.Context, owner string, q store.UsageQuery) ([]store.Charge, error) {
	return read(ctx, db, func(run tables.Query) ([]store.Charge, error) {
		return tables.Usage(run, owner, q)
	})
}
