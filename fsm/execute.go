package fsm

import (
	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
	"github.com/quorate/quorate/fsm/planted"
)

// command carries out one command of an entry, at most once for its ticket.
func (tx *Tx) command(c *Command) Outcome {
	tx.call = call{}
	if c.Ticket.Client == 0 {
		if c.Withdraw != 0 {
			return Outcome{}
		}
		return tx.execute(c, c.Caller, nil)
	}
	cl := clients.Get(tx.DB, clientKey(c.Ticket.Client))
	if cl == nil {
		return Outcome{Unregistered: true}
	}
	last := slots.Get(tx.DB, slotKey(c.Ticket))
	if c.Withdraw != 0 {
		return Outcome{Err: tx.attempt(func(tx *Tx) error { tx.withdraw(c, last); return nil })}
	}
	if last != nil && last.Ticket.Number >= c.Ticket.Number && !planted.Is(planted.NoDedup) {
		return last.replay(c.Ticket)
	}
	if last != nil && last.Waiter != 0 {
		return Outcome{Err: api.ErrInvalid.With("the ticket's slot is in use by a call that still waits")}
	}
	tx.keepClient(cl, c.Wait)
	tx.Commit()
	caller := c.Caller
	if caller == nil {
		caller = &cl.Caller
	}
	return tx.execute(c, caller, nil)
}

// execute runs a command's rule, for the first time or again for its waiter, and
// stores the outcome under its ticket.
func (tx *Tx) execute(c *Command, caller *wire.Caller, w *waiter) (out Outcome) {
	tx.call = call{cmd: c, waiter: w}
	refusal := tx.attempt(func(tx *Tx) (err error) {
		if out, err = tx.run(c, caller); err != nil {
			return err
		}
		if !out.Parked {
			tx.conclude(c, w, out)
		}
		return nil
	})
	if refusal != nil {
		out, tx.granted = Outcome{Err: refusal}, 0
		_ = tx.attempt(func(tx *Tx) error { tx.conclude(c, w, out); return nil }) // stores only
	}
	return out
}

func (tx *Tx) run(c *Command, caller *wire.Caller) (Outcome, error) {
	op := api.OpByCode(c.Op)
	if op.Kind != api.Write {
		return Outcome{}, api.ErrInvalid.With("%s is not a write", op.Name)
	}
	request := c.Request
	if request == nil {
		request = op.NewRequest()
		if err := api.Unpack(c.Body, request); err != nil {
			return Outcome{}, api.ErrInvalid.With("malformed request: %v", err)
		}
	}
	request, err := tx.admit(op, caller, request)
	if err != nil {
		return Outcome{}, err
	}
	if body, err := tx.recall(c); body != nil || err != nil {
		return Outcome{Result: Result{packedResult(body)}}, err
	}
	if c.Fence != 0 && tx.visibleGrant(c.Fence) == nil {
		return Outcome{}, api.ErrLeaseLost.With("the fence, generation %d, is not a live grant; claim again before writing", c.Fence)
	}
	if op.Grows {
		if err := tx.checkQuota(); err != nil {
			return Outcome{}, err
		}
	}
	result, err := rules[c.Op](tx, request)
	if err != nil {
		return Outcome{}, err
	}
	if tx.granted != 0 && tx.grantsPausedFor() > 0 {
		return tx.awaitGrants(c, caller)
	}
	if tx.park(c, caller) {
		return Outcome{Parked: true}, nil
	}
	if c.Key != "" && !op.Lost(result) {
		tx.remember(c, result)
	}
	return Outcome{Result: Result{result}}, nil
}

// admit authorises a write. Only a node's own commands come with no caller.
func (tx *Tx) admit(op *api.Op, caller *wire.Caller, request any) (_ any, err error) {
	if caller == nil && op.Internal() {
		return request, nil
	}
	if caller == nil {
		caller = new(wire.Caller)
	}
	if request, err = tx.authorise(op, *caller, request); err != nil {
		return nil, err
	}
	if !op.Internal() && !op.Cluster {
		tx.ensureProject()
		tx.ensureAgent(tx.who.AgentID)
	}
	return request, nil
}

// conclude stores a call's outcome, and ends its wait if it had one.
func (tx *Tx) conclude(c *Command, w *waiter, out Outcome) {
	if w != nil {
		tx.unpark(w, out)
	}
	if c.Ticket.Client == 0 {
		return
	}
	s := slot{Ticket: c.Ticket, Result: out.Result, Err: out.Err}
	if c.Key == "" { // else the caller may come back for the grant
		s.Granted = tx.granted
	}
	slots.Put(tx.DB, s)
}
