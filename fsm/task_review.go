package fsm

import (
	"fmt"
	"slices"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// formerHolder is an agent or a token that has held a task. The latest holder is in the
// task's course instead, which spares most tasks these records.
type formerHolder struct {
	Project string `cbor:"1,keyasint,omitempty"`
	Task    string `cbor:"2,keyasint,omitempty"`
	AgentID string `cbor:"3,keyasint,omitempty"`
	TokenID string `cbor:"4,keyasint,omitempty"`
}

var formerHolders = store.NewTable("task_holders", (*formerHolder).key)

func (h *formerHolder) key() store.Key { return store.K(h.Project, h.Task, h.AgentID, h.TokenID) }

func init() {
	rule(api.OpApproveTask, approveTask)
	rule(api.OpRejectTask, rejectTask)
	rule(api.OpArchiveTask, archiveTask)
}

// rememberHolder keeps an agent and a token, of which either may be empty, from ever approving t.
func (tx *Tx) rememberHolder(t *task, agent, token string) {
	if agent != "" {
		formerHolders.Put(tx.DB, formerHolder{Project: t.Project, Task: t.ID, AgentID: agent})
	}
	if token != "" {
		formerHolders.Put(tx.DB, formerHolder{Project: t.Project, Task: t.ID, TokenID: token})
	}
}

// callerHeld reports whether the caller's agent, under any spelling, or its token has ever held t.
func (tx *Tx) callerHeld(t *task) bool {
	is := func(agent, token string) bool {
		return tx.agentName(agent) == tx.who.AgentID || token == tx.who.TokenID
	}
	for h := range formerHolders.All(tx.DB, t.key()) {
		if is(h.AgentID, h.TokenID) {
			return true
		}
	}
	return is(t.past().Executor, t.past().ExecutorToken)
}

// approvalsNeeded returns how many approvals take t from review to done.
func (t *task) approvalsNeeded() int { return max(1, t.terms().Approvals) }

// submitted returns a task that is in review at that revision.
func (tx *Tx) submitted(id string, revision int64) (*task, error) {
	t, err := tx.task(id)
	if err != nil {
		return nil, err
	}
	if t.Status != api.DonePendingVerification {
		return nil, wrongStatus(t, "only a submitted task can be approved or rejected")
	}
	return t, checkRevision(t, revision)
}

func approveTask(tx *Tx, r api.ApproveTask) (api.Verdict, error) {
	old, err := tx.submitted(r.TaskID, r.ExpectedRevision)
	if err != nil {
		return api.Verdict{}, err
	}
	if tx.callerHeld(old) {
		return api.Verdict{}, api.ErrForbidden.With("you, or your token, held task %s, so it needs somebody else's approval, with a token of their own", old.ID)
	}
	for _, a := range old.past().Approvals {
		if tx.agentName(a.AgentID) == tx.who.AgentID || a.TokenID == tx.who.TokenID {
			return api.Verdict{}, api.ErrConflict.With("%s has approved this revision with token %s; the next approval needs another agent and another token", a.AgentID, a.TokenID)
		}
	}
	if err := tx.checkUnhindered(old, "approved"); err != nil {
		return api.Verdict{}, err
	}
	t := *old
	c := t.edit()
	c.Approvals = append(slices.Clip(c.Approvals), api.Approval{
		AgentID: tx.who.AgentID, TokenID: tx.who.TokenID, Role: string(tx.who.Role), Revision: t.Revision, At: tx.wall.time(), Note: r.Note,
	})
	if len(c.Approvals) >= t.approvalsNeeded() {
		t.Status = api.Done
	}
	return tx.judge(t, api.TaskApproved, because(fmt.Sprintf("%d of %d", len(c.Approvals), t.approvalsNeeded()), r.Note)), nil
}

func rejectTask(tx *Tx, r api.RejectTask) (api.Verdict, error) {
	old, err := tx.submitted(r.TaskID, r.ExpectedRevision)
	if err != nil {
		return api.Verdict{}, err
	}
	t := *old
	c := t.edit()
	t.Status, c.Approvals, c.Rejection = api.Planned, nil, r.Note
	c.reserve(c.Executor)
	return tx.judge(t, api.TaskRejected, r.Note), nil
}

func (tx *Tx) judge(t task, eventType, detail string) api.Verdict {
	c := t.past()
	tx.saveTask(t, event{Type: eventType, Generation: t.generation(), Detail: detail, CodeRevision: c.CodeRevision})
	return api.Verdict{TaskID: t.ID, Status: t.Status, Revision: t.Revision, Approvals: c.Approvals, RequiredApprovals: t.approvalsNeeded(), PolicyVersion: c.PolicyVersion}
}

func archiveTask(tx *Tx, r api.ArchiveTask) (api.Task, error) {
	old, err := tx.task(r.TaskID)
	switch {
	case err != nil:
		return api.Task{}, err
	case old.Status == api.Archived:
		return tx.taskView(old), nil
	case !old.finished():
		return api.Task{}, wrongStatus(old, "only a done, failed or cancelled task can be archived")
	}
	t := *old
	c := t.edit()
	t.Status, c.ArchivedFrom, c.Gate = api.Archived, old.Status, nil
	return tx.taskView(tx.saveTask(t, event{Type: api.TaskArchived})), nil
}
