package cluster

import (
	"time"

	"github.com/quorate/quorate/api/wire"
	"github.com/quorate/quorate/fsm"
)

// How long a waiter keeps its place without a stream.
const (
	graceAfterDisconnect = time.Second
	graceAfterElection   = 3 * time.Second
)

// parkedCalls ties the state's waiters to the streams that want their outcomes. Only
// the leader's loop uses it.
type parkedCalls struct {
	attached map[wire.Ticket]origin
	absent   map[wire.Ticket]time.Time // when each is to be dropped
	checked  time.Time
}

func (p *parkedCalls) init(waiting []wire.Ticket) {
	p.attached, p.absent = map[wire.Ticket]origin{}, map[wire.Ticket]time.Time{}
	for _, t := range waiting {
		p.absent[t] = time.Now().Add(graceAfterElection)
	}
}

// answer passes on an entry's outcomes and deliveries, in the order in which they arose.
func (p *parkedCalls) answer(l *leadership, b *batch, effects *fsm.Effects) {
	deliveries := effects.Deliveries
	for i := 0; i <= len(b.commands); i++ {
		for ; len(deliveries) > 0 && deliveries[0].After <= i; deliveries = deliveries[1:] {
			d := &deliveries[0]
			if o, ok := p.attached[d.Ticket]; ok {
				l.reply(o, d.Outcome, false)
			}
			delete(p.attached, d.Ticket)
			delete(p.absent, d.Ticket)
		}
		if i == len(b.commands) {
			break
		}
		if c, out := &b.commands[i], effects.Outcomes[i]; !out.Parked {
			l.reply(b.origins[i], out, c.Withdraw == fsm.Cancel)
			l.node.metrics.answered(b.origins[i].op, b.origins[i].arrived)
		} else if old, ok := p.attached[c.Ticket]; !ok || old.stream.number <= b.origins[i].stream.number {
			if ok {
				old.stream.inFlight.Add(-1)
			}
			p.attached[c.Ticket] = b.origins[i]
			delete(p.absent, c.Ticket)
		}
	}
}

// dropAbsent adds to b the commands that end the waits of clients that have gone.
// While there are waiters, the lease clock's ticks bring it round.
func (p *parkedCalls) dropAbsent(b *batch) {
	if len(p.attached)+len(p.absent) == 0 || time.Since(p.checked) < tickEvery/2 {
		return
	}
	p.checked = time.Now()
	for t, o := range p.attached {
		if o.stream.closed.Load() {
			delete(p.attached, t)
			p.absent[t] = p.checked.Add(graceAfterDisconnect)
		}
	}
	for t, due := range p.absent {
		if p.checked.After(due) && len(b.commands) < 2*entryCommands {
			delete(p.absent, t)
			b.add(fsm.Command{Ticket: t, Withdraw: fsm.Drop}, origin{})
		}
	}
}

func (l *leadership) reply(o origin, out fsm.Outcome, cancelled bool) {
	switch {
	case o.done != nil:
		o.done <- out
	case o.stream != nil:
		body := out.Result.Packed()
		if body != nil {
			body = l.node.revealSecrets(o.op, body)
		}
		o.stream.reply(wire.Reply{ID: o.id, Body: body, Error: out.Err, Again: out.Again, Unregistered: out.Unregistered, Cancelled: cancelled})
	}
}
