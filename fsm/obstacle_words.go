package fsm

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// explain puts obstacles in words. c is needed for those of an agent, and t for all others.
func (tx *Tx) explain(found []obstacle, t *task, c *claimant) (obstacles []api.Obstacle, reasons []string) {
	for _, o := range found {
		reason, remedy := tx.taskWords(o, t)
		if reason == "" {
			reason, remedy = tx.agentWords(o, t, c)
		}
		obstacles = append(obstacles, api.Obstacle{Code: o.code, Subject: o.subject, Reason: reason, Remedy: remedy})
		reasons = append(reasons, reason)
	}
	return obstacles, reasons
}

// refusal joins the reasons and remedies of obstacles for an error's message.
func (tx *Tx) refusal(found []obstacle, t *task, c *claimant) string {
	const most = 10
	obstacles, _ := tx.explain(found[:min(len(found), most)], t, c)
	parts := make([]string, len(obstacles))
	for i, o := range obstacles {
		parts[i] = fmt.Sprintf("%s (%s: %s)", o.Reason, o.Code, o.Remedy)
	}
	return strings.Join(parts, "; ")
}

func clockTime(t time.Time) string { return t.Format(time.RFC3339) }

// because appends somebody's words, if there are any, to a reason.
func because(reason, words string) string {
	if words == "" {
		return reason
	}
	return reason + ": " + api.Shorten(words, maxDetail)
}

func (tx *Tx) taskWords(o obstacle, t *task) (reason, remedy string) {
	switch o.code {
	case api.WrongStatus:
		return statusWords(t)
	case api.HeldByAnother:
		return "it is held by " + t.owner(), "wait until it is released, or its lease ends at " + clockTime(tx.leaseEnd(t))
	case api.HandoffPending:
		to := handoffs.get(tx, t.Project, o.subject).Item.ToAgentID
		return fmt.Sprintf("it is held by %s, who has offered it to %s", t.owner(), to), fmt.Sprintf("%s calls accept_handoff or reject_handoff on %s", to, o.subject)
	case api.StillFenced:
		return fmt.Sprintf("%s was fenced, but may still be working on it", o.subject),
			"wait until it lets go, or its lease ends at " + clockTime(tx.shown(tx.grantOn(t).Deadline))
	case api.ParkedAtGate:
		return because("it is parked at a gate", t.spec().ParkReason), "a coordinator calls resume_task"
	case api.UnmetDependency:
		return dependencyWords(o.subject, tasks.Get(tx.DB, store.K(t.Project, o.subject)))
	case api.TooEarly:
		return "it may not start before " + clockTime(t.terms().NotBefore.time()), "wait, or change not_before with update_task"
	case api.BackingOff:
		return fmt.Sprintf("it is backing off after %d of %d attempts", t.past().Strikes, t.terms().MaxAttempts), "wait until " + clockTime(t.past().RetryAt.time())
	case api.UnresolvedAction:
		if a := actions.get(tx, t.Project, o.subject).Item; a.Status == api.ActionClaimed {
			return fmt.Sprintf("its action %s is in flight", o.subject), a.OwnerAgentID + " calls settle_action or release_action"
		}
		return fmt.Sprintf("the outcome of its action %s is unknown", o.subject), "a coordinator finds out, and calls reconcile_action"
	case api.UnresolvedCase:
		c := cases.get(tx, t.Project, o.subject).Item
		return because(fmt.Sprintf("its case %s is unresolved", o.subject), c.Reason), c.Owner + " calls resolve_case"
	case api.ResourceBusy:
		return o.subject, "wait until the resource is free"
	default:
		return "", ""
	}
}

func statusWords(t *task) (reason, remedy string) {
	reason = "its status is " + string(t.Status)
	switch t.Status {
	case api.Failed, api.Blocked:
		return because(reason, t.past().Reason), "reopen it with retry_task"
	case api.DonePendingVerification:
		return fmt.Sprintf("%s, with %d of %d approvals", reason, len(t.past().Approvals), t.approvalsNeeded()),
			fmt.Sprintf("a reviewer who never held it calls approve_task or reject_task on revision %d", t.Revision)
	default:
		return reason, "it will not run again; create another task"
	}
}

func dependencyWords(id string, on *task) (reason, remedy string) {
	const drop = "or drop the dependency with update_task"
	if on == nil {
		return fmt.Sprintf("its dependency %s does not exist yet", id), "create it, " + drop
	}
	reason = fmt.Sprintf("its dependency %s is %s, not done", id, on.Status)
	switch {
	case on.closed():
		return reason, "it never will be: drop the dependency with update_task"
	case on.Status == api.Failed || on.Status == api.Blocked:
		return reason, fmt.Sprintf("reopen %s with retry_task, %s", id, drop)
	}
	return reason, "get " + id + " done"
}

func (tx *Tx) agentWords(o obstacle, t *task, c *claimant) (reason, remedy string) {
	switch o.code {
	case api.ReservedForAnother:
		if until := t.past().ReservedUntil; until != 0 {
			return "it is kept for " + o.subject, "wait until " + clockTime(until.time())
		}
		return "it is kept for " + o.subject, "wait until that agent has had one lease's time to claim it"
	case api.AssigneeMismatch:
		return "it is assigned to " + o.subject, "claim it as that agent or role, or change assignee with update_task"
	case api.CapabilityMismatch:
		return fmt.Sprintf("%s lacks the capability %q", c.ID, o.subject), "add it to capabilities with register_agent"
	case api.AuthorityMismatch:
		return fmt.Sprintf("%s lacks the authority %q", c.ID, o.subject), "a coordinator adds it to authority_grants with register_agent"
	case api.AgentUnavailable:
		return fmt.Sprintf("%s is %s, not available", c.ID, o.subject), "change its status with register_agent, or its token"
	case api.AgentAtCapacity:
		return fmt.Sprintf("%s is at its capacity of %d", c.ID, c.MaxConcurrent), "release a task, or raise max_concurrent with register_agent"
	case api.QuotaExhausted:
		refill := ""
		if until := tx.spent(c.agent, o.subject).Until; until.Clock != 0 {
			refill = "wait for the refill at " + clockTime(tx.shown(until))
		}
		return fmt.Sprintf("it costs %.12g of the quota %q, and %s has %.12g left", t.terms().Cost, o.subject, c.ID, tx.quotaShown(c, o.subject)),
			cmp.Or(refill, "a coordinator raises quota_grants with register_agent")
	case api.OutOfScope:
		return o.subject, "leave it to another agent, or have the policy changed"
	case api.LabelMismatch:
		return fmt.Sprintf("it lacks the label %q", o.subject), "ask without that label"
	default:
		return "no task is ready for you", "wait with wait_seconds; explain_task says why a task is held back"
	}
}
