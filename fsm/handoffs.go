package fsm

import (
	"time"

	"github.com/quorate/quorate/api"
)

// A handoff is pending exactly while its task's course names it: whatever ends the
// claim that it was offered under ends the handoff too.
var handoffs = newCabinet("handoff", func(h *api.Handoff) *string { return &h.HandoffID }, func(h *api.Handoff) []string {
	return agentLists(h.TaskID, h.ToAgentID, h.Status == api.OfferPending)
})

// agentLists is [taskLists] for an item that is meant for an agent.
func agentLists(taskID, agentID string, isPending bool) []string {
	lists := append(taskLists(taskID, isPending), addressedTo+agentID)
	if isPending {
		return append(lists, pendingFor+agentID)
	}
	return lists
}

// pickAgentList is [pickList] for a listing that may name an agent.
func pickAgentList(taskID, agentID string, onlyPending bool) string {
	switch {
	case agentID == "" || taskID != "":
		return pickList(taskID, onlyPending)
	case onlyPending:
		return pendingFor + agentID
	}
	return addressedTo + agentID
}

func init() {
	rule(api.OpHandoffTask, handoffTask)
	rule(api.OpAcceptHandoff, acceptHandoff)
	rule(api.OpRejectHandoff, rejectHandoff)
	rule(api.OpGetHandoff, getHandoff)
	rule(api.OpListHandoffs, listHandoffs)
}

func handoffTask(tx *Tx, r api.HandoffTask) (api.Handoff, error) {
	held, err := tx.mustHold(r.TaskID, r.LeaseGeneration)
	if err != nil {
		return api.Handoff{}, err
	}
	to, err := tx.agent(r.ToAgentID)
	if err != nil {
		return api.Handoff{}, err
	}
	if to.ID == held.owner() {
		return api.Handoff{}, api.ErrInvalid.With("to_agent_id is you; to pass a task to another of your processes, claim it there with takeover")
	}
	if err := tx.checkSuccessor(held, candidate(to), "the target agent is ineligible"); err != nil {
		return api.Handoff{}, err
	}
	t, spec := *held, held.spec()
	c := t.edit()
	if err := c.addEvidence(r.Evidence); err != nil {
		return api.Handoff{}, err
	}
	assignDocument(&c.Checkpoint, r.Checkpoint)
	f, err := handoffs.add(tx, "handoff", api.Handoff{
		HandoffID: r.HandoffID, TaskID: t.ID, FromAgentID: t.owner(), ToAgentID: to.ID, Status: api.OfferPending, Note: r.Note,
		SourceGeneration: t.generation(), Lineage: spec.Lineage, Context: spec.Context, Authorization: spec.Authorization,
		Evidence: c.Evidence, IdempotencyKeys: spec.IdempotencyKeys, Checkpoint: c.Checkpoint, CreatedAt: tx.wall.time(),
	})
	if err != nil {
		return api.Handoff{}, err
	}
	c.Handoff = f.Item.HandoffID
	tx.saveTask(t, event{Type: api.HandoffCreated, Generation: t.generation(), Ref: c.Handoff, Detail: because("to "+to.ID, r.Note)})
	tx.stirAgent(to)
	return f.Item, nil
}

// checkSuccessor refuses to pass t from its holder to c, unless c is eligible.
func (tx *Tx) checkSuccessor(t *task, c *claimant, refusal string) error {
	c.succeeds = t
	if found := tx.obstacles(t, c); len(found) > 0 {
		return tx.obstruct(refusal, found, t, c)
	}
	return nil
}

// handoff returns a handoff of the caller's project as it stands now.
func (tx *Tx) handoff(id string) (*filed[api.Handoff], error) {
	f, err := handoffs.find(tx, id)
	if err != nil || f.Item.Status != api.OfferPending || tx.liveGrant(f.Item.SourceGeneration) != nil {
		return f, err
	}
	return handoffs.find(tx, id)
}

// offeredToCaller returns the task of a handoff that is the caller's to answer.
func (tx *Tx) offeredToCaller(id string) (*task, error) {
	f, err := tx.handoff(id)
	switch {
	case err != nil:
		return nil, err
	case f.Item.Status != api.OfferPending:
		return nil, api.ErrConflict.With("handoff %s is %s, no longer pending", id, f.Item.Status)
	case f.Item.ToAgentID != tx.who.AgentID:
		return nil, api.ErrForbidden.With("only the target agent, %s, may answer handoff %s", f.Item.ToAgentID, id)
	}
	return tx.task(f.Item.TaskID)
}

// settleHandoff ends the pending handoff of t, which the caller goes on to store.
func (tx *Tx) settleHandoff(t *task, status api.OfferStatus, reason string) *filed[api.Handoff] {
	f := *handoffs.get(tx, t.Project, t.past().Handoff)
	f.Item.Status, f.Item.Reason, f.Item.DecidedAt = status, reason, tx.wall.time()
	t.edit().Handoff = ""
	return handoffs.Put(tx.DB, f)
}

// dropHandoff ends any pending handoff of t, which the caller goes on to store, unanswered.
func (tx *Tx) dropHandoff(t *task, expired bool) {
	if t.past().Handoff == "" {
		return
	}
	e, status := event{Type: api.HandoffEnded, Generation: t.generation(), Ref: t.past().Handoff}, api.OfferCancelled
	if expired {
		e.AgentID, status = noAgent, api.OfferExpired
	}
	e.Detail = string(status)
	tx.settleHandoff(t, status, "the claim that it was offered under has ended")
	tx.noteTask(tasks.Get(tx.DB, t.key()), e)
}

func acceptHandoff(tx *Tx, r api.AcceptHandoff) (api.TaskClaim, error) {
	t, err := tx.offeredToCaller(r.HandoffID)
	if err == nil {
		err = tx.checkSuccessor(t, tx.caller(nil), "you are no longer eligible")
	}
	if err != nil {
		return api.TaskClaim{}, err
	}
	return tx.won(tx.succeed(*t, r.Lease)), nil
}

// succeed gives the caller a task that was offered to it.
func (tx *Tx) succeed(t task, lease time.Duration) *task {
	f := *tx.settleHandoff(&t, api.OfferAccepted, "")
	tx.noteTask(&t, event{Type: api.HandoffAccepted, Generation: t.generation(), Ref: f.Item.HandoffID})
	if f.Item.Note != "" {
		t.edit().Reason = f.Item.Note
	}
	saved := tx.giveTask(t, lease, "handed over by "+t.owner())
	f.Item.TargetGeneration = saved.generation()
	handoffs.Put(tx.DB, f)
	return saved
}

// takeOffered accepts the oldest handoff to the caller that it is eligible for, if any.
func (tx *Tx) takeOffered(c *claimant, lease time.Duration) *task {
	for f := range handoffs.on(tx, c.Project, pendingFor+c.ID) {
		if t, err := tx.offeredToCaller(f.Item.HandoffID); err == nil && tx.checkSuccessor(t, tx.caller(c.labels), "") == nil {
			return tx.succeed(*t, lease)
		}
	}
	return nil
}

func rejectHandoff(tx *Tx, r api.RejectHandoff) (api.Handoff, error) {
	offered, err := tx.offeredToCaller(r.HandoffID)
	if err != nil {
		return api.Handoff{}, err
	}
	t := *offered
	f := tx.settleHandoff(&t, api.OfferRejected, r.Reason)
	tx.saveTask(t, event{Type: api.HandoffRejected, Generation: t.generation(), Ref: r.HandoffID, Detail: r.Reason})
	return f.Item, nil
}

func getHandoff(tx *Tx, r api.GetHandoff) (api.Handoff, error) {
	f, err := tx.handoff(r.HandoffID)
	if err != nil {
		return api.Handoff{}, err
	}
	return f.Item, nil
}

func listHandoffs(tx *Tx, r api.ListHandoffs) (list api.HandoffList, err error) {
	tx.lapseClaims()
	list.Handoffs, list.More, err = handoffs.page(tx, pickAgentList(r.TaskID, r.ToAgentID, r.Pending), r.Page, func(f *filed[api.Handoff]) (api.Handoff, bool) {
		return f.Item, r.ToAgentID == "" || f.Item.ToAgentID == r.ToAgentID
	})
	return list, err
}
