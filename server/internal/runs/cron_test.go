package runs

import (
	"testing"
	"time"
)

func TestACronKeepsItsInterval(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		schedule             string
		interval, late, want time.Duration
	}{
		{"* * * * * *", time.Minute, 0, time.Minute},
		{"* * * * * *", 0, 0, time.Second},
		{"*/20 * * * * *", 30 * time.Second, 0, 40 * time.Second},
		{"@every 1s", time.Minute, 0, time.Minute},
		{"@every 45s", time.Minute, 0, time.Minute},
		{"@every 10m", time.Minute, 0, 10 * time.Minute},
		{"* * * * *", time.Minute, 3 * time.Second, time.Minute},
		{"* * * * * *", time.Minute, time.Hour, time.Hour + time.Minute},
	} {
		cron := Cron{Schedule: c.schedule, Next: noon}
		cron.noteTick(noon.Add(c.late), c.interval)
		err := cron.plan(noon.Add(c.late), c.interval)
		if got := cron.Next.Sub(noon); err != nil || got != c.want {
			t.Errorf("%+v: the next tick is after %v: %v", c, got, err)
		}
	}
}
