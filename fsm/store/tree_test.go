package store

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/btree"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// An entry is 24 bytes, and would take about 50 in nodes as their splits leave them.
func TestATreeFilledInOrderIsTight(t *testing.T) {
	const count = 300_000
	rising := make([]int64, count)
	for i := range rising {
		rising[i] = int64(i)
	}
	byName := slices.SortedFunc(slices.Values(rising), func(a, b int64) int { // as a snapshot has them
		return strings.Compare(strconv.FormatInt(a, 10), strconv.FormatInt(b, 10))
	})
	for name, order := range map[string][]int64{"rising": rising, "by name": byName} {
		keys := make([]Key, count)
		for i, n := range order {
			keys[i] = N(n)
		}
		before, tr := liveHeap(), tree{Map: new(btree.Map[Key, record])}
		for i, key := range keys {
			tr.set(key, record(&keys[i]))
		}
		each := (liveHeap() - before) / count
		if each > 35 {
			t.Errorf("%s: an entry takes %d bytes", name, each)
		}
		for i, key := range keys {
			if tr.get(key) != record(&keys[i]) {
				t.Fatalf("%s: entry %d is lost", name, i)
			}
		}
	}
}
