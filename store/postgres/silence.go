package postgres

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// watchdog closes connections that were sent something and do not answer, as
// when the network drops packets or a proxy hangs. TCP would take a quarter of
// an hour to notice the one, and never notices the other.
type watchdog struct {
	limit time.Duration
	// silenced is called when it has closed one.
	silenced func()
	// excuses counts the calls under way whose statements may take any time.
	excuses atomic.Int32
}

// excuse lets connections be silent until the returned function is called.
func (w *watchdog) excuse() (end func()) {
	w.excuses.Add(1)
	return func() { w.excuses.Add(-1) }
}

func (w *watchdog) watch(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &watchedConn{Conn: conn, dog: w}
		c.timer = time.AfterFunc(time.Hour, c.expire)
		c.timer.Stop()
		return c, nil
	}
}

// watchedConn has a timer that runs from a write to the next read.
type watchedConn struct {
	net.Conn
	dog             *watchdog
	timer           *time.Timer
	waiting, silent atomic.Bool
}

func (c *watchedConn) expire() {
	switch {
	case !c.waiting.Load():
	case c.dog.excuses.Load() > 0:
		c.timer.Reset(c.dog.limit)
	default:
		c.silent.Store(true)
		c.dog.silenced()
		_ = c.Close()
	}
}

// Write gives each MiB the whole limit, as a large row may be slow to send.
func (c *watchedConn) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, 1<<20) {
		c.waiting.Store(true)
		c.timer.Reset(c.dog.limit)
		n, err := c.Conn.Write(chunk)
		written += n
		if err != nil {
			return written, c.explain(err)
		}
	}
	return written, nil
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.waiting.Store(false)
	}
	return n, c.explain(err)
}

func (c *watchedConn) Close() error {
	c.waiting.Store(false)
	c.timer.Stop()
	return c.Conn.Close()
}

func (c *watchedConn) explain(err error) error {
	if err != nil && c.silent.Load() {
		return fmt.Errorf("no answer in %v: %w", c.dog.limit, err)
	}
	return err
}
