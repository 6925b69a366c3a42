package fsm

import (
	"bytes"
	"cmp"

	"github.com/quorate/quorate/api"
)

// maxImportedGeneration leaves half of the generations for the cluster's own life.
const maxImportedGeneration = 1 << 52

func init() { rule(api.OpImportTasks, importTasks) }

func importTasks(tx *Tx, r api.ImportTasks) (result api.ImportedTasks, err error) {
	specs := make([]api.TaskSpec, len(r.Tasks))
	for i := range r.Tasks {
		if specs[i] = r.Tasks[i].TaskSpec; specs[i].TaskID == "" {
			return result, api.ErrInvalid.With("tasks[%d]: task_id is required", i)
		}
	}
	order, err := api.DependencyOrder(specs)
	if err != nil {
		return result, err
	}
	places := importedOrders(r.Tasks, tx.nextOrders(len(specs)))
	for _, i := range order {
		if err := tx.importTask(&r.Tasks[i], places[i], r.OnExisting, &result); err != nil {
			return result, err
		}
	}
	if result.Others, err = tx.importOthers(&r); err != nil {
		return result, err
	}
	return result, tx.passGeneration(r.MinGeneration)
}

// importedOrders places tasks by their dates, and those with none from first on. Tasks
// that were created in one call have one date, and keep the order that they come in.
func importedOrders(tasks []api.ImportedTask, first int64) []int64 {
	orders := make([]int64, len(tasks))
	for i := range tasks {
		created := tasks[i].CreatedAt
		orders[i] = cmp.Or(int64(instantOf(created)), first+int64(i))
		if i > 0 && !tasks[i-1].CreatedAt.IsZero() && !created.Before(tasks[i-1].CreatedAt) {
			orders[i] = max(orders[i], orders[i-1]+1)
		}
	}
	return orders
}

// passGeneration makes every later generation higher than one that was imported.
func (tx *Tx) passGeneration(generation int64) error {
	if generation > maxImportedGeneration {
		return api.ErrInvalid.With("lease_generation %d is too high to import; the limit is %d", generation, maxImportedGeneration)
	}
	generations.Raise(tx.DB, generation)
	return nil
}

func (tx *Tx) importTask(in *api.ImportedTask, order int64, onExisting api.OnExisting, result *api.ImportedTasks) error {
	old := tasks.Get(tx.DB, tx.key(in.TaskID))
	var had dossier
	switch {
	case old == nil:
		result.Created++
	case onExisting == api.AppendHistory:
		result.Replaced++
		return tx.importHistory(old, in.History)
	case onExisting != api.ReplaceExisting:
		result.Skipped = append(result.Skipped, in.TaskID)
		return nil
	default:
		old = tx.current(old)
		had, order = old.dossier(), old.Order
	}
	t, spec, err := tx.importedTask(in, order, cmp.Or(had.Created, tx.wall))
	if err != nil {
		return err
	}
	if old != nil {
		t.Node, t.Changed, t.Unmet, t.Stopped, t.Alarm = old.Node, old.Changed, old.Unmet, old.Stopped, old.Alarm
		t.Updated = cmp.Or(instantOf(in.UpdatedAt), old.Updated)
		switch {
		case bytes.Equal(api.Pack(&t), api.Pack(old)):
			result.Skipped = append(result.Skipped, t.ID)
			return nil
		case had.Seq != 0 || tx.changedHere(old):
			result.Kept = append(result.Kept, t.ID)
			return nil
		}
		result.Replaced++
		t.Updated, t.Changed = cmp.Or(instantOf(in.UpdatedAt), tx.wall), 0
		deleteUnder(tx, history, t.key())
	}
	if err := cmp.Or(tx.rewire(&t, had.Dependencies, &spec), tx.passGeneration(t.generation())); err != nil {
		return err
	}
	tx.linkActions(&t, spec.IdempotencyKeys)
	e := tx.emit(tx.taskEvent(&t, event{Type: api.TaskImported, PolicyVersion: tx.policyVersion()}))
	t.Node = cmp.Or(t.Node, e.Seq)
	saved := tx.replaceTask(old, t)
	tx.announce(saved, e)
	if len(in.History) == 0 {
		return tx.importHistory(saved, []api.Event{e.view()})
	}
	return tx.importHistory(saved, in.History)
}

// changedHere reports whether anything has happened to an imported task since.
func (tx *Tx) changedHere(t *task) bool {
	for _, h := range history.From(tx.DB, t.key(), t.key().Int(0)) {
		if h.Event.Type != api.DependencyPruned && h.Event.Type != api.CaseWasEscalated {
			return true
		}
	}
	return false
}

// importedTask builds the record of a task that arrives as get_task would show it.
func (tx *Tx) importedTask(in *api.ImportedTask, order int64, created instant) (task, api.TaskSpec, error) {
	d := dossier{TaskSpec: in.TaskSpec, CreatedBy: cmp.Or(in.CreatedBy, tx.who.AgentID), Created: cmp.Or(instantOf(in.CreatedAt), created), SessionID: in.SessionID}
	err := tx.cleanSpec(&d.TaskSpec)
	t := task{
		Project: tx.who.Project, Order: order, Status: cmp.Or(in.Status, api.Planned),
		Revision: max(in.Revision, 1), Updated: cmp.Or(instantOf(in.UpdatedAt), tx.wall),
	}
	t.setDossier(d)
	c := course{
		Attempts: in.Attempts, LostLeases: in.LostLeases, Failures: in.Failures, Evidence: in.Evidence, Result: in.Result, Reason: in.Reason,
		Claimed: instantOf(in.ClaimedAt), Executor: cmp.Or(in.OwnerAgentID, in.ExecutorAgentID), PolicyVersion: in.PolicyVersion,
		Checkpoint: in.Checkpoint, CodeRevision: in.CodeRevision, Rejection: in.RejectionNote, Approvals: in.Approvals, Generation: in.LeaseGeneration,
	}
	if t.Status == api.Planned {
		c.RetryAt, c.ReservedFor, c.ReservedUntil = instantOf(in.RetryAt), in.ReservedFor, instantOf(in.ReservedUntil)
		if c.ReservedFor != "" {
			c.Lease, err = api.DefaultLease, cmp.Or(err, api.CheckID("reserved_for of task "+t.ID, c.ReservedFor))
		}
	}
	if t.Status == api.InProgress {
		t.Status = api.Planned
		if until := instantOf(in.LeaseExpiresAt); until > tx.wall && in.OwnerAgentID != "" {
			c.ReservedFor, c.ReservedUntil = in.OwnerAgentID, until
		}
	}
	if t.Status == api.Planned {
		c.Approvals = nil
	}
	if t.Status == api.Archived {
		c.ArchivedFrom = cmp.Or(in.ArchivedFrom, api.Done)
	}
	if (in.Parked || in.Gate != nil) && !t.closed() {
		c.Gate = cmp.Or(in.Gate, &api.Gate{Kind: api.HumanInput, ParkedBy: d.CreatedBy, ParkedAt: d.Created.time()})
	}
	if c.Executor != "" {
		c.Lease, err = api.DefaultLease, cmp.Or(err, api.CheckName("the owner of task "+t.ID, c.Executor))
	}
	if !bytes.Equal(api.Pack(&c), api.Pack(&noCourse)) {
		t.Course = &c
	}
	return t, d.TaskSpec, err
}

// importHistory adds events to the imported part of a task's history.
func (tx *Tx) importHistory(t *task, events []api.Event) error {
	var n int64
	for _, last := range history.Backward(tx.DB, t.key(), t.key().Int(0)) {
		n = last.Imported
		break
	}
	for _, e := range events {
		n++
		history.Put(tx.DB, historyEntry{Imported: n, Event: event{
			Seq: e.Seq, At: instantOf(e.At), Project: t.Project, Type: e.Type, Subject: t.ID, AgentID: e.AgentID, TokenID: e.TokenID,
			Generation: e.LeaseGeneration, Status: e.Status, Version: e.Version, Detail: e.Detail,
			Role: e.Role, PolicyVersion: e.PolicyVersion, Ref: e.Ref, CodeRevision: e.CodeRevision,
		}})
		if (e.Type == api.TaskClaimed || e.Type == api.TaskSubmitted) && api.CheckName("", e.AgentID) == nil {
			tx.rememberHolder(t, e.AgentID, "")
		}
		if err := tx.passGeneration(e.LeaseGeneration); err != nil {
			return err
		}
	}
	return nil
}
