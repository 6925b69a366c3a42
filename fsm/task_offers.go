package fsm

import (
	"slices"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// The queues of those who wait for tasks. Their first parts are no project's name,
// which keeps them apart from resources' queues.

// taskQueue holds those who wait for one task.
func taskQueue(project, id string) store.Key { return store.K("#task", project, id) }

// nextQueue holds those who wait for any task, by the first label that they ask for.
func nextQueue(project, label string) store.Key { return store.K("#next", project, label) }

// agentQueue holds all of one agent's waits for tasks.
func agentQueue(project, id string) store.Key { return store.K("#agent", project, id) }

// needsQueue holds those who wait for one task that has resources.
const needsQueue store.Key = "#needs\x00"

// tellWaiters follows the replacing of old, which may be nil, with t.
func (tx *Tx) tellWaiters(old, t *task) {
	if waiters.Len(tx.DB) == 0 {
		return
	}
	if old != nil && old.owner() != "" && old.owner() != t.owner() {
		if a := agents.Get(tx.DB, store.K(t.Project, old.owner())); a != nil && (a.MaxConcurrent > 0 || old.terms().Cost > 0) {
			tx.stirAgent(a)
		}
	}
	if queue := taskQueue(t.Project, t.ID); t.owner() == "" && queued.First(tx.DB, queue) != nil {
		tx.stir(func(tx *Tx) {
			tx.serveQueue(queue, func() bool { now := tasks.Get(tx.DB, t.key()); return now == nil || now.owner() == "" })
		})
	}
}

// stirAgent runs an agent's waits for tasks again, as what it may claim has changed.
func (tx *Tx) stirAgent(a *agent) {
	for w := range queued.All(tx.DB, agentQueue(a.Project, a.ID)) {
		tx.retryLater(w)
	}
}

// serveQueue runs a queue's waiters again, in turn, for as long as that is worthwhile.
func (tx *Tx) serveQueue(queue store.Key, worthwhile func() bool) {
	for w := range queued.All(tx.DB, queue) {
		if !worthwhile() {
			return
		}
		tx.retry(w)
	}
}

// offer has a line offered to those who wait, if the open transaction commits.
func (tx *Tx) offer(l *line) {
	if waiters.Len(tx.DB) > 0 {
		tx.stir(func(tx *Tx) { tx.addOffer(l) })
	}
}

// addOffer puts a line before the queues that may want it. Each queue is gone
// through once for all the lines that a transaction brought.
func (tx *Tx) addOffer(l *line) {
	head := tx.headOf(l.Project, l.ID)
	if head == nil {
		return
	}
	open := func() bool { // whoever takes a task with resources shuts the rest of its line out
		now := tx.headOf(l.Project, l.ID)
		return now != nil && (len(l.Resources) == 0 || now.ID == head.ID)
	}
	var queues []store.Key
	if l.Route != "" {
		queues = append(queues, agentQueue(l.Project, l.Route))
	}
	if l.Route == "" || tx.isRole(l.Project, l.Route) {
		for _, label := range l.Labels {
			queues = append(queues, nextQueue(l.Project, label))
		}
		queues = append(queues, nextQueue(l.Project, ""))
	}
	for _, queue := range queues {
		if tx.offers == nil {
			tx.offers = map[store.Key][]func() bool{}
		}
		if tx.offers[queue] = append(tx.offers[queue], open); len(tx.offers[queue]) == 1 {
			tx.toServe = append(tx.toServe, func(tx *Tx) { tx.serveOffers(queue) })
		}
	}
}

func (tx *Tx) serveOffers(queue store.Key) {
	offers := tx.offers[queue]
	delete(tx.offers, queue)
	tx.serveQueue(queue, func() bool {
		for len(offers) > 0 && !offers[0]() {
			offers = offers[1:]
		}
		return len(offers) > 0
	})
}

// offerResource offers the tasks that need a resource which has come free. Only a stir may call it.
func (tx *Tx) offerResource(project, name string) {
	if linesByResource.Len(tx.DB) == 0 || queued.First(tx.DB, store.K("#agent")) == nil {
		return
	}
	needed := false
	for _, key := range overlapping(tx, linesByResource, project, name) {
		for l := range linesByResource.All(tx.DB, key) {
			needed = true
			tx.addOffer(l)
		}
	}
	if needed {
		tx.serveQueue(needsQueue, func() bool { return true })
	}
}

// isRole reports whether a name can mean more agents than the one that has it.
func (tx *Tx) isRole(project, name string) bool {
	return slices.Contains(api.RoleAgent.Values(), name) || agentsByRole.First(tx.DB, store.K(project, name)) != nil
}
