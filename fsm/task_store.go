package fsm

import (
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

func init() { rule(api.OpGetTask, getTask) }

// task returns a task of the caller's project as it stands now.
func (tx *Tx) task(id string) (*task, error) {
	t := tasks.Get(tx.DB, tx.key(id))
	if t == nil {
		return nil, api.ErrNotFound.With("there is no task %q in project %q; list_tasks shows what there is", id, tx.who.Project)
	}
	return tx.current(t), nil
}

// current does for one task whatever the reaper has not got round to.
func (tx *Tx) current(t *task) *task {
	if g := tx.grantOn(t); g != nil && tx.passed(g.Deadline) {
		tx.lapse(g)
		t = tasks.Get(tx.DB, t.key())
	}
	if tx.lapseActionsOf(t) {
		t = tasks.Get(tx.DB, t.key())
	}
	if t.Alarm != 0 && t.Alarm <= tx.wall {
		return tx.putTask(*t)
	}
	return t
}

// grantOn returns the grant that holds t, be it live, lapsed or fenced, or nil.
func (tx *Tx) grantOn(t *task) *grant {
	if t.owner() == "" && !t.past().Fenced {
		return nil
	}
	return grants.Get(tx.DB, store.N(t.generation()))
}

// saveTask stores a changed task, with the event that says why.
func (tx *Tx) saveTask(t task, e event) *task {
	old := tasks.Get(tx.DB, t.key())
	t.Updated, e.PolicyVersion = tx.wall, tx.policyOf(&t)
	if old != nil && old.underWay() {
		e.PolicyVersion = t.past().PolicyVersion
	}
	saved := tx.replaceTask(old, t)
	tx.logTask(saved, e)
	return saved
}

// putTask stores a task whose circumstances have changed.
func (tx *Tx) putTask(t task) *task { return tx.replaceTask(tasks.Get(tx.DB, t.key()), t) }

// reconsider follows a change in what stops a task, if there is such a task.
func (tx *Tx) reconsider(project, id string) {
	if t := tasks.Get(tx.DB, store.K(project, id)); t != nil {
		tx.replaceTask(t, *t)
	}
}

// replaceTask is the one place where a task is written. It follows the change
// through to the counts, the lines, the dependants and those who wait.
func (tx *Tx) replaceTask(old *task, t task) *task {
	t.Stopped = t.Status == api.Planned && len(tx.stops(&t)) > 0
	tx.setAlarm(&t)
	if t.Changed == 0 {
		t.Changed = nodeChanges.Next(tx.DB)
	}
	saved := tasks.Put(tx.DB, t)
	tx.recount(old, saved)
	tx.moveInLines(old, saved)
	if saved.satisfies() != (old != nil && old.satisfies()) {
		tx.tellDependants(saved)
	}
	tx.tellWaiters(old, saved)
	return saved
}

// policyOf returns the policy version that what now happens to t comes under.
func (tx *Tx) policyOf(t *task) int64 {
	if t.underWay() {
		return t.past().PolicyVersion
	}
	return tx.activePolicy(t.Project).Bundle.Version
}

func (tx *Tx) taskView(t *task) api.Task {
	d, c := t.dossier(), t.past()
	d.Parked = c.Gate != nil
	view := api.Task{
		TaskSpec: d.TaskSpec, Status: t.Status, Revision: t.Revision, Ready: t.ready(), OwnerAgentID: t.owner(), LeaseGeneration: t.generation(),
		Attempts: c.Attempts, LostLeases: c.LostLeases, Failures: c.Failures, Evidence: c.Evidence, Result: c.Result, Reason: c.Reason,
		CreatedBy: d.CreatedBy, CreatedAt: d.Created.time(), UpdatedAt: t.Updated.time(), SessionID: d.SessionID,
		ClaimedAt: c.Claimed.time(), ExecutorAgentID: c.Executor, PolicyVersion: c.PolicyVersion, Checkpoint: c.Checkpoint,
		RejectionNote: c.Rejection, Approvals: c.Approvals, Gate: c.Gate, HandoffID: c.Handoff, CodeRevision: c.CodeRevision,
		RetryAt: c.RetryAt.time(), ReservedFor: c.ReservedFor, ReservedUntil: c.ReservedUntil.time(), ArchivedFrom: c.ArchivedFrom,
	}
	view.LeaseExpiresAt = tx.leaseEnd(t)
	return view
}

// leaseEnd returns when t's claim ends, if it is held.
func (tx *Tx) leaseEnd(t *task) time.Time {
	if t.owner() == "" {
		return time.Time{}
	}
	return tx.shown(tx.grantOn(t).Deadline)
}

// taskRow is a task without its bulk.
func (tx *Tx) taskRow(t *task) api.Task {
	v := tx.taskView(t)
	v.Description, v.Evidence, v.Result, v.Checkpoint, v.Metadata = "", nil, nil, nil, nil
	v.AcceptanceContract, v.Lineage, v.Context, v.Authorization = nil, nil, nil, nil
	return v
}

func getTask(tx *Tx, r api.GetTask) (api.Task, error) {
	t, err := tx.task(r.TaskID)
	if err != nil {
		return api.Task{}, err
	}
	return tx.taskView(t), nil
}

// wrongStatus refuses what cannot be done to t as it stands.
func wrongStatus(t *task, only string) error {
	return api.ErrConflict.With("task %s is %s; %s", t.ID, t.Status, only)
}

// checkRevision refuses a caller who expects another revision. 0 expects none.
func checkRevision(t *task, expected int64) error {
	if expected != 0 && expected != t.Revision {
		return api.ErrConflict.With("task %s is at revision %d, not %d; read it again with get_task", t.ID, t.Revision, expected)
	}
	return nil
}

func (tx *Tx) coordinates() bool { return api.Coordinators.Has(tx.who.Role) }
