package fsm

import (
	"cmp"
	"slices"

	"github.com/quorate/quorate/api"
)

func init() { rule(api.OpResolveConflict, resolveConflict) }

func resolveConflict(tx *Tx, r api.ResolveConflict) (result api.ConflictResolution, err error) {
	t, err := tx.task(r.TaskID)
	if err != nil {
		return result, err
	}
	if t.Status != api.Planned && t.Status != api.InProgress {
		return result, wrongStatus(t, "only a planned or running task can be awarded")
	}
	winner, err := tx.agent(r.WinnerAgentID)
	if err != nil {
		return result, err
	}
	f, err := tx.conflictCase(t, winner, r)
	if err != nil {
		return result, err
	}
	f.Item.PreviousOwner, f.Item.WinnerAgentID = t.owner(), winner.ID
	f = *tx.closeCase(f, "resolved", r.Reason)
	if t, err = tx.award(*tasks.Get(tx.DB, t.key()), winner, r, f.Item.CaseID); err != nil {
		return result, err
	}
	if t.owner() == winner.ID {
		f.Item.LeaseGeneration = t.generation()
		cases.Put(tx.DB, f)
	}
	return api.ConflictResolution{Case: f.Item, Task: tx.taskView(t)}, nil
}

// conflictCase returns the open ownership conflict that a resolution answers, opening one if need be.
func (tx *Tx) conflictCase(t *task, winner *agent, r api.ResolveConflict) (filedCase, error) {
	for f := range tx.unresolvedCases(t) {
		if f.Item.Kind == api.OwnershipConflict && (r.CaseID == "" || r.CaseID == f.Item.CaseID) {
			return *f, nil
		}
	}
	id, err := tx.newCaseID(r.CaseID)
	if err != nil {
		return filedCase{}, err
	}
	contenders := r.Contenders
	if len(contenders) == 0 {
		contenders = []string{cmp.Or(t.owner(), winner.ID), winner.ID}
	}
	c := api.Case{CaseID: id, Kind: api.OwnershipConflict, TaskID: t.ID, Reason: r.Reason, Contenders: distinct(contenders), OpenedBy: tx.who.AgentID}
	return *tx.fileCase(t.Project, c, 0, event{}), nil
}

// award gives t to the winner: at once if nobody can be working on it or that is not to
// be waited for, and otherwise by keeping it for the winner to claim.
func (tx *Tx) award(t task, winner *agent, r api.ResolveConflict, caseID string) (*task, error) {
	if t.owner() == winner.ID && !r.Force {
		tx.dropHandoff(&t, false)
		return tx.putTask(t), nil
	}
	c := candidate(winner)
	c.succeeds = &t
	found := slices.DeleteFunc(tx.obstacles(&t, c), func(o obstacle) bool { return o.code == api.ReservedForAnother })
	if len(found) > 0 {
		return nil, tx.obstruct(winner.ID+" is not eligible for task "+t.ID, found, &t, c)
	}
	if t.owner() != "" {
		tx.fence(&t)
		t.Status = api.Planned
		t.edit().reserve(winner.ID)
		t = *tx.saveTask(t, event{Type: api.TaskFenced, Generation: t.generation(), Ref: caseID, Detail: r.Reason})
	}
	if t.past().Fenced && !r.Force {
		next := t.edit()
		next.Lease = cmp.Or(r.Lease, api.DefaultLease)
		next.reserve(winner.ID)
		return tx.putTask(t), nil
	}
	if tx.grantsPausedFor() > 0 {
		return nil, api.ErrConflict.With("the cluster grants nothing yet, as it waits out the leases from before its restore; try again in %v", tx.grantsPausedFor())
	}
	// The grant is the winner's, and cancelling this call does not take it back.
	defer func(who principal) { tx.who, tx.granted = who, 0 }(tx.who)
	detail := "awarded by " + tx.who.AgentID + " in " + caseID
	tx.who.Principal, tx.who.Binding = api.Principal{AgentID: winner.ID, Project: t.Project}, ""
	return tx.giveTask(t, r.Lease, detail), nil
}
