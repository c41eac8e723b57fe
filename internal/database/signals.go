package database

import (
	"cmp"
	"context"
	"time"

	"github.com/weft/weft/store"
)

const selectSignals = `SELECT name, value, key, sent, number FROM signals WHERE owner = $1 AND thread = $2 `

func scanSignal(r Row) (s store.Signal, err error) {
	var value string
	var sent int64
	err = r.Scan(&s.Name, &value, &s.IdempotencyKey, &sent, &s.Number)
	s.Value, s.Sent = []byte(value), time.UnixMilli(sent)
	return s, err
}

// PutSignal serves [store.SignalStore]. It also has the servers look at the thread.
func PutSignal(ctx context.Context, db DB, key store.Key, s store.Signal) error {
	if err := cmp.Or(key.Validate(), s.Validate()); err != nil {
		return err
	}
	return Locked(ctx, db, key, func(tx Tx) error {
		earlier, err := All(tx, scanSignal, selectSignals+`AND key = $3 AND key <> ''`, key.Owner, key.ID, s.IdempotencyKey)
		if err != nil {
			return err
		}
		if len(earlier) > 0 {
			return s.ValidateRepeat(earlier[0])
		}
		last, err := Number(tx, `SELECT coalesce(max(number), 0) FROM signals WHERE owner = $1 AND thread = $2`, key.Owner, key.ID)
		if err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO signals (owner, thread, number, name, key, sent, value) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			key.Owner, key.ID, max(last+1, time.Now().UnixMicro()), s.Name, s.IdempotencyKey, s.Sent.UnixMilli(), string(s.Value))
		if err != nil {
			return err
		}
		return SetAlarm(tx, key, time.Now())
	})
}

// NextSignal serves [store.SignalStore].
func NextSignal(ctx context.Context, db DB, key store.Key, name string, after int64) (store.Signal, error) {
	if err := key.Validate(); err != nil {
		return store.Signal{}, err
	}
	next, err := All(Outside(ctx, db), scanSignal, selectSignals+`AND name = $3 AND number > $4 ORDER BY number LIMIT 1`,
		key.Owner, key.ID, name, after)
	if err != nil || len(next) == 0 {
		return store.Signal{}, cmp.Or(err, store.ErrNotFound)
	}
	return next[0], nil
}

// SetAlarm has a server look at a thread's waits no later than due.
func SetAlarm(tx Tx, key store.Key, due time.Time) error {
	_, err := tx.Exec(`
		INSERT INTO alarms (owner, thread, due, revision) VALUES ($1, $2, $3, 0)
		ON CONFLICT (owner, thread) DO UPDATE SET revision = alarms.revision + 1,
			due = CASE WHEN alarms.due < excluded.due THEN alarms.due ELSE excluded.due END`,
		key.Owner, key.ID, due.Add(time.Millisecond-1).UnixMilli())
	return err
}
