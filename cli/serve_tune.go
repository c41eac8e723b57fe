package cli

import (
	"cmp"
	"context"
	"net/http"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// tuneDefaultTransport suits it to many calls of one model at once. By default it
// keeps two connections to a host, and gives each 8 KiB that a token never fills.
func tuneDefaultTransport() {
	if t, ok := http.DefaultTransport.(*http.Transport); ok {
		t.MaxIdleConnsPerHost = cmp.Or(t.MaxIdleConnsPerHost, t.MaxIdleConns)
		t.ReadBufferSize, t.WriteBufferSize = cmp.Or(t.ReadBufferSize, 1<<10), cmp.Or(t.WriteBufferSize, 1<<10)
	}
}

// Go's default lets garbage grow as large as what is live. An almost empty server
// would then collect many times a second, and one with thousands of streams take
// twice the memory that they need.
const (
	leastGarbage   = 32 << 20
	garbagePercent = 25
	// mostGCPercent bounds the garbage of a heap that grows between two looks.
	mostGCPercent = 800
)

// gcPercent returns the GOGC for this many live bytes.
func gcPercent(live uint64) int {
	return min(max(garbagePercent, int(100*leastGarbage/max(live, 1))), mostGCPercent)
}

// paceGC keeps GOGC at gcPercent until stop is called, unless the operator has
// set the collector.
func paceGC(getenv func(string) string) (stop func()) {
	if getenv("GOGC") != "" || getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	debug.FreeOSMemory() // the garbage of the start would stay until the first busy hour
	ctx, cancel := context.WithCancel(context.Background())
	var pacer sync.WaitGroup
	pacer.Go(func() {
		percent := mostGCPercent
		defer debug.SetGCPercent(debug.SetGCPercent(percent))
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			metrics.Read(live)
			if next := gcPercent(live[0].Value.Uint64()); next != percent {
				percent = next
				debug.SetGCPercent(percent)
			}
		}
	})
	return func() {
		cancel()
		pacer.Wait()
	}
}
