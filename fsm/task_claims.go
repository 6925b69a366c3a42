package fsm

import (
	"fmt"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// claimsByDeadline has each project's grants on tasks and actions.
var claimsByDeadline = grants.By(func(g *grant) store.Key {
	if g.TaskID == "" && g.ActionID == "" {
		return ""
	}
	return store.K(g.Project).Int(int64(g.Deadline.Clock))
})

func init() {
	rule(api.OpClaimTask, claimTaskInWorktree)
	rule(api.OpRenewLease, renewLease)
}

// lapseClaims does a bounded batch of the reaper's work on the project's tasks and
// actions, so that its indexes are true. It returns the task claims that it ended.
func (tx *Tx) lapseClaims() (ended []*grant) {
	for range reapBatch {
		g := claimsByDeadline.First(tx.DB, store.K(tx.who.Project))
		if g == nil || !tx.passed(g.Deadline) {
			break
		}
		if tx.lapse(g); g.TaskID != "" && !g.Fenced {
			ended = append(ended, g)
		}
	}
	tx.ringAlarms(tx.who.Project)
	return ended
}

// claimTaskInWorktree also notes where the task's resources are used.
func claimTaskInWorktree(tx *Tx, r api.ClaimTask) (api.TaskClaim, error) {
	claim, err := claimTask(tx, r)
	if claim.Claimed && r.Worktree != "" && len(claim.Task.Resources) > 0 {
		g := *tx.liveGrant(claim.LeaseGeneration)
		g.Worktree = r.Worktree
		grants.Put(tx.DB, g)
	}
	return claim, err
}

func claimTask(tx *Tx, r api.ClaimTask) (api.TaskClaim, error) {
	c := tx.caller(r.Labels)
	if !c.Asked {
		a := *c.agent
		a.Asked = true
		c.agent = agents.Put(tx.DB, a)
	}
	if r.TaskID == "" {
		return tx.claimNext(c, r.Lease), nil
	}
	t, err := tx.task(r.TaskID)
	if err != nil {
		return api.TaskClaim{}, err
	}
	held, detail := tx.grantOn(t), ""
	switch {
	case t.owner() == "":
	case r.Takeover && t.owner() == c.ID:
		c.succeeds, detail = t, fmt.Sprintf("taken over from generation %d", t.generation())
	case tx.sameBinding(held.Binding) && t.past().Handoff == "":
		tx.renew(held, r.Lease)
		return tx.won(t), nil
	}
	found := tx.obstacles(t, c)
	if len(found) == 0 {
		return tx.won(tx.giveTask(*t, r.Lease, detail)), nil
	}
	claim := tx.lost(found, t, c)
	if t.Status == api.Planned || t.underWay() {
		tx.waitForTask(c, taskQueue(t.Project, t.ID))
		if len(t.terms().Resources) > 0 {
			tx.waitForTask(c, needsQueue)
		}
	}
	return claim, nil
}

func (tx *Tx) claimNext(c *claimant, lease time.Duration) api.TaskClaim {
	tx.lapseClaims()
	found := tx.ownObstacles(c)
	if len(found) == 0 {
		if t := tx.takeOffered(c, lease); t != nil {
			return tx.won(t)
		}
		if t := tx.nextTask(c); t != nil {
			return tx.won(tx.giveTask(*t, lease, ""))
		}
		found = []obstacle{{code: api.NothingReady}}
	}
	label := ""
	if len(c.labels) > 0 {
		label = c.labels[0]
	}
	tx.waitForTask(c, nextQueue(c.Project, label))
	return tx.lost(found, nil, c)
}

// waitForTask asks that the call wait in a queue, unless its agent was woken while it waited.
func (tx *Tx) waitForTask(c *claimant, queue store.Key) {
	if tx.waiter != nil && c.Woken >= tx.waiter.ID {
		return
	}
	if len(tx.queues) == 0 {
		tx.queueIn(agentQueue(c.Project, c.ID), "")
	}
	tx.queueIn(queue, "")
}

// giveTask starts the caller's attempt at t, ending any claim that there was.
func (tx *Tx) giveTask(t task, lease time.Duration, detail string) *task {
	tx.endClaim(&t, resourceReleased)
	g := tx.newGrant(grant{TaskID: t.ID, Resources: t.terms().Resources}, lease)
	if c := t.past(); c.Executor != g.AgentID || c.ExecutorToken != g.TokenID {
		tx.rememberHolder(&t, c.Executor, c.ExecutorToken)
	}
	if floor := tx.approvalsFloor(t.terms().Risk); floor > t.terms().Approvals {
		t.amend(func(d *dossier) { raiseApprovals(&d.TaskSpec, floor) })
	}
	c := t.edit()
	t.Status, c.Owner, c.Generation = api.InProgress, g.AgentID, g.Generation
	c.Attempts++
	c.Claimed, c.Lease, c.Executor, c.ExecutorToken, c.PolicyVersion = tx.wall, g.Length, g.AgentID, g.TokenID, tx.policyVersion()
	c.Reported, c.CodeRevision, c.RetryAt = false, "", 0
	c.reserve("")
	return tx.saveTask(t, event{Type: api.TaskClaimed, Generation: g.Generation, Detail: detail})
}

// endClaim takes from t, which the caller goes on to store, any grant that holds it.
func (tx *Tx) endClaim(t *task, eventType string) {
	g := tx.grantOn(t)
	if g == nil {
		return
	}
	tx.endGrant(g, eventType)
	tx.dropHandoff(t, eventType == resourceExpired)
	c := t.edit()
	c.Owner, c.Fenced = "", false
}

// fence ends another's claim on t, which the caller goes on to store. What it held
// passes on at its deadline or release, as its holder may not know until then.
func (tx *Tx) fence(t *task) {
	if t.owner() == "" {
		return
	}
	g := *tx.grantOn(t)
	g.Fenced = true
	grants.Put(tx.DB, g)
	tx.dropHandoff(t, false)
	c := t.edit()
	c.Owner, c.Fenced = "", true
}

func (tx *Tx) won(t *task) api.TaskClaim {
	view := tx.taskView(t)
	return api.TaskClaim{
		Claimed: true, TaskID: t.ID, OwnerAgentID: t.owner(), LeaseGeneration: t.generation(), PolicyVersion: view.PolicyVersion,
		LeaseExpiresAt: view.LeaseExpiresAt, Task: &view, Queued: tx.queuedFor(),
	}
}

// lost tells c why it did not get t, or any task if that is nil.
func (tx *Tx) lost(found []obstacle, t *task, c *claimant) api.TaskClaim {
	const mostWakes = 10
	claim := api.TaskClaim{Queued: tx.queuedFor(), Wakes: wakes.first(tx, pendingFor+c.ID, mostWakes)}
	claim.Obstacles, claim.Reasons = tx.explain(found, t, c)
	if t != nil {
		claim.TaskID, claim.OwnerAgentID, claim.LeaseExpiresAt = t.ID, t.owner(), tx.leaseEnd(t)
	}
	return claim
}

// heldTask returns a task, and the caller's grant on it if that is live under the
// generation. One who has offered the task to another does not hold it meanwhile.
func (tx *Tx) heldTask(id string, generation int64) (*task, *grant, error) {
	t, err := tx.task(id)
	if err != nil || t.owner() == "" || t.generation() != generation || t.past().Handoff != "" {
		return t, nil, err
	}
	g := tx.heldGrant(generation)
	if g != nil && g.TokenID != tx.who.TokenID {
		tx.rememberHolder(t, "", tx.who.TokenID)
	}
	return t, g, nil
}

// mustHold is heldTask for a call that only the live holder may make.
func (tx *Tx) mustHold(id string, generation int64) (*task, error) {
	t, g, err := tx.heldTask(id, generation)
	switch {
	case err != nil || g != nil:
		return t, err
	case t.generation() == generation && t.past().Handoff != "" && t.owner() == tx.who.AgentID:
		return t, api.ErrLeaseLost.With("you have offered task %s in handoff %s; it is yours again only if that is rejected", t.ID, t.past().Handoff)
	}
	return t, errLeaseLost(generation)
}

func renewLease(tx *Tx, r api.RenewLease) (api.Renewal, error) {
	held, g, err := tx.heldTask(r.TaskID, r.LeaseGeneration)
	if g == nil {
		return api.Renewal{LeaseGeneration: r.LeaseGeneration, TaskID: r.TaskID}, err
	}
	if len(r.Checkpoint) > 0 {
		t := *held
		assignDocument(&t.edit().Checkpoint, r.Checkpoint)
		tx.replaceTask(held, t)
	}
	return tx.renew(g, r.Lease), nil
}
