package main

import "testing"

func TestALargeHeapGetsLessRoomThanASmallOne(t *testing.T) {
	for mib, want := range map[uint64]int{0: 800, 16: 200, 32: 100, 180: 100, 360: 50, 600: 30, 60_000: 30} {
		if got := gcPercent(mib << 20); got != want {
			t.Errorf("a heap of %d MiB may grow by %d%%, not %d%%", mib, got, want)
		}
	}
}
