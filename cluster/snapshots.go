package cluster

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"github.com/klauspost/compress/s2"

	"github.com/quorate/quorate/fsm"
)

// entryOverhead is what an entry costs in the store and at replay, beyond its bytes.
const entryOverhead = 512

// replayCost is about how many bytes of a snapshot can be loaded while one of the log is replayed.
const replayCost = 8

// growth decides when to snapshot: once replaying the log since the last snapshot would
// take as long as loading the state. So snapshots cost a bounded share of all work, and
// a restart at most twice what it must.
type growth struct {
	logBytes, entries, stateBytes atomic.Int64
	// early is the percentage by which the next snapshot comes sooner. It is random, or all
	// nodes would write theirs at once, and no majority would be free for the calls.
	early atomic.Int64
	due   chan struct{}
}

// add counts an entry. A change of members asks for a snapshot while that is cheap,
// so that after a restart a node knows its peers and tokens without a quorum.
func (g *growth) add(bytes int, least int64, membersChanged bool) {
	g.entries.Add(1)
	state := g.stateBytes.Load()
	if g.logBytes.Add(int64(bytes+entryOverhead)) >= g.limit(least) || membersChanged && state < least {
		nudge(g.due)
	}
}

func (g *growth) limit(least int64) int64 {
	return max(least, g.stateBytes.Load()/replayCost) * (100 - g.early.Load()) / 100
}

// await returns when a snapshot is due, or false if ctx ends. One is taken early in a lull, as
// after an import, when it delays nobody and shortens the next restart.
func (g *growth) await(ctx context.Context, least int64) bool {
	const lull, share, trickle, earliest = 2 * time.Second, 4, 64 << 10, 50
	g.early.Store(rand.Int64N(earliest))
	for {
		before := g.logBytes.Load()
		select {
		case <-ctx.Done():
			return false
		case <-g.due:
			return true
		case <-time.After(lull):
			if now := g.logBytes.Load(); now >= g.limit(least)/share && now-before < trickle {
				return true
			}
		}
	}
}

func (n *Node) keepSnapshots() {
	const leastTrailing = 256
	g := &n.replica.growth
	for g.await(n.ctx, n.config.SnapshotBytes) {
		// Keeping the log back to the snapshot before lets a follower that is sent
		// that one, or is as far behind, catch up under full load.
		entries, bytes := g.entries.Load(), g.logBytes.Load()
		settings := n.raft.ReloadableConfig()
		settings.TrailingLogs = uint64(max(entries, leastTrailing))
		err := errors.Join(n.raft.ReloadConfig(settings), await(n.ctx, n.raft.Snapshot()))
		if err != nil {
			n.log.Debug("no snapshot was taken", "error", err)
			sleep(n.ctx, time.Second)
			nudge(g.due) // Raft refuses just after a change of members, and nothing else may ask again
			continue
		}
		g.entries.Add(-entries)
		g.logBytes.Add(-bytes)
		select {
		case <-g.due: // asked for by the entries that the snapshot was taken for
		default:
		}
	}
}

type snapshot struct {
	state  fsm.Snapshot
	growth *growth
	pace   func(io.Writer) io.Writer
}

// Persist leaves the sink to Raft, which closes it only on success.
func (s snapshot) Persist(sink raft.SnapshotSink) error {
	size, err := writeSnapshot(s.pace(sink), s.state)
	if err == nil {
		s.growth.stateBytes.Store(size)
	}
	return err
}

func (snapshot) Release() {}

// writeSnapshot compresses a snapshot into w, and returns its size before that.
func writeSnapshot(w io.Writer, state fsm.Snapshot) (int64, error) {
	compressed := s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	counted := &countingWriter{Writer: compressed}
	err := errors.Join(state.Save(counted), compressed.Close())
	return counted.n, err
}

// paced returns a writer that keeps whoever feeds it to a third of the time while the
// node has entries to apply, and fails once the node stops. Writing out a large state
// takes seconds of a core, which the calls need more.
func (n *Node) paced(w io.Writer) io.Writer {
	return &pacedWriter{Writer: w, node: n, rested: time.Now()}
}

type pacedWriter struct {
	io.Writer
	node   *Node
	rested time.Time
	index  uint64
}

func (p *pacedWriter) Write(data []byte) (int, error) {
	const stint, longestRest = 2 * time.Millisecond, 20 * time.Millisecond
	if worked := time.Since(p.rested); worked > stint {
		if index := p.node.machine.Vitals().Index; index != p.index {
			p.index = index
			time.Sleep(min(2*worked, longestRest))
		}
		p.rested = time.Now()
	}
	if err := p.node.ctx.Err(); err != nil {
		return 0, err
	}
	return p.Writer.Write(data)
}

type countingWriter struct {
	io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.n += int64(len(p))
	return c.Writer.Write(p)
}
