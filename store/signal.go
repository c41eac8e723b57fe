package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits of a [Signal], in bytes.
const (
	maxSignalName  = 256
	maxSignalValue = 1 << 20
)

// Signal tells a thread of something that has happened elsewhere.
type Signal struct {
	// Name is the one that a thread waits for, and Value is what the wait returns.
	Name  string
	Value json.RawMessage
	// IdempotencyKey, if set, makes a repeat of the signal do nothing.
	IdempotencyKey string
	// Sent is to the millisecond.
	Sent time.Time
	// Number is set by the store. It rises within a thread, and with the clock, so
	// that it is also above those that a copied log has seen.
	Number int64
}

// SignalStore is a [Store] that keeps signals beside its threads, where sending one
// does not disturb a run. The memory, SQLite and Postgres stores do. A signal goes
// with its thread, which need not exist yet.
type SignalStore interface {
	// PutSignal adds a signal. Another one under the same key is ErrInvalid.
	PutSignal(ctx context.Context, key Key, s Signal) error
	// NextSignal returns the first with this name whose Number is above after, or
	// ErrNotFound.
	NextSignal(ctx context.Context, key Key, name string, after int64) (Signal, error)
}

// SignalsOf returns the [SignalStore] that s is or wraps.
func SignalsOf(s Store) (SignalStore, error) { return ability[SignalStore](s, "signals") }

// Validate reports why a store refuses the signal.
func (s Signal) Validate() error {
	unfit := func(text string) bool {
		return len(text) > maxSignalName || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl)
	}
	switch {
	case strings.TrimSpace(s.Name) == "" || unfit(s.Name):
		return fmt.Errorf("store: %w: a signal's name is one line of 1 to %d bytes", ErrInvalid, maxSignalName)
	case unfit(s.IdempotencyKey):
		return fmt.Errorf("store: %w: an idempotency key is one line of at most %d bytes", ErrInvalid, maxSignalName)
	case len(s.Value) > maxSignalValue || !json.Valid(s.Value) || !utf8.Valid(s.Value):
		return fmt.Errorf("store: %w: a signal's value is JSON in UTF-8, of at most %d bytes", ErrInvalid, maxSignalValue)
	}
	return nil
}

// ValidateRepeat reports why s is not a repeat of an earlier signal with its key.
func (s Signal) ValidateRepeat(earlier Signal) error {
	if s.Name != earlier.Name || !bytes.Equal(s.Value, earlier.Value) {
		return fmt.Errorf("store: %w: this idempotency key was used for another signal; give each its own", ErrInvalid)
	}
	return nil
}

// PutSignal implements [SignalStore].
func (m *Memory) PutSignal(ctx context.Context, key Key, s Signal) error {
	if err := cmp.Or(ctx.Err(), key.Validate(), s.Validate()); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.account(key.Owner)
	s.Number, s.Value = time.Now().UnixMicro(), slices.Clone(s.Value)
	s.Sent = s.Sent.Truncate(time.Millisecond)
	for _, earlier := range a.signals[key.ID] {
		if s.IdempotencyKey != "" && s.IdempotencyKey == earlier.IdempotencyKey {
			return s.ValidateRepeat(earlier)
		}
		s.Number = max(s.Number, earlier.Number+1)
	}
	a.signals[key.ID] = append(a.signals[key.ID], s)
	return nil
}

// NextSignal implements [SignalStore].
func (m *Memory) NextSignal(ctx context.Context, key Key, name string, after int64) (Signal, error) {
	if err := cmp.Or(ctx.Err(), key.Validate()); err != nil {
		return Signal{}, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, s := range m.peek(key.Owner).signals[key.ID] {
		if s.Name == name && s.Number > after {
			return s, nil
		}
	}
	return Signal{}, ErrNotFound
}
