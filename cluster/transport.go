package cluster

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// transport is Raft's network transport, with its unsafe and slow habits removed.
// It embeds the concrete type, as the interface would hide pre-vote.
type transport struct {
	*raft.NetworkTransport
	node *Node
	raft atomic.Pointer[raft.Raft]

	mu     sync.Mutex
	stored map[raft.ServerID]logPlace // how far each follower has answered
}

type logPlace struct{ term, index uint64 }

// entriesPerAppend is small because an entry is a whole batch.
const entriesPerAppend = 16

// pooled is how many idle connections are kept to each peer.
const pooled = 3

type streamLayer struct {
	*handOff
	peers *peers
}

func (s streamLayer) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	if string(id) == s.peers.node.ID() { // see [Node.standNow]
		near, far := net.Pipe()
		s.give(far)
		return s.peers.track(near), nil
	}
	return s.peers.dial(s.peers.node.ctx, string(id), raftProtocol)
}

func (s streamLayer) Accept() (net.Conn, error) {
	conn, err := s.handOff.Accept()
	if err != nil {
		return nil, err
	}
	return watchedConn{conn, s.peers.node.lookout.hungUp}, nil
}

// watchedConn tells the lookout of its end, which is the first sign of a leader's death.
type watchedConn struct {
	net.Conn
	hungUp chan struct{}
}

func (c watchedConn) Close() error {
	nudge(c.hungUp)
	return c.Conn.Close()
}

func newTransport(n *Node, log hclog.Logger) *transport {
	return &transport{node: n, stored: map[raft.ServerID]logPlace{}, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: streamLayer{n.peers.raft, n.peers}, Logger: log, MaxPool: pooled, Timeout: 10 * time.Duration(n.config.Timing),
		MaxRPCsInFlight:         1, // the pipeline can deadlock
		MsgpackUseNewTimeFormat: true,
	})}
}

// SetHeartbeatHandler does nothing, so that heartbeats pass through Raft's main loop.
// Handled beside it, one can change the term under an append, and replicas then differ.
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries keeps trying for as long as the follower is wanted. If it returned
// each failure, Raft would back off and leave a returning follower unfed for 10 s.
// Sending the same request again is what Raft itself would do.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Duration(t.node.config.Timing)/4) {
		began := time.Now()
		err := t.appendMissing(id, target, request, response)
		if err == nil && response.Success && len(request.Entries) > 0 {
			last := request.Entries[len(request.Entries)-1].Index
			t.restIfSpare(id, request.Term, last, time.Since(began))
			return t.node.store.FlushTo(last) // see [Node.mayOverlap]
		}
		r := t.raft.Load()
		if err == nil || r == nil || !sleep(t.node.ctx, pause) {
			return err
		}
		if _, member := serverOf(r, string(id)); !member || r.State() != raft.Leader || r.CurrentTerm() != request.Term {
			return err
		}
	}
}

// appendMissing sends a request and, if a follower with a longer log refuses it, the part
// past that log. A follower whose log begins after a snapshot cannot check the entry before
// its first. If its answer to that append is lost, it refuses every repeat, and Raft sends
// it the same snapshot for ever.
func (t *transport) appendMissing(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	err := t.NetworkTransport.AppendEntries(id, target, request, response)
	if err != nil || response.Success || response.Term > request.Term || len(request.Entries) == 0 || response.LastLog <= request.PrevLogEntry {
		return err
	}
	rest, entries := *request, request.Entries
	had := min(response.LastLog-request.PrevLogEntry, uint64(len(entries)))
	rest.PrevLogEntry, rest.PrevLogTerm, rest.Entries = entries[had-1].Index, entries[had-1].Term, entries[had:]
	rest.LeaderCommitIndex = min(rest.LeaderCommitIndex, entries[len(entries)-1].Index) // what it has beyond may be stale
	return t.NetworkTransport.AppendEntries(id, target, &rest, response)
}

// restIfSpare holds back a follower that is keeping up, but was not needed to commit what
// it has just stored, for a dozen times as long as that took. Under load it then takes several
// entries in one round trip and one fsync. Those that made the majority never rest, so a
// commit waits for this only when one of them falters, and then no longer than the rest.
// Nor does a joiner: until it has the entries that make its peers voters, it refuses them its vote.
func (t *transport) restIfSpare(id raft.ServerID, term, stored uint64, took time.Duration) {
	rest := min(12*took, time.Duration(t.node.config.Timing)/10)
	r := t.raft.Load()
	if r == nil {
		return
	}
	voters := voterIDs(r)
	t.mu.Lock()
	t.stored[id] = logPlace{term, stored}
	others := 0
	for _, voter := range voters {
		if place := t.stored[raft.ServerID(voter)]; voter != string(id) && place.term == term && place.index >= stored {
			others++
		}
	}
	t.mu.Unlock()
	if others >= len(voters)/2 && slices.Contains(voters, string(id)) && r.LastIndex() < stored+entriesPerAppend/2 {
		time.Sleep(rest)
	}
}

// RequestVote gets past the pooled connections to a peer that has restarted since they
// were made. Raft asks only once, so each of them would cost an election timeout.
func (t *transport) RequestVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return t.pastStale(func() error { return t.NetworkTransport.RequestVote(id, target, request, response) })
}

// RequestPreVote does the same.
func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return t.pastStale(func() error { return t.NetworkTransport.RequestPreVote(id, target, request, response) })
}

func (t *transport) pastStale(call func() error) error {
	began := time.Now()
	err := call()
	for tries := 0; err != nil && tries < pooled && time.Since(began) < time.Duration(t.node.config.Timing); tries++ {
		err = call()
	}
	return err
}

// mayOverlap lets a leader send commands to its followers while it syncs them itself.
//
// Raft counts the leader's copy as soon as it is appended. But with two voters or more,
// a majority includes a follower, and [transport.AppendEntries] holds a follower's
// answer back until the leader's copy is durable. So nothing commits before it is.
// A change of voters is no command, so it is synced at once, with all before it.
func (n *Node) mayOverlap(entries []*raft.Log) bool {
	r := n.transport.raft.Load()
	return r != nil && r.State() == raft.Leader && len(voterIDs(r)) > 1 &&
		!slices.ContainsFunc(entries, func(e *raft.Log) bool { return e.Type != raft.LogCommand })
}

// Voters returns the ids of the members that vote, as far as this node's own log says.
func (n *Node) Voters() []string { return voterIDs(n.raft) }

func voterIDs(r *raft.Raft) (ids []string) {
	for _, s := range servers(r) {
		if s.Suffrage == raft.Voter {
			ids = append(ids, string(s.ID))
		}
	}
	return ids
}

// servers returns Raft's latest configuration.
func servers(r *raft.Raft) []raft.Server { return r.GetConfiguration().Configuration().Servers }

func serverOf(r *raft.Raft, id string) (raft.Server, bool) {
	for _, s := range servers(r) {
		if string(s.ID) == id {
			return s, true
		}
	}
	return raft.Server{}, false
}
