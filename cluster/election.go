package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/quorate/quorate/api"
)

// Left to itself, Raft notices a dead leader after one to three timeouts, and elects
// nobody until a majority has. The lookout starts the election as soon as a majority has
// lost the leader. Such an election skips pre-vote and would depose a healthy leader,
// so one node's opinion is never enough, and neither is a broken connection.

const outlookPath = "/outlook"

// outlook is what a node tells its peers of the leader.
type outlook struct {
	Term     uint64 `cbor:"1,keyasint,omitempty"`
	Leads    bool   `cbor:"2,keyasint,omitempty"`
	Lost     bool   `cbor:"3,keyasint,omitempty"` // it has lost this term's leader
	Last     uint64 `cbor:"4,keyasint,omitempty"` // the last index of its log
	Standing bool   `cbor:"5,keyasint,omitempty"` // it is in a round of its own, and cannot start another
}

type lookout struct {
	hungUp chan struct{} // a peer has closed a connection
	loss   atomic.Pointer[loss]
	// standsFor is the term that the node has last stood for. Peers hear of it before Raft
	// has saved it, or one of them would stand too, and split the vote.
	standsFor atomic.Uint64
}

// loss is a finding that the leader is gone. It stands until the leader is heard again.
type loss struct {
	term    uint64
	contact time.Time
}

func (n *Node) outlook() outlook {
	state, l := n.raft.State(), n.lookout.loss.Load()
	o := outlook{Term: max(n.raft.CurrentTerm(), n.lookout.standsFor.Load()), Leads: state == raft.Leader, Last: n.raft.LastIndex(), Standing: state == raft.Candidate}
	o.Lost = o.Standing || l != nil && l.term == o.Term && n.raft.LastContact().Equal(l.contact)
	return o
}

func (n *Node) serveOutlook(w http.ResponseWriter, _ *http.Request) {
	_, _ = w.Write(api.Pack(n.outlook()))
}

// watchLeader looks into every closed connection and every long silence.
func (n *Node) watchLeader() {
	if all := n.Voters(); len(all) == 1 && all[0] == n.ID() {
		n.standNow() // there is nobody to wait for
	}
	half := time.Duration(n.config.Timing) / 2
	timer := time.NewTimer(half)
	defer timer.Stop()
	for {
		suspicious := true
		select {
		case <-n.ctx.Done():
			return
		case <-n.lookout.hungUp:
		case <-timer.C:
			suspicious = time.Since(n.raft.LastContact()) >= half
		}
		found := loss{n.raft.CurrentTerm(), n.raft.LastContact()}
		if _, id := n.raft.LeaderWithID(); suspicious && id != "" && string(id) != n.ID() && n.isGone(string(id), found) {
			n.lookout.loss.Store(&found)
			n.replace(string(id))
		}
		wait := half - time.Since(n.raft.LastContact())
		if wait <= 0 {
			wait = half
		}
		timer.Reset(wait)
	}
}

// isGone reports whether the leader's port is closed, it says that it does not lead,
// or it has been silent for a whole timeout although asked for half of one.
func (n *Node) isGone(id string, since loss) bool {
	timeout := time.Duration(n.config.Timing)
	ctx, cancel := context.WithTimeout(n.ctx, max(timeout/2, timeout-time.Since(since.contact)))
	defer cancel()
	for pause := time.Millisecond; n.raft.LastContact().Equal(since.contact); pause *= 2 {
		var o outlook
		switch err := n.peers.get(ctx, id, outlookPath, &o); {
		case err == nil:
			return !o.Leads
		case errors.Is(err, syscall.ECONNREFUSED), !sleep(ctx, pause):
			return true
		}
	}
	return false
}

// replace stands for election once a majority has lost the leader, if no other of
// them is better placed. They all do the same, so one stands.
func (n *Node) replace(leader string) {
	timeout := time.Duration(n.config.Timing)
	ctx, cancel := context.WithTimeout(n.ctx, 3*timeout) // by then Raft has noticed
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, timeout/20) {
		own, all := n.outlook(), n.Voters()
		if !own.Lost || own.Standing {
			return
		}
		if successor(all, n.canvass(ctx, all, leader), own.Term) == n.ID() && n.outlook() == own {
			n.log.Info("a majority has lost the leader; standing for election", "term", own.Term+1)
			n.lookout.standsFor.Store(own.Term + 1)
			n.standNow()
			return
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// canvass returns each voter's outlook, or the zero one if it gives none.
func (n *Node) canvass(ctx context.Context, voters []string, leader string) []outlook {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(n.config.Timing)/2)
	defer cancel()
	outlooks := make([]outlook, len(voters))
	var asking sync.WaitGroup
	for i, id := range voters {
		switch id {
		case leader:
		case n.ID():
			outlooks[i] = n.outlook()
		default:
			asking.Go(func() { _ = n.peers.get(ctx, id, outlookPath, &outlooks[i]) })
		}
	}
	asking.Wait()
	return outlooks
}

// successor returns the voter that should stand, if a majority has lost that term's leader.
func successor(voters []string, outlooks []outlook, term uint64) (best string) {
	lost, longest := 0, uint64(0)
	for _, o := range outlooks {
		if o.Term > term {
			return "" // an election has begun
		}
		if o.Lost && o.Term == term {
			lost, longest = lost+1, max(longest, o.Last)
		}
	}
	for i, o := range outlooks {
		if lost > len(voters)/2 && o.Lost && o.Term == term && o.Last == longest && !o.Standing {
			best = min(cmp.Or(best, voters[i]), voters[i])
		}
	}
	return best
}

// standNow has this node's Raft start an election, as if the leader had handed over.
func (n *Node) standNow() {
	request := raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	if err := n.transport.TimeoutNow(raft.ServerID(n.ID()), raft.ServerAddress(n.ID()), &request, new(raft.TimeoutNowResponse)); err != nil {
		n.log.Debug("could not stand for election", "error", err)
	}
}
