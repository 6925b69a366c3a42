package workloads

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/client"
	"github.com/quorate/quorate/jepsen"
)

// counter is a number that clients read, add one to and write back.
type counter struct{ value, acknowledged, unknown int64 }

// lost returns how many acknowledged increments the value lacks.
func (c counter) lost() int64 { return max(0, c.acknowledged-c.value) }

func (c counter) judge() (string, error) {
	if c.lost() > 0 || c.value > c.acknowledged+c.unknown {
		return "", fmt.Errorf("the counter is %d after %d acknowledged increments and %d of unknown outcome", c.value, c.acknowledged, c.unknown)
	}
	return fmt.Sprintf("%d increments", c.value), nil
}

// guarded is what one lock protects: a store that refuses a generation below the highest that
// it has seen, a control that does not, and a signal that is written with a fence.
type guarded struct {
	mu                      sync.Mutex
	fenced, control, signal counter
	highest                 int64
	lastHolder              *client.Lease
	overtaken               int // holders that wrote after a later one had
	overlap                 error
}

// Fencing increments counters under [client.Client.Hold], pausing between the read and the write.
func Fencing() jepsen.Workload {
	g := new(guarded)
	return jepsen.Workload{Name: "fencing", Step: g.increment, Checks: []jepsen.Check{
		onHistory("a paused holder cannot corrupt a fenced store", func(jepsen.History) (string, error) { return g.fenced.judge() }),
		onHistory("a paused holder does corrupt the unfenced control", func(jepsen.History) (string, error) {
			if g.overtaken == 0 {
				return "no holder was overtaken, as the fault pause-clients would make one", jepsen.ErrUntried
			}
			if g.control.lost() == 0 {
				return "", fmt.Errorf("%d holders were overtaken, yet the control lost nothing, so the test proves nothing", g.overtaken)
			}
			return fmt.Sprintf("%d holders overtaken, %d increments lost", g.overtaken, g.control.lost()), nil
		}),
		{Promise: "a write with a fence needs a live grant", Judge: func(ctx context.Context, c *jepsen.Client, _ jepsen.History) (_ string, err error) {
			if g.signal.value, err = readCounter(ctx, c); err != nil {
				return "", err
			}
			return g.signal.judge()
		}},
		onHistory("a holder's context ends before the next grant", func(jepsen.History) (string, error) {
			return fmt.Sprintf("%d holders", g.control.acknowledged), g.overlap
		}),
	}}
}

func readCounter(ctx context.Context, c *jepsen.Client) (int64, error) {
	s, err := c.Go.GetSignal(ctx, api.GetSignal{Name: "counter"})
	if err != nil || !s.Exists {
		return 0, err
	}
	return strconv.ParseInt(string(s.Value), 10, 64)
}

func (g *guarded) increment(ctx context.Context, c *jepsen.Client) error {
	lease, err := c.Go.Hold(ctx, api.ClaimResource{Resource: "store", Lease: time.Second, Wait: time.Second})
	if err != nil {
		return err
	}
	defer lease.Release(ctx) //nolint:errcheck // it runs out anyway
	inSignal, err := readCounter(ctx, c)
	if err != nil {
		return err
	}
	before := g.read(lease)
	c.MayPause(ctx, func() bool { return g.writes() > before.writes })
	g.write(lease.Generation(), before)

	fenced := c.Go.With(api.Options{Fence: lease.Generation()})
	_, err = fenced.PublishSignal(ctx, api.PublishSignal{Name: "counter", Value: fmt.Append(nil, inSignal+1)})
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		g.signal.acknowledged++
	} else if errors.Is(err, api.ErrOutcomeUnknown) {
		g.signal.unknown++
	}
	return err
}

// reading is what a holder read from the store and the control.
type reading struct{ fenced, control, writes int64 }

func (g *guarded) read(lease *client.Lease) reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := g.lastHolder; last != nil && last.Context().Err() == nil && lease.Context().Err() == nil {
		g.overlap = fmt.Errorf("generations %d and %d both believed that they held the lock", last.Generation(), lease.Generation())
	}
	g.lastHolder, g.highest = lease, max(g.highest, lease.Generation())
	return reading{g.fenced.value, g.control.value, g.control.acknowledged}
}

func (g *guarded) writes() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.control.acknowledged
}

func (g *guarded) write(generation int64, before reading) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.control.acknowledged > before.writes {
		g.overtaken++
	}
	g.control.value, g.control.acknowledged = before.control+1, g.control.acknowledged+1
	if generation >= g.highest {
		g.fenced.value, g.fenced.acknowledged = before.fenced+1, g.fenced.acknowledged+1
	}
}
