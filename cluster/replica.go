package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"github.com/klauspost/compress/s2"

	"github.com/quorate/quorate/fsm"
	"github.com/quorate/quorate/fsm/store"
)

// replica is the state machine as Raft drives it.
type replica struct {
	node    *Node
	effects fsm.Effects
	// proposed is the entry that this node, as leader, waits for.
	proposed  atomic.Pointer[proposedEntry]
	expecting sync.Mutex
	// stopped is set by an entry or snapshot that this release cannot apply.
	stopped atomic.Pointer[error]

	growth         growth
	hashes         hashes
	membersChanged chan struct{}
}

// proposedEntry spares the leader decoding its own entry, and brings it the effects.
type proposedEntry struct {
	data    []byte
	entry   *fsm.Entry
	effects *fsm.Effects
	applied chan bool // whether the entry was applied in the term of its stamp
}

func newReplica(n *Node) *replica {
	return &replica{node: n, membersChanged: make(chan struct{}, 1), growth: growth{due: make(chan struct{}, 1)}}
}

func (r *replica) Apply(log *raft.Log) any {
	if r.stopped.Load() != nil {
		return nil
	}
	entry, effects := (*fsm.Entry)(nil), &r.effects
	var err error
	ours := r.proposed.Load()
	if ours != nil && bytes.Equal(ours.data, log.Data) && r.proposed.CompareAndSwap(ours, nil) {
		entry, effects = ours.entry, ours.effects
	} else {
		ours = nil
		entry, err = fsm.DecodeEntry(log.Data)
	}
	if err == nil {
		err = r.node.machine.Apply(log.Index, log.Term, entry, effects)
	}
	membersChanged := slices.Contains(effects.Touched, fsm.MembersTopic)
	if err == nil && membersChanged {
		err = r.node.checkRules()
	}
	if err != nil {
		r.stopped.Store(&err)
		r.node.config.Fatal(err)
		return nil
	}
	if entry.Hash {
		r.hashes.start(r.node, log.Index)
	}
	if membersChanged {
		nudge(r.membersChanged)
	}
	r.growth.add(len(log.Data), r.node.config.SnapshotBytes, membersChanged)
	if ours != nil {
		ours.applied <- entry.Term == log.Term
	}
	return nil
}

func (r *replica) Snapshot() (raft.FSMSnapshot, error) {
	if err := r.stopped.Load(); err != nil {
		return nil, *err
	}
	return snapshot{r.node.machine.Snapshot(), &r.growth, r.node.paced}, nil
}

func (r *replica) Restore(source io.ReadCloser) error {
	counted := &countingReader{Reader: s2.NewReader(source)}
	if err := cmp.Or(r.node.machine.Restore(counted), r.node.checkRules()); errors.Is(err, store.ErrNewer) {
		r.stopped.Store(&err)
		if r.node.transport.raft.Load() != nil { // else the start fails with it
			r.node.config.Fatal(err)
		}
		return err
	} else if err != nil {
		return fmt.Errorf("restoring a snapshot: %w", err)
	}
	r.growth.stateBytes.Store(counted.n)
	nudge(r.membersChanged)
	return nil
}

// restoreError returns why a snapshot was refused, if that was no damage.
func (r *replica) restoreError() error {
	if err := r.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

type countingReader struct {
	io.Reader
	n int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

// expect notes the entry that a leadership is about to propose. It fails if that has
// ended: the next may be waiting for an entry of its own, even in the same term.
func (r *replica) expect(leading context.Context, p *proposedEntry) bool {
	r.expecting.Lock()
	defer r.expecting.Unlock()
	if leading.Err() != nil {
		return false
	}
	r.proposed.Store(p)
	return true
}
