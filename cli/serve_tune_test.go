package cli

import "testing"

func TestGarbageIsAQuarterOfWhatIsLiveButNotLessThan16MiB(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 1 << 20: 400, 16 << 20: 100, 32 << 20: 50, 64 << 20: 25, 8 << 30: 25} {
		if got := gcPercent(live); got != want {
			t.Errorf("GOGC for %d live bytes is %d, want %d", live, got, want)
		}
	}
}
