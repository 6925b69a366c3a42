package fsm

import (
	"cmp"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

func init() {
	rule(api.OpCancelTask, cancelTask)
	rule(api.OpRetryTask, retryTask)
	rule(api.OpParkTask, parkTask)
	rule(api.OpResumeTask, resumeTask)
	rule(api.OpRecoverTasks, recoverTasks)
}

// checkSteers refuses an agent that has nothing to do with t.
func (tx *Tx) checkSteers(t *task, verb string) error {
	if me := tx.who.AgentID; tx.who.Role != api.RoleAgent || t.past().Executor == me || t.dossier().CreatedBy == me {
		return nil
	}
	return api.ErrForbidden.With("only a coordinator, its creator or its latest holder may %s task %s", verb, t.ID)
}

func cancelTask(tx *Tx, r api.CancelTask) (api.Task, error) {
	old, err := tx.task(r.TaskID)
	if err == nil {
		err = tx.checkSteers(old, "cancel")
	}
	switch {
	case err != nil:
		return api.Task{}, err
	case r.Force && !tx.coordinates():
		return api.Task{}, api.ErrForbidden.With("only a coordinator may use force; without it the resources pass on when the lease ends")
	case old.Status == api.Cancelled && (!r.Force || !old.past().Fenced):
		return tx.taskView(old), nil
	case old.closed() && old.Status != api.Cancelled:
		return api.Task{}, wrongStatus(old, "only an unfinished task can be cancelled")
	}
	t, e := *old, event{Type: api.TaskCancelled, Detail: r.Reason}
	if t.owner() != "" {
		e.Generation = t.generation()
	}
	if r.Force {
		tx.endClaim(&t, resourceReleased)
	}
	tx.fence(&t)
	t.Status = api.Cancelled
	c := t.edit()
	c.Reason, c.Gate, c.RetryAt = r.Reason, nil, 0
	c.reserve("")
	return tx.taskView(tx.saveTask(t, e)), nil
}

func retryTask(tx *Tx, r api.RetryTask) (result api.RetriedTasks, err error) {
	result.Status = api.Planned
	ids := distinct(append([]string{r.TaskID}, r.TaskIDs...))
	if r.TaskID == "" {
		ids = ids[1:]
	}
	if r.Status != "" {
		if !tx.coordinates() {
			return result, api.ErrForbidden.With("only a coordinator retries by status; name your tasks in task_ids")
		}
		tx.lapseClaims()
		list := everyTask
		if r.Label != "" {
			list = withLabel + r.Label
		}
		for _, t := range tx.tasksOn(list, stagesOf(r.Status), "") {
			if result.More = len(ids) == api.MaxBatch; result.More {
				break
			}
			ids = append(ids, t.ID)
		}
	}
	for _, id := range ids {
		if err := tx.reopen(id, r); err != nil {
			return result, err
		}
	}
	result.Retried, result.TaskIDs = len(ids), ids
	return result, nil
}

func (tx *Tx) reopen(id string, r api.RetryTask) error {
	old, err := tx.task(id)
	if err != nil {
		return err
	}
	if err := tx.checkSteers(old, "retry"); err != nil {
		return err
	}
	if old.Status != api.Failed && old.Status != api.Blocked {
		return wrongStatus(old, "only a failed or blocked task can be retried")
	}
	t := *old
	t.Status, t.edit().Strikes = api.Planned, 0
	if !r.NotBefore.IsZero() {
		t.amend(func(d *dossier) { d.NotBefore = r.NotBefore })
	}
	tx.saveTask(t, event{Type: api.TaskRetried, Detail: r.Reason})
	return nil
}

func (tx *Tx) newGate(kind api.GateKind) *api.Gate {
	return &api.Gate{Kind: cmp.Or(kind, api.HumanInput), ParkedBy: tx.who.AgentID, ParkedAt: tx.wall.time()}
}

func parkTask(tx *Tx, r api.ParkTask) (api.Task, error) {
	old, err := tx.task(r.TaskID)
	if err == nil {
		err = tx.checkSteers(old, "park")
	}
	switch {
	case err != nil:
		return api.Task{}, err
	case old.closed():
		return api.Task{}, wrongStatus(old, "only an unfinished task can be parked")
	case old.past().Gate != nil:
		return tx.taskView(old), nil
	}
	return tx.taskView(tx.parkAt(*old, r.Kind, r.Reason)), nil
}

func (tx *Tx) parkAt(t task, kind api.GateKind, reason string) *task {
	t.edit().Gate = tx.newGate(kind)
	t.amend(func(d *dossier) { d.ParkReason = reason })
	return tx.saveTask(t, event{Type: api.TaskParked, Detail: reason})
}

func resumeTask(tx *Tx, r api.ResumeTask) (api.Task, error) {
	old, err := tx.task(r.TaskID)
	if err != nil {
		return api.Task{}, err
	}
	if old.past().Gate == nil {
		return tx.taskView(old), nil
	}
	t := *old
	c := t.edit()
	c.Gate, c.Reason = nil, cmp.Or(r.Note, c.Reason)
	t.amend(func(d *dossier) { d.ParkReason = "" })
	return tx.taskView(tx.saveTask(t, event{Type: api.TaskResumed, Detail: r.Note})), nil
}

func recoverTasks(tx *Tx, r api.RecoverTasks) (result api.Recovery, _ error) {
	if ahead := instantOf(r.At) - tx.wall; ahead > 0 {
		result.Preview = true
		tx.now, tx.wall = tx.now+time.Duration(ahead)*time.Microsecond, tx.wall+ahead
		defer func() { tx.abort(); tx.readClocks() }()
	}
	for _, g := range tx.lapseClaims() {
		t := tasks.Get(tx.DB, store.K(g.Project, g.TaskID))
		row := api.RecoveredTask{TaskID: t.ID, PreviousOwner: g.AgentID, LeaseGeneration: g.Generation, Status: t.Status}
		row.Obstacles, _ = tx.explain(tx.taskObstacles(t, false), t, nil)
		result.Tasks = append(result.Tasks, row)
	}
	next := claimsByDeadline.First(tx.DB, store.K(tx.who.Project))
	result.More = next != nil && tx.passed(next.Deadline)
	return result, nil
}
