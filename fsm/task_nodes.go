package fsm

import (
	"iter"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// Tasks can outnumber all other nodes by far, so a task's [node] is made when it is asked for, and never stored.
var (
	tasksByNode   = tasks.ByUnique(func(t *task) store.Key { return store.K(t.Project).Int(t.Node) })
	tasksByChange = tasks.ByUnique(func(t *task) store.Key { return store.N(t.Changed) })
	taskVectors   = store.NewTable("task_vectors", func(v *taskVector) store.Key { return store.N(v.Node) })
)

// taskVector is the embedding of a task's node. It is used only while the text is the same.
type taskVector struct {
	Node      int64         `cbor:"1,keyasint,omitempty"`
	Embedding api.Embedding `cbor:"2,keyasint,omitempty"`
}

func init() { onTaskEvent((*Tx).graphTask) }

// graphTask follows an event about a task into the graph.
func (tx *Tx) graphTask(t *task, e event) {
	switch e.Type {
	case api.TaskPruned:
		taskVectors.Delete(tx.DB, &taskVector{Node: t.Node})
	case api.TaskExpired:
		tx.tellThreads(t, e)
	}
}

// embedTask gives a task's node a vector, and so a new place in the feed.
func (tx *Tx) embedTask(t task, e api.Embedding) {
	taskVectors.Put(tx.DB, taskVector{Node: t.Node, Embedding: e})
	t.Changed = nodeChanges.Next(tx.DB)
	tasks.Put(tx.DB, t)
}

// asNode returns the node that stands for t, or nil for nil.
func (tx *Tx) asNode(t *task) *node {
	if t == nil {
		return nil
	}
	type caption struct { // the part of a dossier that is needed, as the search index reads every task
		Title     string  `cbor:"2,keyasint"`
		CreatedBy string  `cbor:"60,keyasint"`
		Created   instant `cbor:"61,keyasint"`
		SessionID string  `cbor:"66,keyasint"`
	}
	d := unpacked[caption](t.Packed)
	n := &node{
		Seq: t.Node, Changed: t.Changed, Project: t.Project, ID: t.ID, Type: api.NodeTask,
		SessionID: d.SessionID, AgentID: d.CreatedBy, Created: deadline{Wall: d.Created}, Text: joinText(d.Title, t.brief().Description),
	}
	if v := taskVectors.Get(tx.DB, store.N(t.Node)); v != nil {
		n.Embedding = &v.Embedding
	}
	return n
}

// nodeOfTask returns the node of a project's task, or nil.
func (tx *Tx) nodeOfTask(project, id string) *node {
	return tx.asNode(tasks.Get(tx.DB, store.K(project, id)))
}

// taskAt returns the project's task whose node has that seq, or nil.
func (tx *Tx) taskAt(project string, seq int64) *task {
	return tasksByNode.First(tx.DB, store.K(project).Int(seq))
}

// nodeAt returns the node of any type with that seq in the caller's project, or nil.
func (tx *Tx) nodeAt(seq int64) *node {
	if n := nodes.Get(tx.DB, store.N(seq)); n != nil && n.Project == tx.who.Project {
		return n
	}
	return tx.asNode(tx.taskAt(tx.who.Project, seq))
}

// withTasks makes a seek of nodes read one of its streams from a stream of tasks instead.
func (tx *Tx) withTasks(others seek[node], stream store.Key, ofTasks seek[task], taskStream store.Key) seek[node] {
	return func(asked, place store.Key) (store.Key, *node) {
		if asked != stream {
			return others(asked, place)
		}
		place, t := ofTasks(taskStream, place)
		return place, tx.asNode(t)
	}
}

// olderNodes seeks backwards in nodeLists, as if the tasks of the caller's project were there.
func (tx *Tx) olderNodes() seek[node] {
	project := tx.who.Project
	return tx.withTasks(backwards(tx, nodeLists), scope{}.stream(project, ofType(api.NodeTask)), backwards(tx, tasksByNode), store.K(project))
}

// nodesChangedAfter yields the nodes of all types whose latest change comes after that place, in order.
func (tx *Tx) nodesChangedAfter(place int64) iter.Seq2[store.Key, *node] {
	next := tx.withTasks(forwards(tx, nodesByChange), "tasks", forwards(tx, tasksByChange), "")
	return merge([]store.Key{"", "tasks"}, store.N(place), next, ascending)
}
