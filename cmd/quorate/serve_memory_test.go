package main

import "testing"

func TestTheCollectorsRoomFollowsTheHeap(t *testing.T) {
	for mib, want := range map[uint64]int{0: 800, 16: 200, 32: 100, 180: 100, 360: 50, 600: 30, 960: 50, 48_000: 99} {
		if got := gcPercent(mib << 20); got != want {
			t.Errorf("a heap of %d MiB may grow by %d%%, not %d%%", mib, got, want)
		}
	}
}
