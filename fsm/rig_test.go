package fsm

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
)

// rigEpoch is the wall time at which every rig starts.
var rigEpoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const rigAdminToken = "admin-secret"

// invariants are checked after every entry of every script and random run. Test files add to them.
var invariants []func(*Tx) error

// rig plays the leader for one machine. It checks each entry and read against a replica
// that has just been restored from a snapshot, and that sees only the entry's bytes.
type rig struct {
	t       testing.TB
	where   string // names the step in a failure
	machine *Machine
	// solo turns the replica and the invariants off, for benchmarks and large states.
	solo    bool
	saved   []byte // the replica's state
	index   uint64
	clock   time.Duration
	client  int64
	secrets int
	waiting []*rigCall
	// observe, if set, is told of each call when it ends.
	observe func(*rigCall)
}

// rigCall is a call and, once it no longer waits, its answer.
type rigCall struct {
	op      *api.Op
	request any
	caller  *wire.Caller
	ticket  wire.Ticket
	topics  []Topic
	until   time.Duration

	parked bool
	result any // a pointer
	err    *api.Error
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, machine: New(), clock: time.Second}
	r.saved = r.save(r.machine)
	r.call(nil, api.Call{Op: api.OpFound.Op, Request: &api.Found{AdminDigest: hex.EncodeToString(api.Digest(rigAdminToken))}})
	r.client = r.call(nil, api.Call{Op: api.OpOpenClient.Op, Request: &api.None{}}).result.(*api.ClientID).ID
	return r
}

func (r *rig) fatalf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s: %s", r.where, fmt.Sprintf(format, args...))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.fatalf("%v", err)
	}
}

func (r *rig) save(m *Machine) []byte {
	var b bytes.Buffer
	r.must(m.Snapshot().Save(&b))
	return b.Bytes()
}

func (r *rig) replica() *Machine {
	m := New()
	r.must(m.Restore(bytes.NewReader(r.saved)))
	return m
}

// call makes a call as id, or as a node if that is nil. An issued secret is its own nonce.
func (r *rig) call(id *api.Identity, call api.Call) *rigCall {
	c := &rigCall{op: call.Op, request: call.Request}
	if id != nil {
		caller := wire.NewCaller(*id, call.BindingToken)
		c.caller = &caller
	}
	if err := api.Validate(call.Request); err != nil {
		c.err = api.AsError(err)
		return c
	}
	for _, f := range c.op.RequestFields().Secrets {
		v := f.In(reflect.ValueOf(c.request).Elem())
		v.SetString(hex.EncodeToString(api.Digest(v.String())))
	}
	wait := c.op.Wait(c.request)
	if c.op.Kind == api.Write {
		r.write(c, Command{Op: c.op.Code, Body: api.Pack(c.request), Request: c.request, Caller: c.caller, Fence: call.Fence, Key: call.IdempotencyKey, Wait: wait})
	} else {
		c.until = r.clock + wait
		r.read(c)
		if c.parked {
			r.waiting = append(r.waiting, c)
		}
	}
	if first, ok := call.Request.(api.Continued); ok && c.err == nil && !c.parked {
		if call.Op, call.Request = first.Then(c.result); call.Op != nil {
			return r.call(id, call)
		}
	}
	return c
}

func (r *rig) write(c *rigCall, command Command) {
	if len(c.op.ResultFields().Secrets) > 0 {
		r.secrets++
		nonce := fmt.Sprintf("secret-%d", r.secrets)
		command.Secret = &Secret{Nonce: nonce, Digest: api.Digest(nonce)}
	}
	if c.caller != nil {
		c.ticket = wire.Ticket{Client: r.client, Number: int64(r.index) + 1}
		for slices.ContainsFunc(r.waiting, func(w *rigCall) bool { return w.op.Kind == api.Write && w.ticket.Slot == c.ticket.Slot }) {
			c.ticket.Slot++
		}
		command.Ticket = c.ticket
	}
	c.parked, r.waiting = true, append(r.waiting, c)
	out := r.apply(Entry{Commands: []Command{command}}).Outcomes[0]
	if out.Unregistered { // time has passed, and the rig's client was forgotten
		r.settle(c, out)
		r.client = r.call(nil, api.Call{Op: api.OpOpenClient.Op, Request: &api.None{}}).result.(*api.ClientID).ID
		r.write(c, command)
	} else if !out.Parked {
		r.settle(c, out)
	}
}

func (r *rig) settle(c *rigCall, out Outcome) {
	r.waiting = slices.DeleteFunc(r.waiting, func(w *rigCall) bool { return w == c })
	c.parked, c.result, c.err = false, c.op.NewResult(), out.Err
	if out.Err != nil && out.Err.Is(api.ErrInternal) {
		r.fatalf("%s %s: %v", c.op.Name, api.EncodeJSON(c.request), out.Err)
	}
	if body := out.Result.Packed(); body != nil {
		r.must(api.Unpack(body, c.result))
	}
	if r.observe != nil {
		r.observe(c)
	}
}

func (r *rig) read(c *rigCall) {
	if !hasRule(c.op) || c.caller == nil {
		r.fatalf("the state machine does not answer %s for this caller", c.op.Name)
	}
	ask := func(m *Machine) (Outcome, Answer) {
		request := c.op.NewRequest()
		r.must(api.Unpack(api.Pack(c.request), request))
		answer := m.Read(c.op, request, *c.caller)
		if answer.Err != nil {
			return Outcome{Err: answer.Err}, answer
		}
		return Outcome{Result: Result{packedResult(api.Pack(answer.Result))}}, answer
	}
	out, answer := ask(r.machine)
	if !r.solo {
		if other, _ := ask(r.replica()); !reflect.DeepEqual(out, other) {
			r.fatalf("a restored replica answers %s differently", c.op.Name)
		}
	}
	if c.topics = answer.Topics; out.Err == nil && len(c.topics) > 0 && r.clock < c.until {
		c.parked, c.request = true, answer.Request
		return
	}
	r.settle(c, out)
}

// apply commits an entry at the rig's time, and answers the calls that it ends or wakes.
func (r *rig) apply(e Entry) Effects {
	r.index++
	e.Term, e.Clock, e.Wall = 1, r.clock, rigEpoch.Add(r.clock-time.Second).UnixMicro()
	packed := api.Pack(&e)
	var effects Effects
	r.must(r.machine.Apply(r.index, 1, &e, &effects))
	if !r.solo {
		r.compare(packed, effects)
	}
	for _, c := range slices.Clone(r.waiting) {
		if c.op.Kind == api.Write {
			if i := slices.IndexFunc(effects.Deliveries, func(d Delivery) bool { return d.Ticket == c.ticket }); i >= 0 {
				r.settle(c, effects.Deliveries[i].Outcome)
			}
		} else if r.clock >= c.until || slices.ContainsFunc(c.topics, func(t Topic) bool { return slices.Contains(effects.Touched, t) }) {
			r.read(c)
		}
	}
	return effects
}

func (r *rig) compare(packed []byte, effects Effects) {
	e, err := DecodeEntry(packed)
	r.must(err)
	replica := r.replica()
	var other Effects
	r.must(replica.Apply(r.index, 1, e, &other))
	if !bytes.Equal(api.Pack(effects.Outcomes), api.Pack(other.Outcomes)) || !bytes.Equal(api.Pack(effects.Deliveries), api.Pack(other.Deliveries)) {
		r.fatalf("a restored replica gives other results:\n%+v\n%+v", effects, other)
	}
	if r.saved = r.save(replica); !bytes.Equal(r.saved, r.save(r.machine)) || replica.Vitals().Bytes != r.machine.Vitals().Bytes {
		r.fatalf("the state differs from a restored replica's")
	}
	for _, holds := range invariants {
		if err := r.machine.view(holds); err != nil {
			r.fatalf("an invariant is broken: %s", err.Message)
		}
	}
}

// advance moves the time. With reap, it also does what the leader's reaper would.
func (r *rig) advance(d time.Duration, reap bool) {
	r.clock += d
	r.apply(Entry{Reap: reap})
	for round := 0; reap; round++ {
		if due := r.machine.Vitals().Due; due == 0 || due > r.clock {
			return
		} else if round == 1000 {
			r.fatalf("the reaper cannot clear what is due")
		}
		r.apply(Entry{Reap: true})
	}
}

// withdraw takes back a write, as its client does when its context ends.
func (r *rig) withdraw(c *rigCall) {
	r.apply(Entry{Commands: []Command{{Ticket: c.ticket, Withdraw: Cancel}}})
}

// hasRule reports whether the state machine carries out op.
func hasRule(op *api.Op) bool { return rules[op.Code] != nil }
