package client

import (
	"context"
	"errors"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
)

// How a silent leader is noticed. A node answers a ping at once, however busy its
// log is, so silence means that it is frozen or cut off.
const (
	watchEvery = 50 * time.Millisecond
	// idlePing is for when every call is a wait that is not yet due.
	idlePing = time.Second
	// hedgeAfter a ping, the other nodes are asked for a newer leader.
	hedgeAfter = 100 * time.Millisecond
	// hangUpAfter a ping, the connection itself is taken for dead.
	hangUpAfter = 3 * time.Second
	redialAfter = 50 * time.Millisecond
)

// stream is one connection to a leader. The link's mutex guards it.
type stream struct {
	conn   wire.Conn[wire.Call, wire.Reply]
	outbox *wire.Outbox[wire.Call]
	term   uint64
	broken chan struct{}
	heard  bool // something has arrived since the supervisor last looked
	dozing bool // the supervisor must be woken to look

	own [1]wire.Call // belongs to whoever has the outbox's turn
}

func (s *stream) sendOwn() {
	defer s.outbox.EndTurn()
	if s.conn.Send(s.own[:]) != nil {
		s.conn.Close()
	}
}

// dialing is one attempt to connect, running beside the supervisor.
type dialing struct {
	began  time.Time
	cancel context.CancelFunc
	done   chan struct{}
	conn   wire.Conn[wire.Call, wire.Reply]
	term   uint64
	err    error
}

func (l *link) startDialing(afterTerm uint64) *dialing {
	ctx, cancel := context.WithCancel(l.ctx)
	d := &dialing{began: time.Now(), cancel: cancel, done: make(chan struct{})}
	l.running.Go(func() {
		defer close(d.done)
		d.conn, d.term, d.err = l.dial(ctx, afterTerm)
	})
	return d
}

func (d *dialing) finished() <-chan struct{} {
	if d == nil {
		return nil
	}
	return d.done
}

func (d *dialing) abandon() {
	if d != nil {
		d.cancel()
		if <-d.done; d.err == nil {
			d.conn.Close()
		}
	}
}

// supervisor keeps a link connected while it has calls, and times them out.
type supervisor struct {
	*link
	current   *stream
	dialing   *dialing
	nextDial  time.Time
	backoff   backoff
	lastHeard time.Time
	pinged    time.Time // zero unless a ping is unanswered
}

func (l *link) supervise() {
	s := supervisor{link: l}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var broken <-chan struct{}
		if s.current != nil {
			broken = s.current.broken
		}
		select {
		case <-l.ctx.Done():
			s.dialing.abandon()
			s.switchTo(nil)
			return
		case <-broken:
			s.switchTo(nil)
		case <-s.dialing.finished():
			s.dialled()
		case <-l.needed:
			s.lastHeard = time.Now()
		case <-timer.C:
		}
		if s.inspect(time.Now()) {
			timer.Reset(watchEvery)
		}
	}
}

func (s *supervisor) dialled() {
	d := s.dialing
	s.dialing = nil
	d.cancel()
	if d.err == nil {
		s.switchTo(&stream{conn: d.conn, term: d.term, outbox: wire.NewOutbox[wire.Call](), broken: make(chan struct{})})
		return
	}
	now := time.Now()
	s.nextDial = now.Add(redialAfter - time.Millisecond + s.backoff.pause(now)/4)
	s.backoff.wasted(now, now.Sub(d.began))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = d.err
	if refusal, final := errors.AsType[*api.Error](d.err); final && s.current == nil {
		s.failAll(refusal)
		s.nextDial = time.Time{}
	}
}

// inspect does what the calls in flight need, and reports whether there are any.
func (s *supervisor) inspect(now time.Time) (busy bool) {
	s.mu.Lock()
	overdue := s.expire(now)
	busy = len(s.flights) > 0
	heard := false
	if s.current != nil {
		heard, s.current.heard = s.current.heard, false
		busy = busy || heard
		s.current.dozing = !busy
	}
	s.mu.Unlock()

	mayDial := s.dialing == nil && !now.Before(s.nextDial)
	switch {
	case heard || !busy:
		if s.dialing != nil && s.current != nil {
			s.backoff.wasted(now, 4*now.Sub(s.lastHeard))
		}
		s.dialing.abandon()
		s.dialing, s.lastHeard, s.pinged = nil, now, time.Time{}
	case s.current == nil:
		if mayDial {
			s.dialing = s.startDialing(0)
		}
	case s.pinged.IsZero():
		if silence := now.Sub(s.lastHeard); silence > idlePing || overdue && silence >= watchEvery {
			s.pinged = now
			s.current.outbox.Add(wire.Call{})
		}
	case now.Sub(s.pinged) > hangUpAfter+s.backoff.pause(now):
		s.dialing.abandon()
		s.dialing = nil
		s.switchTo(nil)
	case now.Sub(s.pinged) >= hedgeAfter+s.backoff.pause(now) && mayDial:
		s.dialing = s.startDialing(s.current.term)
	}
	return busy
}

// switchTo closes the current stream and sends all calls on the next, if there is one.
func (s *supervisor) switchTo(next *stream) {
	if old := s.current; old != nil {
		old.outbox.Close()
		old.conn.Close()
	}
	s.current, s.lastHeard, s.pinged = next, time.Now(), time.Time{}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stream = next; next == nil {
		return
	}
	for _, f := range s.inOrder() {
		s.send(f)
	}
	s.running.Go(func() {
		if next.outbox.Drain(next.conn.Send) != nil {
			next.conn.Close()
		}
	})
	s.running.Go(func() { s.read(next) })
}

func (l *link) read(s *stream) {
	defer close(s.broken)
	for {
		replies, err := s.conn.Receive()
		if err != nil {
			return
		}
		l.mu.Lock()
		if s.heard = true; l.stream == s {
			for i := range replies {
				l.receive(&replies[i])
			}
		}
		l.mu.Unlock()
	}
}
