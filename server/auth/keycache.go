package auth

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// keysFresh is how long keys are used before the issuer is asked again.
	keysFresh = 10 * time.Minute
	// keysUsable is how long they are used while the issuer does not answer.
	keysUsable = 24 * time.Hour
	// missPause is the least time between fetches for tokens that no key fits.
	missPause = 5 * time.Second
	// stalePause is the same for tokens that an old key fits. It is longer, as
	// each such fetch holds up a good request.
	stalePause = time.Minute
)

var errUnknownKey = errors.New("auth: the token is signed by none of the issuer's usable keys; sign in again, or get a new token")

// keyCache holds an issuer's keys. It has no goroutine: the request that needs
// a fetch makes it, and only those that cannot do without it wait.
type keyCache struct {
	source keySource

	mu       sync.Mutex
	state    keyState
	fetching chan struct{} // closed when the fetch under way ends; nil if there is none
}

type keyState struct {
	keys    []key
	fetched time.Time // when keys came
	tried   time.Time // when the last fetch ended
	err     error     // of the last fetch
}

// check returns nil, errSignature or errUnknownKey.
func (s keyState) check(t parsedToken) error {
	err := errUnknownKey
	if time.Since(s.fetched) >= keysUsable {
		return err
	}
	for _, k := range s.keys {
		if t.KeyID != "" && k.id != "" && k.id != t.KeyID {
			continue
		}
		if k.signed(t) {
			return nil
		}
		if t.KeyID != "" && k.id == t.KeyID {
			err = errSignature
		}
	}
	return err
}

// verify checks that one of the issuer's keys signed t.
func (c *keyCache) verify(ctx context.Context, t parsedToken) error {
	c.mu.Lock()
	before := c.state
	c.mu.Unlock()
	verdict := before.check(t)
	unknown := errors.Is(verdict, errUnknownKey)
	pause := missPause
	if !unknown {
		if time.Since(before.fetched) < keysFresh {
			return verdict
		}
		pause = stalePause
	}

	if done := c.refresh(ctx, pause); done != nil && unknown {
		select {
		case <-done:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
		}
	}
	c.mu.Lock()
	after := c.state
	c.mu.Unlock()
	if !after.fetched.Equal(before.fetched) {
		verdict = after.check(t)
	}
	if after.err != nil && errors.Is(verdict, errUnknownKey) {
		return fmt.Errorf("%w: %w; try again, or check the server's issuer settings", ErrUnavailable, after.err)
	}
	return verdict
}

// refresh fetches the keys, unless a fetch ended less than pause ago. If another
// request is fetching, it returns at once, with a channel that closes after that.
func (c *keyCache) refresh(ctx context.Context, pause time.Duration) <-chan struct{} {
	c.mu.Lock()
	if other := c.fetching; other != nil || time.Since(c.state.tried) < pause {
		c.mu.Unlock()
		return other
	}
	c.fetching = make(chan struct{})
	next := c.state
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.fetching)
		c.state, c.fetching = next, nil
	}()

	// Others share the result, so this client's hanging up must not spoil it.
	keys, err := c.source.fetch(context.WithoutCancel(ctx))
	next.tried, next.err = time.Now(), err
	if err == nil {
		next.keys, next.fetched = keys, next.tried
	}
	return nil
}
