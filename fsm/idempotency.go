package fsm

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// receipt is the remembered result of a call that had an idempotency key.
type receipt struct {
	Key      []byte   `cbor:"1,keyasint,omitempty"`
	Request  [16]byte `cbor:"2,keyasint,omitempty"` // a digest
	Body     []byte   `cbor:"3,keyasint,omitempty"`
	Granted  int64    `cbor:"4,keyasint,omitempty"`
	Deadline deadline `cbor:"5,keyasint,omitempty"`
}

var receipts = store.NewTable("idempotency_keys", func(r *receipt) store.Key { return store.Key(r.Key) })

func init() {
	expires(receipts, housekeeping, func(r *receipt) deadline { return r.Deadline }, func(tx *Tx, r *receipt) { receipts.Delete(tx.DB, r) })
}

// receiptKey scopes a command's idempotency key to its caller.
func (tx *Tx) receiptKey(c *Command) store.Key {
	return store.K(tx.who.TokenID, tx.who.Project, tx.who.AgentID, tx.who.Binding, c.Key)
}

func requestDigest(c *Command) [16]byte {
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16(nil, c.Op), uint64(c.Fence))
	sum := sha256.Sum256(append(head, c.Body...))
	return [16]byte(sum[:16])
}

// recall returns the first result for the command's idempotency key, if there is one.
func (tx *Tx) recall(c *Command) ([]byte, error) {
	if c.Key == "" {
		return nil, nil
	}
	key := tx.receiptKey(c)
	if earlier := waitersByReceipt.First(tx.DB, key); earlier != nil && tx.waiter == nil {
		// Left in the queue, the first try would block its own retry.
		tx.conclude(&earlier.Command, earlier, Outcome{Err: api.ErrConflict.With("a later call with the same idempotency key took over this wait")})
	}
	r := receipts.Get(tx.DB, key)
	switch {
	case r == nil || tx.passed(r.Deadline):
		return nil, nil
	case r.Request != requestDigest(c):
		return nil, api.ErrConflict.With("idempotency key %s was used for a different request; use a new key for each request", api.Quote(c.Key))
	case r.Granted != 0 && tx.liveGrant(r.Granted) == nil:
		return nil, api.ErrLeaseLost.With("this claim succeeded earlier, but generation %d has ended; claim again with a new idempotency key", r.Granted)
	}
	return r.Body, nil
}

func (tx *Tx) remember(c *Command, result any) {
	receipts.Put(tx.DB, receipt{
		Key: []byte(tx.receiptKey(c)), Request: requestDigest(c), Body: api.Pack(result), Granted: tx.granted, Deadline: tx.after(api.IdempotencyWindow),
	})
}

// once runs fn, unless the caller made this very request within the window: then it
// returns what fn did at that time. A call with an idempotency key goes by that alone.
func once[Result any](tx *Tx, window time.Duration, fn func() (Result, error)) (result Result, err error) {
	if tx.cmd.Key != "" {
		return fn()
	}
	digest := requestDigest(tx.cmd)
	key := tx.receiptKey(tx.cmd) + store.Key(digest[:])
	if r := receipts.Get(tx.DB, key); r != nil && !tx.passed(r.Deadline) {
		err = api.Unpack(r.Body, &result)
		return result, err
	}
	if result, err = fn(); err == nil {
		receipts.Put(tx.DB, receipt{Key: []byte(key), Body: api.Pack(result), Deadline: tx.after(window)})
	}
	return result, err
}
