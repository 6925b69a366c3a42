package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

const (
	defaultBackoff = time.Second
	// longestBackoff is where doubling stops.
	longestBackoff = 15 * time.Minute
)

func init() {
	rule(api.OpReleaseTask, releaseTask)
	rule(api.OpSubmitTask, func(tx *Tx, r api.SubmitTask) (api.TaskRelease, error) {
		return releaseTask(tx, releaseAs(api.DonePendingVerification, r))
	})
	rule(api.OpFinishTask, func(tx *Tx, r api.FinishTask) (api.TaskRelease, error) {
		return releaseTask(tx, releaseAs(api.Done, api.SubmitTask(r)))
	})
}

func releaseAs(status api.TaskStatus, r api.SubmitTask) api.ReleaseTask {
	return api.ReleaseTask{TaskID: r.TaskID, LeaseGeneration: r.LeaseGeneration, Status: status, Evidence: r.Evidence, Result: r.Result, Reason: r.Note}
}

// releaseTask is the one way in which a holder ends its attempt.
func releaseTask(tx *Tx, r api.ReleaseTask) (api.TaskRelease, error) {
	held, err := tx.mustHold(r.TaskID, r.LeaseGeneration)
	if err != nil {
		tx.letGo(r.LeaseGeneration)
		return api.TaskRelease{}, err
	}
	t := *held
	c := t.edit()
	if err := c.addEvidence(r.Evidence); err != nil {
		return api.TaskRelease{}, err
	}
	if c.Reason = r.Reason; len(r.Result) > 0 {
		c.Result = r.Result
	}
	assignDocument(&c.Checkpoint, r.Checkpoint)
	e := event{Type: api.TaskReleased, Generation: t.generation(), Detail: r.Reason, CodeRevision: c.CodeRevision}
	switch t.Status = r.Status; r.Status {
	case api.Done, api.DonePendingVerification:
		if err := tx.checkCompletion(&t); err != nil {
			return api.TaskRelease{}, err
		}
		tx.spend(&t)
		if c.Rejection = ""; r.Status == api.DonePendingVerification {
			t.Revision, e.Type = t.Revision+1, api.TaskSubmitted
		}
	case api.Failed:
		if c.Failures++; tx.strike(&t) {
			e.Detail = because("failed, and will be retried", r.Reason)
		}
	default:
	}
	tx.endClaim(&t, resourceReleased)
	tx.saveTask(t, e)
	return api.TaskRelease{Released: true, TaskID: t.ID, Status: t.Status, Revision: t.Revision, PolicyVersion: c.PolicyVersion}, nil
}

func (c *course) addEvidence(more []string) error {
	if len(more) == 0 {
		return nil
	}
	if c.Evidence = distinct(slices.Concat(c.Evidence, more)); len(c.Evidence) > api.MaxListItems {
		return api.ErrTooLarge.With("the task would have %d pieces of evidence; the limit is %d, so give fewer", len(c.Evidence), api.MaxListItems)
	}
	return nil
}

// checkCompletion refuses a holder's making t, which has its new status, done or submitted.
func (tx *Tx) checkCompletion(t *task) error {
	m, c := t.terms(), t.past()
	switch {
	case m.Approvals > 0 && t.Status == api.Done:
		return api.ErrConflict.With("task %s needs approval (required_approvals is %d), so you cannot make it done; write_report, then submit_task", t.ID, m.Approvals)
	case m.Approvals > 0 && !c.Reported:
		return api.ErrConflict.With("task %s has no report from this attempt; write_report first", t.ID)
	case m.NeedsEvidence && !slices.ContainsFunc(c.Evidence, hasText):
		return api.ErrInvalid.With("evidence is required: task %s asks for %q", t.ID, t.spec().EvidenceRequirements)
	}
	return tx.checkUnhindered(t, "completed")
}

// checkUnhindered refuses to take t towards done past a gate, a case or a dependency.
func (tx *Tx) checkUnhindered(t *task, verb string) error {
	found := slices.DeleteFunc(tx.stops(t), func(o obstacle) bool { return o.code != api.ParkedAtGate && !tx.needsReconciling(t, o) })
	for _, id := range tx.unmetDependencies(t) {
		found = append(found, obstacle{code: api.UnmetDependency, subject: id})
	}
	if len(found) > 0 {
		return tx.obstruct(fmt.Sprintf("task %s cannot be %s yet", t.ID, verb), found, t, nil)
	}
	return nil
}

// strike counts a failure or lost lease against the cap of t, whose course is its own. If
// there is a cap, it sets the status, and reports whether t will be tried again.
func (tx *Tx) strike(t *task) (again bool) {
	m, c := t.terms(), t.Course
	if c.Strikes++; m.MaxAttempts == 0 {
		return false
	}
	if c.Strikes >= m.MaxAttempts {
		t.Status = api.Failed
		return false
	}
	pause := cmp.Or(m.Backoff, defaultBackoff)
	for i := 1; i < c.Strikes && pause < longestBackoff; i++ {
		pause = min(2*pause, longestBackoff)
	}
	t.Status, c.RetryAt = api.Planned, tx.wall.add(pause)
	return true
}

// letGo passes on what a fenced grant of the caller's holds, although the call that
// tried to release it is refused: its holder has stopped.
func (tx *Tx) letGo(generation int64) {
	g := grants.Get(tx.DB, store.N(generation))
	if g == nil || !g.Fenced || g.Project != tx.who.Project || g.AgentID != tx.who.AgentID || tx.answer != nil {
		return
	}
	tx.toServe = append(tx.toServe, func(tx *Tx) {
		if g := grants.Get(tx.DB, store.N(generation)); g != nil {
			_ = tx.attempt(func(tx *Tx) error { tx.taskGrantEnded(g, resourceReleased); return nil }) // it cannot be refused
		}
	})
}

// taskGrantEnded ends a grant on a task that its holder has not released: it has
// expired, or else is fenced, or was cancelled before its caller learnt of it.
func (tx *Tx) taskGrantEnded(g *grant, eventType string) {
	t := *tasks.Get(tx.DB, store.K(g.Project, g.TaskID))
	excused := t.past().Handoff != "" || t.past().Gate != nil // its holder was not expected to work
	tx.endClaim(&t, eventType)
	if g.Fenced {
		tx.putTask(t)
		return
	}
	e, c := g.event(api.TaskExpired, t.ID), t.edit()
	switch t.Status = api.Planned; {
	case eventType != resourceExpired:
		c.Attempts--
		e.Type, e.Detail = api.TaskReleased, "the claim was cancelled"
	case !excused:
		c.LostLeases++
		if tx.strike(&t); t.Status == api.Failed {
			c.Reason = fmt.Sprintf("%s lost the lease, on the last of %d attempts", g.AgentID, t.terms().MaxAttempts)
			e.Detail = c.Reason
		}
	}
	tx.saveTask(t, e)
}
