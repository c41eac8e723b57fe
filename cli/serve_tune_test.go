package cli

import "testing"

func TestGarbageIsAQuarterOfWhatIsLiveButNotLessThan32MiB(t *testing.T) {
	for live, want := range map[uint64]int{0: 800, 1 << 20: 800, 32 << 20: 100, 64 << 20: 50, 128 << 20: 25, 8 << 30: 25} {
		if got := gcPercent(live); got != want {
			t.Errorf("GOGC for %d live bytes is %d, want %d", live, got, want)
		}
	}
}
