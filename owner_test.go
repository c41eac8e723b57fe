package weft_test

import (
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

func TestAResumeHasItsOwnClaimsThoughTheCallerReusesTheMap(t *testing.T) {
	db, opts := store.NewMemory(), &weft.RunOptions{Claims: map[string]string{}}
	app := compile(t, chain(ask("q"), func(ctx Ctx, _ State) (Cmd, error) { return weft.Update(text.Set(weft.Claims(ctx)["user"])), nil }))
	for _, user := range list(key.Owner, "bob") {
		opts.Claims["user"] = user
		run(t, app.Thread(db, weft.Key{Owner: user, ID: key.ID}), weft.Update(), opts)
	}
	equal(t, run(t, app.Thread(db, key), weft.Resume("yes"), nil).Values().Text, key.Owner)
}

func TestTheNodeCacheKeepsTenantsAndClaimsApart(t *testing.T) {
	app := compile(t, single(func(ctx Ctx, _ State) (Cmd, error) {
		tenant, _ := weft.ContextOf[string](ctx)
		return weft.Update(text.Set(tenant + weft.Claims(ctx)["team"])), nil
	}, weft.NodeOptions{CacheFor: time.Hour}))
	for _, name := range list("acme", "globex") {
		equal(t, run(t, app, weft.Update(), &weft.RunOptions{Context: name}).Values().Text, name)
		thread := app.Thread(store.NewMemory(), key)
		equal(t, run(t, thread, weft.Update(), &weft.RunOptions{Claims: map[string]string{"team": name}}).Values().Text, name)
	}
}

func TestAnOwnerIsChargedForCallsOfAThreadThatWasDeletedUnderThem(t *testing.T) {
	db := store.NewMemory()
	g := chain(func(ctx Ctx, _ State) (Cmd, error) {
		for range 2 {
			_, _ = weft.Record(ctx, "model", nil, func(ctx Ctx) (bool, error) { // the run fails whatever the node does
				weft.Charge(ctx, "m", store.Usage{Calls: 1})
				return db.Delete(t.Context(), key) == nil, nil
			})
		}
		return nil, nil
	})
	runFails(t, open(t, g, db), weft.Update(), nil, store.ErrStale)
	charges, err := db.Usage(t.Context(), key.Owner, store.UsageQuery{})
	ok(t, err)
	equal(t, charges[0].Usage.Calls, 2)
}
