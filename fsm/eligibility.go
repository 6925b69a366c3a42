package fsm

import (
	"slices"

	"github.com/quorate/quorate/api"
)

// obstacle is one reason why a task cannot be claimed. [Tx.explain] puts it in words.
type obstacle struct {
	code    api.ObstacleCode
	subject string
	// wholeGroup says that it stands before every [line] of the task's group.
	wholeGroup bool
}

// claimant is an agent that wants a task, or is considered for one.
type claimant struct {
	*agent
	role   api.Role
	labels []string // those that it asks for
	caller bool     // it is who calls
	// succeeds is the task whose present claim would end in its favour, if any.
	succeeds *task
	use      *usage // once it has been needed
}

// caller returns the claimant who makes this call.
func (tx *Tx) caller(labels []string) *claimant {
	return &claimant{agent: tx.ensureAgent(tx.who.AgentID), role: tx.who.Role, labels: labels, caller: true}
}

// candidate returns an agent as a claimant, for somebody else's question.
func candidate(a *agent) *claimant { return &claimant{agent: a, role: a.Role} }

// namesOf returns the names that a claimant answers to: its own and its roles.
func (tx *Tx) namesOf(c *claimant) []string {
	names := append(make([]string, 0, 3+len(c.Roles)), c.ID)
	if c.role != "" {
		names = append(names, string(c.role))
	}
	return append(names, c.Roles...)
}

// obstacles is the one test of eligibility: it returns all that keeps c from having t
// now. Claims, handoffs, conflicts, matches and explanations all go by it.
func (tx *Tx) obstacles(t *task, c *claimant) []obstacle {
	return slices.Concat(tx.taskObstacles(t, c.succeeds != nil), tx.agentObstacles(t, c), tx.busyResources(t, c))
}

// taskObstacles returns what keeps everyone from t. With passing, its present claim does not count.
func (tx *Tx) taskObstacles(t *task, passing bool) (found []obstacle) {
	switch c := t.past(); {
	case t.ready():
		return nil
	case t.owner() == "" && t.Status != api.Planned:
		found = append(found, obstacle{code: api.WrongStatus, subject: string(t.Status)})
		if t.closed() {
			return found
		}
	case passing:
	case c.Handoff != "":
		found = append(found, obstacle{code: api.HandoffPending, subject: c.Handoff})
	case t.owner() != "":
		found = append(found, obstacle{code: api.HeldByAnother, subject: t.owner()})
	}
	for _, id := range tx.unmetDependencies(t) {
		found = append(found, obstacle{code: api.UnmetDependency, subject: id})
	}
	for _, o := range tx.stops(t) {
		if !passing || o.code != api.StillFenced {
			found = append(found, o)
		}
	}
	return found
}

// stops returns what, besides its status and dependencies, keeps t from being handed
// out. Whatever changes the answer must have the task stored again.
func (tx *Tx) stops(t *task) (found []obstacle) {
	c := t.past()
	if c.Gate != nil {
		found = append(found, obstacle{code: api.ParkedAtGate, subject: string(c.Gate.Kind)})
	}
	if c.Fenced {
		found = append(found, obstacle{code: api.StillFenced, subject: c.Executor})
	}
	if t.terms().NotBefore > tx.wall {
		found = append(found, obstacle{code: api.TooEarly})
	}
	if c.RetryAt > tx.wall {
		found = append(found, obstacle{code: api.BackingOff})
	}
	for a := range tx.actionsOf(t) {
		if a.Item.Status == api.ActionClaimed || a.Item.Status == api.ActionUnknown {
			found = append(found, obstacle{code: api.UnresolvedAction, subject: a.Item.ActionID})
		}
	}
	for f := range tx.unresolvedCases(t) {
		if !slices.Contains(found, obstacle{code: api.UnresolvedAction, subject: f.Item.ActionID}) {
			found = append(found, obstacle{code: api.UnresolvedCase, subject: f.Item.CaseID})
		}
	}
	return found
}

// needsReconciling reports whether one of t's stops has a case behind it.
func (tx *Tx) needsReconciling(t *task, o obstacle) bool {
	return o.code == api.UnresolvedCase || o.code == api.UnresolvedAction && actions.get(tx, t.Project, o.subject).Item.Status == api.ActionUnknown
}

// ownObstacles returns what keeps c from every task.
func (tx *Tx) ownObstacles(c *claimant) (found []obstacle) {
	if c.Status != "" && c.Status != api.Available {
		found = append(found, obstacle{code: api.AgentUnavailable, subject: c.Status})
	} else if c.role != "" && !api.Workers.Has(c.role) {
		found = append(found, obstacle{code: api.AgentUnavailable, subject: "in the role " + string(c.role)})
	}
	if c.MaxConcurrent > 0 && tx.usageOf(c).load >= c.MaxConcurrent {
		found = append(found, obstacle{code: api.AgentAtCapacity, subject: c.ID})
	}
	return found
}

// agentObstacles returns what keeps c, and not everyone, from t. It may look only at
// what [task.line] covers.
func (tx *Tx) agentObstacles(t *task, c *claimant) (found []obstacle) {
	m := t.terms()
	if kept := t.past().ReservedFor; kept != "" && kept != c.ID {
		found = append(found, obstacle{code: api.ReservedForAnother, subject: kept})
	}
	if m.Assignee != "" && !slices.Contains(tx.namesOf(c), m.Assignee) {
		found = append(found, obstacle{code: api.AssigneeMismatch, subject: m.Assignee})
	}
	for _, capability := range m.Capabilities {
		if !slices.Contains(c.Capabilities, capability) {
			found = append(found, obstacle{code: api.CapabilityMismatch, subject: capability, wholeGroup: true})
		}
	}
	if m.Authority != "" && !slices.Contains(c.Authority, m.Authority) && !slices.Contains(c.Authority, "*") {
		found = append(found, obstacle{code: api.AuthorityMismatch, subject: m.Authority, wholeGroup: true})
	}
	found = append(found, tx.ownObstacles(c)...)
	if m.Cost > 0 {
		if left := tx.quotaLeft(c, m.Quota); left < m.Cost {
			found = append(found, obstacle{code: api.QuotaExhausted, subject: m.Quota, wholeGroup: left < m.groupCost()})
		}
	}
	if why := tx.outOfScope(c, t); why != "" {
		found = append(found, obstacle{code: api.OutOfScope, subject: why})
	}
	for _, label := range c.labels {
		if !slices.Contains(t.brief().Labels, label) {
			found = append(found, obstacle{code: api.LabelMismatch, subject: label})
		}
	}
	return found
}

// busyResources returns what keeps c from the resources that go with t.
func (tx *Tx) busyResources(t *task, c *claimant) (found []obstacle) {
	want := grant{Resources: t.terms().Resources}
	if len(want.Resources) == 0 {
		return nil
	}
	if !c.caller { // what the caller's binding holds is no excuse for another
		defer func(binding string) { tx.who.Binding = binding }(tx.who.Binding)
		tx.who.Binding = ""
	}
	var reasons []string
	if own := tx.grantOn(t); own == nil {
		reasons = tx.resourceObstacles(&want)
	} else { // they pass with the task, ahead of any queue
		grants.Delete(tx.DB, own)
		for _, name := range want.Resources {
			if reason := tx.holderInTheWay(name, 1); reason != "" {
				reasons = append(reasons, reason)
			}
		}
		grants.Put(tx.DB, *own)
	}
	for _, reason := range reasons {
		found = append(found, obstacle{code: api.ResourceBusy, subject: reason})
	}
	return found
}
