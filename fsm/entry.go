package fsm

import (
	"bytes"
	"fmt"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
	"github.com/quorate/quorate/fsm/store"
)

// Entry is one entry of the log: a batch of commands and the time.
type Entry struct {
	Format   int           `cbor:"1,keyasint,omitempty"`
	Term     uint64        `cbor:"2,keyasint,omitempty"` // of the leadership that stamped it
	Clock    time.Duration `cbor:"3,keyasint,omitempty"` // the lease clock
	Wall     int64         `cbor:"4,keyasint,omitempty"` // Unix microseconds, for display and users' dates
	Reap     bool          `cbor:"5,keyasint,omitempty"` // first expire a bounded batch of what is due
	Hash     bool          `cbor:"6,keyasint,omitempty"` // every node hashes its state afterwards
	Commands []Command     `cbor:"7,keyasint,omitempty"`
}

// Command is one write.
type Command struct {
	Op     uint16      `cbor:"1,keyasint,omitempty"`
	Body   []byte      `cbor:"2,keyasint,omitempty"`
	Ticket wire.Ticket `cbor:"3,keyasint,omitempty"` // zero if the command is never sent twice
	// Caller is nil for the caller that opened the ticket's client, or for a node.
	Caller   *wire.Caller  `cbor:"4,keyasint,omitempty"`
	Fence    int64         `cbor:"5,keyasint,omitempty"`
	Key      string        `cbor:"6,keyasint,omitempty"`
	Wait     time.Duration `cbor:"7,keyasint,omitempty"` // how long it may queue
	Secret   *Secret       `cbor:"8,keyasint,omitempty"` // for an operation whose result has one
	Withdraw Withdrawal    `cbor:"9,keyasint,omitempty"`

	// Request is Body decoded, where the proposer has done that already.
	Request any `cbor:"-"`
}

// Withdrawal makes a command take back the call with its ticket.
type Withdrawal uint8

const (
	// Cancel ends the call's wait, releases what it was granted, and keeps it
	// from ever running.
	Cancel Withdrawal = iota + 1
	// Drop ends the wait of a call whose client has gone. It may be sent again.
	Drop
)

// Secret lets a rule issue a secret that the log never holds. The rule stores
// the digest and puts the nonce in its result; a leader turns that into the secret.
type Secret struct {
	Nonce  string `cbor:"1,keyasint,omitempty"`
	Digest []byte `cbor:"2,keyasint,omitempty"`
}

// DecodeEntry reads an entry that [api.Pack] wrote.
func DecodeEntry(data []byte) (*Entry, error) {
	e := new(Entry)
	if err := api.Unpack(data, e); err != nil {
		return nil, fmt.Errorf("malformed log entry: %w", err)
	}
	return e, nil
}

func (e *Entry) supported() error {
	if e.Format > store.Format {
		return fmt.Errorf("format %d was %w", e.Format, store.ErrNewer)
	}
	for i := range e.Commands {
		if c := &e.Commands[i]; c.Withdraw > Drop || c.Withdraw == 0 && rules[c.Op] == nil {
			return fmt.Errorf("operation %d was %w", c.Op, store.ErrNewer)
		}
	}
	return nil
}

// Outcome is what came of one command.
type Outcome struct {
	Result Result
	Err    *api.Error
	// Parked says that the call waits; a [Delivery] will answer it.
	Parked bool
	// Again says that the command had no effect and may be sent again.
	Again bool
	// Unregistered says that the ticket's client is unknown; there was no effect.
	Unregistered bool
}

// Result is what a rule returned. It is packed only for a reply or a snapshot, so that a
// follower hardly ever does that. It may point into records, which never change.
type Result struct{ value any }

type packedResult []byte

// Packed returns the result as CBOR, or nil if there is none.
func (r Result) Packed() []byte {
	if packed, is := r.value.(packedResult); is || r.value == nil {
		return packed
	}
	return api.Pack(r.value)
}

// MarshalBinary is for snapshots.
func (r Result) MarshalBinary() ([]byte, error) { return r.Packed(), nil }

// UnmarshalBinary is for snapshots.
func (r *Result) UnmarshalBinary(packed []byte) error {
	r.value = packedResult(bytes.Clone(packed))
	return nil
}

// Delivery answers a call that was parked.
type Delivery struct {
	Ticket wire.Ticket
	Outcome
	// After is how many of the entry's commands were complete before it.
	After int
}

// Topic names something that reads can wait on.
type Topic struct{ Kind, Project, Name string }

// Effects is what came of one entry.
type Effects struct {
	Outcomes   []Outcome // one for each command
	Deliveries []Delivery
	Touched    []Topic // may repeat
}

func (e *Effects) reset() {
	clear(e.Outcomes)
	clear(e.Deliveries)
	*e = Effects{e.Outcomes[:0], e.Deliveries[:0], e.Touched[:0]}
}
