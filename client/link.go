package client

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
)

// flight is a call from its launch until its outcome is known or given up.
type flight struct {
	frame   wire.Call
	op      *api.Op
	wait    time.Duration
	started time.Time
	// sent says that a node may have it; unsure, that a write may have been
	// applied although no reply will say so.
	sent, unsure bool
	ticketed     bool

	done chan struct{} // nil if nobody waits
	body []byte
	err  error
}

// link keeps calls in flight across connections. connection.go has the part that dials.
type link struct {
	dial    Dialer
	timeout time.Duration
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	needed  chan struct{} // there are calls, where there were none
	landed  chan struct{} // there are none, where there were some

	mu      sync.Mutex
	flights map[int64]*flight
	lastID  int64
	stream  *stream // nil between connections
	closed  bool
	failure error // why the last dial failed

	clientID    int64 // 0 until the cluster has given one
	registering bool
	slotCount   int
	freeSlots   []int
	// doubtful holds the slots whose withdrawals were never answered, oldest first.
	doubtful []int
}

func newLink(dial Dialer, timeout time.Duration) *link {
	l := &link{dial: dial, timeout: timeout, flights: map[int64]*flight{}, needed: make(chan struct{}, 1), landed: make(chan struct{}, 1)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.running.Go(l.supervise)
	return l
}

var errClosed = api.ErrUnavailable.With("the client is closed")

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func (l *link) launch(f *flight) error {
	turn, err := l.enter(f)
	if turn != nil {
		turn.sendOwn()
	}
	return err
}

// enter adds a call. If it returns a stream, the caller has the turn to send on it.
func (l *link) enter(f *flight) (turn *stream, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, errClosed
	case len(l.flights) >= api.MaxCallsInFlight:
		return nil, api.ErrOverloaded.With("this client has %d calls in flight; wait for some to end", len(l.flights))
	}
	if f.ticketed = f.op.Kind == api.Write; f.ticketed {
		switch n := len(l.freeSlots); {
		case n > 0:
			f.frame.Ticket.Slot, l.freeSlots = l.freeSlots[n-1], l.freeSlots[:n-1]
		case len(l.doubtful) > api.MaxCallsInFlight: // a new slot might be out of range
			f.frame.Ticket.Slot, l.doubtful = l.doubtful[0], l.doubtful[1:]
		default:
			f.frame.Ticket.Slot = l.slotCount
			l.slotCount++
		}
	}
	l.number(f)
	if !l.stamp(f) {
		return nil, nil
	}
	// A small call with none ahead of it fits the socket's buffer, so its caller can
	// write it and still not be kept from its context.
	const small = 4 << 10
	if s := l.stream; len(l.flights) == 1 && f.frame.Size() < small && s.outbox.TakeTurn() {
		s.own[0] = f.frame
		return s, nil
	}
	l.stream.outbox.Add(f.frame)
	return nil, nil
}

func (l *link) number(f *flight) {
	l.lastID++
	f.frame.ID, f.started = l.lastID, time.Now()
	if l.flights[f.frame.ID] = f; len(l.flights) == 1 && (l.stream == nil || l.stream.dozing) {
		signal(l.needed)
	}
}

// send puts a call on the stream, if there is one and the call can go.
func (l *link) send(f *flight) {
	if l.stamp(f) {
		l.stream.outbox.Add(f.frame)
	}
}

// stamp reports whether a call can go now, and if so readies it and counts it as sent.
func (l *link) stamp(f *flight) bool {
	if l.clientID == 0 && f.awaitsRegistration() {
		if !l.registering {
			l.register()
		}
		return false
	}
	if l.stream == nil {
		return false
	}
	if f.awaitsRegistration() { // a call keeps the ticket that it was first sent with
		f.frame.Ticket.Client, f.frame.Ticket.Number = l.clientID, f.frame.ID
	}
	if f.unsure = f.unsure || f.sent; f.wait > 0 {
		f.frame.Waited = time.Since(f.started)
	}
	f.sent, f.frame.Resent = true, f.unsure
	return true
}

func (l *link) addInternal(op *api.Op, request any) {
	f := &flight{op: op, frame: wire.Call{Op: op.Code, Body: api.Pack(request)}}
	l.number(f)
	l.send(f)
}

// inOrder returns the flights, oldest first.
func (l *link) inOrder() []*flight {
	var list []*flight
	for _, id := range slices.Sorted(maps.Keys(l.flights)) {
		list = append(list, l.flights[id])
	}
	return list
}

func (l *link) receive(r *wire.Reply) {
	f := l.flights[r.ID]
	switch {
	case f == nil || f.frame.Cancel && !r.Cancelled:
	case f.frame.Cancel && !r.Again:
		l.land(f, nil, nil)
	case r.Again:
		f.sent = false
		l.send(f)
	case r.Unregistered:
		l.reregister(f)
	case f.op == api.OpOpenClient.Op:
		l.registered(f, r)
	case r.Error != nil && f.unsure && f.ticketed && r.Error.Is(api.ErrOverloaded):
		l.giveUp(f, r.Error) // the refusal says nothing of the earlier sending
	case r.Error != nil:
		l.land(f, nil, r.Error)
	default:
		l.land(f, r.Body, nil)
	}
}

// land ends a flight and frees its slot.
func (l *link) land(f *flight, body []byte, err error) {
	delete(l.flights, f.frame.ID)
	if f.ticketed {
		l.freeSlots = append(l.freeSlots, f.frame.Ticket.Slot)
	}
	if f.op == api.OpOpenClient.Op {
		l.registering = false
	}
	f.answer(body, err)
	if len(l.flights) == 0 && l.closed {
		signal(l.landed)
	}
}

func (f *flight) answer(body []byte, err error) {
	if f.done != nil && !f.frame.Cancel {
		f.body, f.err = body, err
		close(f.done)
	}
}

func (l *link) abandon(f *flight, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flights[f.frame.ID] == f && !f.frame.Cancel {
		l.giveUp(f, cause)
	}
}

// giveUp fails a call. If a node may have it, the flight goes on as its withdrawal.
func (l *link) giveUp(f *flight, cause error) {
	if !f.sent && !f.unsure || f.done == nil || f.frame.Cancel {
		if f.frame.Cancel && f.ticketed { // a call may still wait in its slot
			f.ticketed, l.doubtful = false, append(l.doubtful, f.frame.Ticket.Slot)
		}
		l.land(f, nil, cause)
		return
	}
	if f.op.Kind != api.Read {
		cause = &unknownOutcome{api.ErrOutcomeUnknown.With("%s may have taken effect: %s", f.op.Name, reason(cause)), cause}
	}
	f.answer(nil, cause)
	f.frame.Cancel, f.frame.Body, f.wait, f.started = true, nil, 0, time.Now()
	l.send(f)
}

// expire gives up the calls that have run out of time, and reports whether any
// of the rest should have been answered by now.
func (l *link) expire(now time.Time) (overdue bool) {
	for _, f := range l.flights {
		age := now.Sub(f.started) - f.wait
		if age > l.timeout {
			cause := "the cluster may have lost its quorum"
			if l.stream == nil && l.failure != nil {
				cause = l.failure.Error()
			}
			l.giveUp(f, api.ErrUnavailable.With("no leader answered for %v: %s; check: quorate cluster status", l.timeout, cause))
		}
		overdue = overdue || age > 0
	}
	if l.clientID == 0 && !l.registering && slices.ContainsFunc(slices.Collect(maps.Values(l.flights)), (*flight).awaitsRegistration) {
		l.register()
	}
	return overdue
}

func (l *link) failAll(cause error) {
	for _, f := range l.inOrder() {
		if l.giveUp(f, cause); l.flights[f.frame.ID] != nil {
			l.giveUp(f, cause) // its withdrawal too
		}
	}
}

// close lets withdrawals and the farewell through, if the leader is quick.
func (l *link) close() {
	const grace = 500 * time.Millisecond
	l.mu.Lock()
	if !l.closed {
		for _, f := range l.inOrder() {
			if !f.frame.Cancel {
				l.giveUp(f, errClosed)
			}
		}
		if l.clientID != 0 {
			l.addInternal(api.OpCloseClient.Op, api.ClientID{ID: l.clientID})
		}
	}
	linger := !l.closed && l.stream != nil && len(l.flights) > 0
	l.closed = true
	l.mu.Unlock()
	if linger {
		select {
		case <-l.landed:
		case <-time.After(grace):
		}
	}
	l.cancel()
	l.running.Wait()
}
