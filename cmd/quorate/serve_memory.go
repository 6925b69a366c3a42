package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/quorate/quorate/client/ctxtime"
)

// gcPercent is how far the heap may grow between collections. Go lets it double, which
// would double a node's memory, as nearly all of a large heap is the state.
func gcPercent(live uint64) int {
	const usual, least, spare = 100, 30, 180 << 20
	return int(min(usual, max(least, 100*spare/max(live, 1))))
}

// paceCollector applies [gcPercent] until ctx ends, unless the operator has set GOGC.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := gcPercent(0); os.Getenv("GOGC") == "" && ctxtime.Sleep(ctx, 250*time.Millisecond); {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
