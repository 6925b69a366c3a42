package cluster

import (
	"context"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/cluster/search"
	"github.com/quorate/quorate/fsm"
	"github.com/quorate/quorate/fsm/planted"
	"github.com/quorate/quorate/fsm/store"
)

// tickEvery is how often the lease clock is committed while a deadline is pending,
// which bounds how much of it an election can lose.
const tickEvery = 250 * time.Millisecond

// leadership is one term of this node's leading. Its context ends with it, and that
// closes every stream; clients then send their calls again, to whoever leads next.
type leadership struct {
	node   *Node
	term   uint64
	ctx    context.Context
	cancel context.CancelFunc

	// The lease clock read base at began.
	base  time.Duration
	began time.Time

	queue   queue
	parked  parkedCalls
	reads   reader
	search  *search.Service
	effects fsm.Effects
	applied chan bool
	hashed  time.Time
	// changing serialises changes of membership.
	changing chan struct{}
	draining chan struct{}
}

func newLeadership(n *Node) *leadership {
	l := &leadership{node: n, term: n.raft.CurrentTerm(), applied: make(chan bool, 1), changing: make(chan struct{}, 1), draining: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(n.ctx)
	l.queue.wake = make(chan struct{}, 1)
	l.reads.init(l)
	l.search = l.newSearch()
	return l
}

// run commits a first entry, and so learns that it has applied all that earlier
// leaders committed. Only then does it read the lease clock and take calls.
func (l *leadership) run() {
	defer l.cancel()
	n := l.node
	first := fsm.Entry{Commands: n.openingCommands()}
	if !l.commit(&first) {
		return
	}
	l.base, l.began, l.hashed = n.machine.Vitals().Clock, time.Now(), time.Now()
	l.parked.init(n.machine.Waiting())
	retired := false
	n.roles.update(func() {
		if retired = n.roles.retired; !retired && l.ctx.Err() == nil {
			n.roles.leading = l
		}
	})
	if !retired {
		n.running.Go(l.reads.run)
		n.running.Go(l.tendCluster)
		n.running.Go(func() { l.search.Run(l.ctx) })
		l.propose()
	}
}

func (l *leadership) clock() time.Duration {
	if planted.Is(planted.WallClockExpiry) {
		return l.base + l.node.config.WallClock().Sub(l.began)
	}
	return l.base + time.Since(l.began)
}

// propose is the leader's loop. One entry is in flight at a time, and whatever
// arrives meanwhile makes up the next; it never waits to fill one.
func (l *leadership) propose() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	var b batch
	for {
		reap, idle := l.nextChore()
		if !l.queue.take(&b) {
			timer.Reset(idle)
			select {
			case <-l.queue.wake:
				continue
			case <-l.draining:
				return
			case <-l.ctx.Done():
				return
			case <-timer.C:
			}
		}
		l.parked.dropAbsent(&b)
		// The stamp is taken after the batch is closed, so no call in it is older than its lease.
		entry := fsm.Entry{Clock: l.clock(), Reap: reap, Commands: b.commands}
		if time.Since(l.hashed) > l.node.replica.hashes.pause(l.node.config.HashEvery) {
			entry.Hash, l.hashed = true, time.Now()
		}
		if !l.commit(&entry) {
			return
		}
		l.parked.answer(l, &b, &l.effects)
		l.reads.confirm(b.reads, l.effects.Touched)
		l.search.Applied()
		select {
		case <-l.draining:
			return
		default:
		}
	}
}

// nextChore is the reaper: it says whether entries should expire what is due, and
// how long the log may stay idle.
func (l *leadership) nextChore() (reap bool, idle time.Duration) {
	v := l.node.machine.Vitals()
	reap, idle = !l.node.config.NoReaper || v.Waiters > 0, time.Hour
	if reap && v.Due != 0 {
		idle = max(v.Due-l.clock(), time.Millisecond)
	}
	if v.Ticking {
		idle = min(idle, tickEvery)
	}
	return reap, idle
}

// commit proposes an entry and reports whether it was applied in this leadership.
// Raft's future is not waited for: it may never complete, and every failure that
// it could report ends the leadership too.
func (l *leadership) commit(e *fsm.Entry) bool {
	e.Format, e.Term, e.Wall = store.Format, l.term, l.node.config.WallClock().UnixMicro()
	p := &proposedEntry{data: api.Pack(e), entry: e, effects: &l.effects, applied: l.applied}
	if !l.node.replica.expect(l.ctx, p) {
		return false
	}
	l.node.raft.Apply(p.data, 0)
	select {
	case inTerm := <-l.applied:
		return inTerm
	case <-l.ctx.Done():
		return false
	}
}

// drain ends the leadership once the entry in flight has been answered.
func (l *leadership) drain(ctx context.Context) {
	defer l.cancel()
	close(l.draining)
	select {
	case <-l.ctx.Done():
	case <-ctx.Done():
	case <-time.After(time.Duration(l.node.config.Timing)):
	}
}

// apply commits one of the node's own commands.
func apply[Request, Result any](ctx context.Context, l *leadership, op api.Operation[Request, Result], r Request) (result Result, err error) {
	done := make(chan fsm.Outcome, 1)
	if !l.queue.add(fsm.Command{Op: op.Op.Code, Body: api.Pack(r)}, origin{op: op.Op, done: done}, true) {
		return result, errOverloaded
	}
	select {
	case out := <-done:
		if out.Err != nil {
			return result, out.Err
		}
		return result, api.Unpack(out.Result.Packed(), &result)
	case <-l.ctx.Done():
	case <-ctx.Done():
	}
	return result, api.ErrOutcomeUnknown.With("the leader changed during %s; check and try again", op.Op.Name)
}
