package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// node is a record of the graph: a thread, message, worker, tip and so on, or what
// stands for a task. What indexes need is in fields, and the rest is packed in Data.
type node struct {
	Seq       int64        `cbor:"1,keyasint,omitempty"` // that of the event that made it
	Project   string       `cbor:"2,keyasint,omitempty"`
	ID        string       `cbor:"3,keyasint,omitempty"`
	Type      api.NodeType `cbor:"4,keyasint,omitempty"`
	SessionID string       `cbor:"5,keyasint,omitempty"`
	Audience  audience     `cbor:"6,keyasint,omitempty"`
	AgentID   string       `cbor:"7,keyasint,omitempty"` // empty if the cluster made it
	Created   deadline     `cbor:"8,keyasint,omitempty"`
	// Changed is its place in nodesByChange. It rises when its text, audience, status or votes change.
	Changed int64         `cbor:"9,keyasint,omitempty"`
	Status  string        `cbor:"10,keyasint,omitempty"`
	Text    string        `cbor:"11,keyasint,omitempty"`
	Edges   []edge        `cbor:"12,keyasint,omitempty"`
	Lists   []string      `cbor:"13,keyasint,omitempty"` // those that it is on besides the ones that its other fields imply
	Data    []byte        `cbor:"14,keyasint,omitempty"`
	Votes   int           `cbor:"15,keyasint,omitempty"` // a tip's
	Beat    time.Duration `cbor:"16,keyasint,omitempty"` // a running worker's last heartbeat, on the lease clock

	Embedding *api.Embedding `cbor:"30,keyasint,omitempty"`
}

type edge struct {
	_    struct{} `cbor:",toarray"`
	Type string
	To   string
}

var (
	nodeChanges = store.NewCounter("node_changes")
	nodes       = store.NewTable("nodes", func(n *node) store.Key { return store.N(n.Seq) })
	// Tasks have ids of their own, so that no hidden record can be in a task's way.
	nodesByID = nodes.By(func(n *node) store.Key { return store.K(n.Project, n.ID) })
	// nodesByChange is the feed that search indexes follow.
	nodesByChange = nodes.ByUnique(func(n *node) store.Key { return store.N(n.Changed) })
)

// link adds edges of one type, leaving out empty ids and repeats.
func (n *node) link(edgeType string, ids ...string) {
	n.Edges = slices.Clip(n.Edges)
	for _, id := range distinct(ids) {
		if id != "" {
			n.Edges = append(n.Edges, edge{Type: edgeType, To: id})
		}
	}
}

func (n *node) linked(edgeType string) (ids []string) {
	for _, e := range n.Edges {
		if e.Type == edgeType {
			ids = append(ids, e.To)
		}
	}
	return ids
}

// target returns where n's first edge of a type leads, or nothing.
func (n *node) target(edgeType string) string {
	if i := slices.IndexFunc(n.Edges, func(e edge) bool { return e.Type == edgeType }); i >= 0 {
		return n.Edges[i].To
	}
	return ""
}

func (n *node) id() string { return n.ID }

func (n *node) author() string { return cmp.Or(n.AgentID, noAgent) }

func (n *node) provenance() api.Provenance {
	return api.Provenance{CreatedBy: n.author(), CreatedAt: n.Created.Wall.time(), CampaignID: n.Audience.Campaign}
}

// dataOf unpacks a node's Data.
func dataOf[T any](n *node) T { return unpacked[T](n.Data) }

// lookup returns a project's node that is not a task, whoever may see it, or nil.
func (tx *Tx) lookup(project, id string) *node {
	return nodesByID.First(tx.DB, store.K(project, id))
}

// visibleNode returns the task or else the other node of that id, or nil if the caller may not see one.
func (tx *Tx) visibleNode(id string) *node {
	n := cmp.Or(tx.nodeOfTask(tx.who.Project, id), tx.lookup(tx.who.Project, id))
	if n == nil || !tx.maySee(n.Audience) {
		return nil
	}
	return n
}

// node returns a node of one of the types. A hidden one gives the same error as none.
func (tx *Tx) node(id string, types ...api.NodeType) (*node, error) {
	n := tx.lookup(tx.who.Project, id)
	if n == nil || !slices.Contains(types, n.Type) || !tx.maySee(n.Audience) {
		return nil, api.ErrNotFound.With("there is no %s %q that you may see in project %q; get_nodes with node_types %v shows what there is",
			strings.ToLower(string(types[0])), id, tx.who.Project, types)
	}
	return n, nil
}

// writableNode is [Tx.node] for a caller that will change the node or add to it.
func (tx *Tx) writableNode(id string, types ...api.NodeType) (*node, error) {
	n, err := tx.node(id, types...)
	if err != nil {
		return nil, err
	}
	return n, tx.mayWrite(n.Audience)
}

// nameNode returns the id that the caller gave for a new node if it is free, or makes one.
func (tx *Tx) nameNode(t api.NodeType, given string) (string, error) {
	if given == "" {
		return tx.freeNodeID(tx.who.Project, t), nil
	}
	if tx.nodeIDTaken(tx.who.Project, given) {
		return "", api.ErrConflict.With("the id %q is taken; choose another, or leave it out", given)
	}
	return given, nil
}

func (tx *Tx) nodeIDTaken(project, id string) bool {
	return nodesByID.First(tx.DB, store.K(project, id)) != nil || tasks.Get(tx.DB, store.K(project, id)) != nil
}

func (tx *Tx) freeNodeID(project string, t api.NodeType) string {
	kind := strings.ToLower(strings.TrimPrefix(string(t), "STRUCTURED_"))
	for {
		if id := fmt.Sprintf("%s-%d", kind, madeIDs.Next(tx.DB)); !tx.nodeIDTaken(project, id) {
			return id
		}
	}
}

// newNode starts a node of the caller's, for [Tx.saveNode]. Its id is the given one, or made.
func (tx *Tx) newNode(t api.NodeType, id string, a audience, text string) (n node, err error) {
	n = node{Project: tx.who.Project, Type: t, SessionID: tx.who.SessionID, Audience: a, AgentID: tx.who.AgentID, Text: text}
	n.ID, err = tx.nameNode(t, id)
	return n, err
}

// saveNode stores a new or changed node, with an event by the caller that only its audience sees.
func (tx *Tx) saveNode(n node, eventType string) *node {
	return tx.saveNodeAs("", n, eventType)
}

func (tx *Tx) saveNodeAs(agent string, n node, eventType string) *node {
	e := tx.emit(event{Project: n.Project, Type: eventType, Subject: n.ID, AgentID: agent, Status: n.Status, Audience: n.Audience})
	if n.Seq == 0 {
		n.Seq, n.Created = e.Seq, deadline{Clock: tx.now, Wall: tx.wall}
	}
	return tx.putNode(n)
}

// putNode stores a node without an event.
func (tx *Tx) putNode(n node) *node {
	old := nodes.Get(tx.DB, store.N(n.Seq))
	if old == nil || old.Text != n.Text || old.Audience != n.Audience || old.Status != n.Status || old.Votes != n.Votes {
		n.Changed = nodeChanges.Next(tx.DB)
	}
	return nodes.Put(tx.DB, n)
}
