package fsm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
	"github.com/quorate/quorate/fsm/store"
)

func init() { rule(api.OpStoreEmbeddings, storeEmbeddings) }

func storeEmbeddings(tx *Tx, r api.StoreEmbeddings) (api.None, error) {
	for i, seq := range r.Seqs {
		if found := nodes.Get(tx.DB, store.N(seq)); found != nil {
			n := *found
			n.Embedding, n.Changed = &r.Embeddings[i], nodeChanges.Next(tx.DB)
			nodes.Put(tx.DB, n)
		} else if t := tx.taskAt(r.Projects[i], seq); t != nil {
			tx.embedTask(*t, r.Embeddings[i])
		}
	}
	return api.None{}, nil
}

// NodeChange is a node as it stood after its latest change. Its methods need no lock.
type NodeChange struct {
	// Changed is its place in the feed, and Seq names it.
	Changed, Seq  int64
	Project, Text string
	Votes         int
	node          *node
}

// Facet is all that decides whether a search covers a node.
type Facet struct {
	Type      api.NodeType
	SessionID string
	// TipStatus and TipKind are empty for other types.
	TipStatus string
	TipKind   api.TipKind
	audience  audience
}

// Facet returns the node's facet.
func (c NodeChange) Facet() Facet {
	f := Facet{Type: c.node.Type, SessionID: c.node.SessionID, audience: c.node.Audience}
	if f.Type == api.NodeTip {
		f.TipStatus, f.TipKind = c.node.Status, dataOf[tip](c.node).Kind
	}
	return f
}

// IsTipFor reports whether f is that of the tips that r lists.
func (f Facet) IsTipFor(r api.BrowseTips) bool {
	return slices.Contains(tipStatuses(r), f.TipStatus) && cmp.Or(r.Kind, f.TipKind) == f.TipKind
}

// Vector returns what that model made of the node's present text, or nil.
func (c NodeChange) Vector(model string) []byte {
	if e := c.node.Embedding; e != nil && e.Model == model && bytes.Equal(e.TextDigest, c.textDigest()) {
		return e.Vector
	}
	return nil
}

// NeedsVector reports whether the node should have a vector of that model, and has none.
func (c NodeChange) NeedsVector(model string) bool {
	return strings.TrimSpace(c.Text) != "" && c.Vector(model) == nil && c.node.worthEmbedding()
}

// Embedding labels a vector of the node's text. If the text has changed when it is stored, it will not be used.
func (c NodeChange) Embedding(model string, vector []byte) api.Embedding {
	return api.Embedding{Model: model, TextDigest: c.textDigest(), Vector: vector}
}

func (c NodeChange) textDigest() []byte {
	sum := sha256.Sum256([]byte(c.Text))
	return sum[:8]
}

// NodeFeed returns the place of the latest change to a node, and how many nodes there are.
func (m *Machine) NodeFeed() (latest int64, count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return nodeChanges.Get(m.tx.DB), nodes.Len(m.tx.DB) + tasks.Len(m.tx.DB)
}

// ChangedNodes returns the next few nodes whose latest change comes after that place, few enough that
// no entry waits long for the lock, and whether there may be more. Deleted nodes just drop out of the feed.
func (m *Machine) ChangedNodes(after int64) (changes []NodeChange, more bool) {
	const mostNodes, mostBytes = 128, 128 << 10
	changes = make([]NodeChange, 0, mostNodes)
	m.mu.Lock()
	defer m.mu.Unlock()
	size := 0
	for _, n := range m.tx.nodesChangedAfter(after) {
		changes = append(changes, NodeChange{Changed: n.Changed, Seq: n.Seq, Project: n.Project, Text: n.Text, Votes: n.Votes, node: n})
		if size += len(n.Text); len(changes) == mostNodes || size >= mostBytes {
			return changes, true
		}
	}
	return changes, false
}

// MaySee reports whether the caller may see the nodes of a facet, in its own project.
func (m *Machine) MaySee(caller wire.Caller, f Facet) (may bool) {
	_ = m.view(func(tx *Tx) error {
		_, err := tx.authorise(api.OpWhoAmI.Op, caller, nil)
		may = err == nil && tx.maySee(f.audience)
		return err
	})
	return may
}

// FoundNode is a node that a search found. The caller fills in its snippet and score.
type FoundNode struct {
	api.SearchResult
	Text string
	Tip  api.Tip // if it is one
}

// FoundNode returns the node with that seq as it is now, or nil if the caller may not see it. If it
// has been deleted, exists is false.
func (m *Machine) FoundNode(caller wire.Caller, seq int64) (found *FoundNode, exists bool, err *api.Error) {
	err = m.view(func(tx *Tx) error {
		if _, err := tx.authorise(api.OpWhoAmI.Op, caller, nil); err != nil {
			return err
		}
		n := tx.nodeAt(seq)
		if exists = n != nil; !exists || !tx.maySee(n.Audience) {
			return nil
		}
		found = &FoundNode{Text: n.Text, SearchResult: api.SearchResult{
			NodeID: n.ID, NodeType: n.Type, Status: n.Status, SessionID: n.SessionID, ThreadID: n.target(postedIn), Provenance: n.provenance(),
		}}
		switch n.Type {
		case api.NodeTask:
			found.Status = string(tx.current(tx.taskOf(n)).Status)
		case api.NodeTip:
			found.Tip = tx.tipView(n)
		default:
		}
		return nil
	})
	return found, exists, err
}
