package python

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallWaitsWhileEverySlotIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRunner(&Options{Python: "no-such-python"})
		for range cap(r.slots) {
			r.slots <- struct{}{}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := r.run(ctx, arguments{"pass"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no slot: %v", err)
		}
		<-r.slots
		for range 2 {
			if _, err := r.run(t.Context(), arguments{"pass"}); !errors.Is(err, ErrUnavailable) {
				t.Errorf("with a slot: %v", err)
			}
		}
	})
}
