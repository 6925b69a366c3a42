package fsm

import (
	"bytes"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
	"github.com/quorate/quorate/fsm/store"
)

// clientIdle is how long, at least, a client is remembered after its last write.
const clientIdle = 10 * time.Minute

// client is a registered sender of tickets.
type client struct {
	ID       int64       `cbor:"1,keyasint,omitempty"`
	Caller   wire.Caller `cbor:"2,keyasint,omitempty"` // empty for a node
	Deadline deadline    `cbor:"3,keyasint,omitempty"`
}

// slot is the last call that a client made in one of its slots.
type slot struct {
	Ticket  wire.Ticket `cbor:"1,keyasint,omitempty"`
	Result  Result      `cbor:"2,keyasint,omitzero"`
	Err     *api.Error  `cbor:"3,keyasint,omitempty"`
	Granted int64       `cbor:"4,keyasint,omitempty"` // the generation that cancelling the call releases
	Waiter  int64       `cbor:"5,keyasint,omitempty"` // set while the call waits
}

var (
	clientIDs = store.NewCounter("client_ids")
	clients   = store.NewTable("clients", func(c *client) store.Key { return clientKey(c.ID) }).Hashed()
	slots     = store.NewTable("slots", func(s *slot) store.Key { return slotKey(s.Ticket) })
)

func clientKey(id int64) store.Key    { return store.N(id) }
func slotKey(t wire.Ticket) store.Key { return clientKey(t.Client).Int(int64(t.Slot)) }

func init() {
	rule(api.OpOpenClient, openClient)
	rule(api.OpCloseClient, closeClient)
	expires(clients, housekeeping, func(c *client) deadline { return c.Deadline }, (*Tx).forgetClient)
}

func openClient(tx *Tx, _ api.None) (api.ClientID, error) {
	c := client{ID: clientIDs.Next(tx.DB), Deadline: tx.after(2 * clientIdle)}
	if tx.cmd.Caller != nil {
		c.Caller = *tx.cmd.Caller
	}
	clients.Put(tx.DB, c)
	return api.ClientID{ID: c.ID}, nil
}

func closeClient(tx *Tx, r api.ClientID) (api.None, error) {
	c := clients.Get(tx.DB, clientKey(r.ID))
	if c != nil && (tx.cmd.Caller == nil || bytes.Equal(c.Caller.Token, tx.cmd.Caller.Token)) {
		tx.forgetClient(c)
	}
	return api.None{}, nil
}

// keepClient moves a client's deadline in large steps, so that most writes leave it alone.
func (tx *Tx) keepClient(c *client, wait time.Duration) {
	if c.Deadline.Clock < tx.now+wait+clientIdle {
		kept := *c
		kept.Deadline = tx.after(wait + 2*clientIdle)
		clients.Put(tx.DB, kept)
	}
}

func (tx *Tx) forgetClient(c *client) {
	for s := range slots.All(tx.DB, clientKey(c.ID)) {
		if w := waiters.Get(tx.DB, store.N(s.Waiter)); w != nil {
			tx.unpark(w, Outcome{Unregistered: true})
		}
		slots.Delete(tx.DB, s)
	}
	clients.Delete(tx.DB, c)
}

// replay answers a ticket that the slot has seen before.
func (s *slot) replay(t wire.Ticket) Outcome {
	if s.Ticket != t {
		return Outcome{Err: api.ErrOutcomeUnknown.With("the client has moved on from this call")}
	}
	return Outcome{Result: s.Result, Err: s.Err, Parked: s.Waiter != 0}
}

// withdraw takes back the call with c's ticket. last is its slot, if that has been used.
func (tx *Tx) withdraw(c *Command, last *slot) {
	var w *waiter
	if last != nil && last.Ticket == c.Ticket {
		w = waiters.Get(tx.DB, store.N(last.Waiter))
	}
	switch {
	case c.Withdraw == Drop && w != nil:
		tx.unpark(w, Outcome{Again: true})
		before := c.Ticket
		before.Number--
		slots.Put(tx.DB, slot{Ticket: before, Err: errCancelled})
	case c.Withdraw == Cancel && (last == nil || last.Ticket.Number < c.Ticket.Number && last.Waiter == 0 || last.Ticket == c.Ticket):
		if w != nil {
			tx.unpark(w, Outcome{Err: errCancelled})
		}
		if last != nil && last.Ticket == c.Ticket {
			if g := tx.liveGrant(last.Granted); g != nil && !g.Renewed {
				tx.abandon(g)
			}
		}
		slots.Put(tx.DB, slot{Ticket: c.Ticket, Err: errCancelled})
	}
}

var errCancelled = api.ErrOutcomeUnknown.With("the call was cancelled")

// ClientCaller returns the caller that opened a client, if the client is known.
func (m *Machine) ClientCaller(id int64) (wire.Caller, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := clients.Get(m.tx.DB, clientKey(id)); c != nil {
		return c.Caller, true
	}
	return wire.Caller{}, false
}
