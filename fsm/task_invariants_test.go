package fsm

import (
	"fmt"
	"slices"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

func init() {
	invariants = append(invariants, tasksAreConsistent, grantsHaveTheirHolders, nextTaskIsTheFirstEligible, noWaiterIsLeftBehind)
}

// tasksAreConsistent works out afresh all that a task and its project keep up to date.
func tasksAreConsistent(tx *Tx) error {
	counted, edges, inLines := map[string]*tally{}, 0, map[store.Key]bool{}
	for t := range tasks.All(tx.DB, "") {
		if counted[t.Project] == nil {
			counted[t.Project] = &tally{Project: t.Project}
		}
		counted[t.Project].add(t, 1)
		on, c := t.spec().Dependencies, t.past()
		edges += len(on)
		unmet := slices.DeleteFunc(on, func(id string) bool { return tx.satisfied(t.Project, id) })
		due := t.Alarm != 0 && t.Alarm <= tx.wall
		switch {
		case len(unmet) != int(t.Unmet):
			return fmt.Errorf("task %s counts %d unmet dependencies, and has %v", t.ID, t.Unmet, unmet)
		case t.Status == api.Planned && !due && t.Stopped != (len(tx.stops(t)) > 0):
			return fmt.Errorf("task %s has stopped=%v, and the stops %v", t.ID, t.Stopped, tx.stops(t))
		case (t.Status == api.InProgress) != (t.owner() != ""), t.owner() != "" && tx.grantOn(t) == nil, c.Fenced && tx.grantOn(t) == nil:
			return fmt.Errorf("task %s is %s with the owner %q and the grant %v", t.ID, t.Status, t.owner(), tx.grantOn(t))
		case c.Handoff != "" && (t.owner() == "" || handoffs.get(tx, t.Project, c.Handoff).Item.Status != api.OfferPending):
			return fmt.Errorf("task %s names the dead handoff %s", t.ID, c.Handoff)
		case t.satisfies() && t.dossier().Seq != 0 && len(c.Approvals) < t.terms().Approvals:
			return fmt.Errorf("task %s is done with %d of %d approvals", t.ID, len(c.Approvals), t.terms().Approvals)
		case t.Alarm != 0 && alarms.Get(tx.DB, store.K(t.Project)) == nil:
			return fmt.Errorf("no alarm is set for task %s", t.ID)
		}
		if t.stage() == stageLined {
			key := store.K(t.Project, t.line())
			if l := lines.Get(tx.DB, key); l == nil || l.Head != tx.headOf(l.Project, l.ID).ID {
				return fmt.Errorf("task %s has the line %v", t.ID, l)
			}
			inLines[key] = true
		}
	}
	for c := range tallies.All(tx.DB, "") {
		if want := counted[c.Project]; want == nil && *c != (tally{Project: c.Project}) || want != nil && *c != *want {
			return fmt.Errorf("the counts are %v, and should be %v", c, want)
		}
	}
	if edges != dependencies.Len(tx.DB) || len(inLines) != lines.Len(tx.DB) {
		return fmt.Errorf("there are %d edges for %d, and %d lines for %d", dependencies.Len(tx.DB), edges, lines.Len(tx.DB), len(inLines))
	}
	return nil
}

func grantsHaveTheirHolders(tx *Tx) error {
	for g := range grants.All(tx.DB, "") {
		if t := tasks.Get(tx.DB, store.K(g.Project, g.TaskID)); g.TaskID != "" && (t == nil || tx.grantOn(t) != g || g.Fenced != t.past().Fenced) {
			return fmt.Errorf("generation %d is not the grant on task %s", g.Generation, g.TaskID)
		}
		if a := actions.get(tx, g.Project, g.ActionID); g.ActionID != "" && (a.Item.Status != api.ActionClaimed || a.Item.LeaseGeneration != g.Generation) {
			return fmt.Errorf("generation %d is not the claim on action %s", g.Generation, g.ActionID)
		}
	}
	for f := range handoffs.All(tx.DB, "") {
		if h := &f.Item; h.Status == api.OfferPending && tasks.Get(tx.DB, store.K(f.Project, h.TaskID)).past().Handoff != h.HandoffID {
			return fmt.Errorf("handoff %s has outlived its claim", h.HandoffID)
		}
	}
	for a := range actions.All(tx.DB, "") {
		if c := cases.get(tx, a.Project, a.Item.CaseID); a.Item.Status == api.ActionUnknown && (c == nil || c.Item.Status == api.CaseResolved) {
			return fmt.Errorf("the unknown action %s has no open case", a.Item.ActionID)
		}
	}
	return nil
}

// nextTaskIsTheFirstEligible compares the lines with looking at every ready task.
func nextTaskIsTheFirstEligible(tx *Tx) error {
	if lines.Len(tx.DB) == 0 || tasks.Len(tx.DB) > 200 {
		return nil
	}
	for a := range agents.All(tx.DB, "") {
		tx.who.Project = a.Project
		tx.lapseClaims()
		c := candidate(a)
		var want *task
		for _, t := range tx.tasksOn(everyTask, readyStages, "") {
			if len(tx.obstacles(t, c)) == 0 {
				want = t
				break
			}
		}
		if got := tx.nextTask(c); got != want {
			return fmt.Errorf("the next task for %s is %v, and should be %v", a.ID, got, want)
		}
	}
	return nil
}

// noWaiterIsLeftBehind checks that nobody waits for a task that they could have.
func noWaiterIsLeftBehind(tx *Tx) error {
	if due, _ := tx.nextDeadline(); due != 0 && due <= tx.now || tx.grantsPausedFor() > 0 {
		return nil // the reaper has yet to come
	}
	for w := range queued.All(tx.DB, store.K("#agent")) {
		var r api.ClaimTask
		if err := api.Unpack(w.Command.Body, &r); err != nil {
			return err
		}
		tx.waiter = w
		if _, err := tx.authorise(api.OpClaimTask.Op, *w.Command.Caller, &r); err != nil {
			continue
		}
		if claim, _ := claimTask(tx, r); claim.Claimed {
			return fmt.Errorf("%s still waits, though it could have task %s", w.AgentID, claim.TaskID)
		}
	}
	return nil
}
