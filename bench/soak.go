package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// soakClients each start a run every second, on a new thread every soakTurns.
	soakClients = 20
	soakTurns   = 10
	soakSamples = 120
	// levelled is the most that the last quarter may exceed the second.
	levelled = 1.1
)

// soak keeps the server under a steady load, and sees whether it still grows.
func (b *bench) soak(ctx context.Context) ([]row, error) {
	provider := newProvider(func(ctx context.Context, _ int) error { return pause(ctx, b.tokenGap/100) })
	defer provider.Close()
	s, err := b.serveChat(ctx, provider)
	if err != nil {
		return nil, err
	}
	defer s.stop()

	ctx, cancel := context.WithCancelCause(ctx)
	var load sync.WaitGroup
	defer load.Wait()
	defer cancel(nil)
	var runs atomic.Int64
	began := time.Now()
	for client := range soakClients {
		load.Go(func() {
			for turn := 0; ctx.Err() == nil; turn++ {
				due := began.Add(time.Second * time.Duration(turn*soakClients+client) / soakClients)
				err := pause(ctx, time.Until(due))
				if err == nil {
					err = s.streamChat(ctx, fmt.Sprint(client, "-", turn/soakTurns), strconv.Itoa(turn), func() {})
				}
				if err != nil {
					cancel(err)
					return
				}
				runs.Add(1)
			}
		})
	}
	samples := make([]health, soakSamples)
	for i := range samples {
		err = pause(ctx, time.Until(began.Add(b.soakFor*time.Duration(i+1)/soakSamples)))
		if err == nil {
			samples[i], err = s.health(ctx)
		}
		if err != nil {
			cancel(err)
			return nil, context.Cause(ctx)
		}
		if h := samples[i]; (i+1)%(soakSamples/10) == 0 {
			log.Printf("soak: %d runs, %s resident, %s of heap, %.0f goroutines, %s of WAL",
				runs.Load(), size(h.resident).text, size(h.heap).text, h.goroutines, size(h.wal).text)
		}
	}
	name := "Soak of " + number(b.soakFor.Minutes()) + " min, "
	rate := float64(runs.Load()) / time.Since(began).Seconds()
	return []row{
		growth(name+"memory", samples, func(h health) float64 { return h.resident }, median, size),
		growth(name+"goroutines", samples, func(h health) float64 { return h.goroutines }, median, count),
		growth(name+"WAL", samples, func(h health) float64 { return h.wal }, slices.Max, size),
		{Name: name + "load", Weft: fmt.Sprint(runs.Load(), " runs"), Value: rate, Unit: "/s"},
	}, nil
}

// growth compares the last quarter of the samples with the second. The first is
// left to warming up.
func growth(name string, samples []health, of func(health) float64, sum func([]float64) float64, show func(float64) figure) row {
	values := make([]float64, len(samples))
	for i, h := range samples {
		values[i] = of(h)
	}
	q := len(values) / 4
	return over(name+" in the last quarter", show(sum(values[3*q:])), "the second quarter", show(sum(values[q:2*q]))).atMost(levelled)
}
