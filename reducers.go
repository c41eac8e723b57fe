package weft

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/weft/weft/internal/clone"
	"github.com/weft/weft/internal/journal"
)

// ValueField is a field that keeps the last value written. Two tasks of one
// step cannot both set it.
type ValueField[S, T any] struct{ handle[S, T] }

// Value returns the handle of a last-value field.
func Value[S, T any](at func(*S) *T) ValueField[S, T] {
	return ValueField[S, T]{locate(at, journal.Set)}
}

// Set writes v.
func (f ValueField[S, T]) Set(v T) Write { return f.write(journal.Set, v) }

// reduced is what the handles of all fields with a reducer share.
type reduced[S, T any] struct{ handle[S, T] }

// Overwrite replaces the field's value, bypassing its reducer. Other tasks'
// writes to the field in that step are discarded, and two tasks of one step
// cannot both overwrite it.
func (f reduced[S, T]) Overwrite(v T) Write { return f.write(journal.Overwrite, v) }

// Number is a type that [Sum] can add up.
type Number interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float64
}

// SumField is a field that adds up what is written.
type SumField[S any, T Number] struct{ reduced[S, T] }

// Sum returns the handle of a counter or total. An overflow fails the run.
func Sum[S any, T Number](at func(*S) *T) SumField[S, T] {
	h := locate(at, journal.Add)
	h.f.empty = T(0)
	h.f.fold = func(s any, w *Write, _ *memo) error {
		a, b := h.get(s), w.arg.(T)
		sum := a + b
		if sum < a != (b < 0) && sum != a || sum*0 != 0 {
			return fail(ErrBadWrite, "adding %v to %v overflows the field %q", b, a, h.f.name)
		}
		h.set(s, sum)
		return nil
	}
	return SumField[S, T]{reduced[S, T]{h}}
}

// Add adds n.
func (f SumField[S, T]) Add(n T) Write { return f.write(journal.Add, n) }

// MergeField is a map whose keys are written one by one.
type MergeField[S any, K comparable, V any] struct{ reduced[S, map[K]V] }

// Merge returns the handle of a map.
func Merge[S any, K comparable, V any](at func(*S) *map[K]V) MergeField[S, K, V] {
	h := locate(at, journal.Merge)
	h.f.empty = map[K]V{}
	h.f.put = func(s, value any) {
		if m := value.(map[K]V); m != nil {
			h.set(s, m)
		} else {
			h.set(s, map[K]V{})
		}
	}
	h.f.fold = func(s any, w *Write, m *memo) error {
		if !m.private {
			h.set(s, maps.Clone(h.get(s)))
			m.private = true
		}
		maps.Copy(h.get(s), w.arg.(map[K]V))
		return nil
	}
	return MergeField[S, K, V]{reduced[S, map[K]V]{h}}
}

// Put writes one key.
func (f MergeField[S, K, V]) Put(key K, value V) Write { return f.Merge(map[K]V{key: value}) }

// Merge writes every key of m.
func (f MergeField[S, K, V]) Merge(m map[K]V) Write { return f.write(journal.Merge, m) }

// ReducerField is a field of type T that a function combines with writes of
// type A.
type ReducerField[S, T, A any] struct{ reduced[S, T] }

// Reducer returns the handle of a field with a reducer of your own. The
// reducer gets a copy of the value, which it may change and return. Each step
// that writes the field stores its whole value, so prefer the built-in kinds
// for one that grows large.
func Reducer[S, T, A any](at func(*S) *T, reduce func(T, A) T) ReducerField[S, T, A] {
	h := locate(at, journal.Reduce)
	h.f.form(journal.Reduce).typ = reflect.TypeFor[A]()
	if reduce == nil && h.f.err == nil {
		h.f.err = fmt.Errorf("the reducer of the field %q is nil", h.f.name)
	}
	h.f.fold = func(s any, w *Write, m *memo) (err error) {
		defer recoverAs(&err)
		value := h.get(s)
		if !m.private {
			value, m.private = clone.Of(value), true
		}
		h.set(s, reduce(value, clone.Of(as[A](w.arg))))
		return nil
	}
	return ReducerField[S, T, A]{reduced[S, T]{h}}
}

// Write passes arg to the reducer.
func (f ReducerField[S, T, A]) Write(arg A) Write { return f.write(journal.Reduce, arg) }
