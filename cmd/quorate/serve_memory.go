package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/quorate/quorate/client/ctxtime"
)

// gcPercent is how far the heap may grow between collections. Go lets it double. In a small
// heap that means a collection every few calls over MCP. A larger one gets up to 480 MiB less, which
// keeps a million tasks within 1 GB; beyond that, collections are long and should be rare.
func gcPercent(live uint64) int {
	const mib = 1 << 20
	live = max(live, 4*mib) // as Go does
	spare := max(min(live, 180*mib), 32*mib, live-min(live, 480*mib))
	return int(100 * spare / live)
}

// paceCollector applies [gcPercent] until ctx ends, unless the operator has set GOGC.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 100; os.Getenv("GOGC") == "" && ctxtime.Sleep(ctx, 250*time.Millisecond); {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
