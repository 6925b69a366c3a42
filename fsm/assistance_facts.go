package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorate/quorate/api"
)

// describe adds where a task stands, and what is in doubt about it whatever the call.
func (tx *Tx) describe(a *advice, t *task) {
	c := t.past()
	a.note(fmt.Sprintf("task %s is %s, at revision %d and attempt %d", t.ID, t.Status, t.Revision, c.Attempts), "")
	if t.owner() != "" {
		a.note(fmt.Sprintf("%s holds it under generation %d", t.owner(), t.generation()), "")
	}
	if t.terms().Approvals > 0 || t.Status == api.DonePendingVerification {
		a.note(fmt.Sprintf("its approvals stand at %d of %d", len(c.Approvals), t.approvalsNeeded()), "")
	}
	for f := range tx.unresolvedCases(t) {
		open, owner := tx.caseView(f), api.PMDecides
		if open.Status == api.CaseEscalated {
			open.Owner = open.EscalateTo
		}
		if open.Owner == string(api.RoleAdmin) {
			owner = api.AdminDecides
		} else if open.Owner == tx.who.AgentID && tx.who.Role == api.RoleAgent {
			owner = api.AgentDecides
		}
		a.raise(api.UnknownReconcile, owner)
		if a.note(because(fmt.Sprintf("its case %s is unresolved", open.CaseID), open.Reason), open.Owner+" calls resolve_case"); len(a.Facts) >= api.DefaultResults {
			break
		}
	}
	if t.underWay() {
		tx.weighRecords(a, t)
	}
	if c.Rejection != "" {
		a.Advisories = append(a.Advisories, because("its last submission was rejected", c.Rejection))
	}
	if bound, active := tx.policyOf(t), tx.policyVersion(); bound != active {
		a.Advisories = append(a.Advisories, fmt.Sprintf("this attempt keeps policy version %d; the next comes under %d", bound, active))
	}
}

// weighRecords sets the records of t's present attempt side by side. It prefers none of them.
func (tx *Tx) weighRecords(a *advice, t *task) {
	c := t.past()
	latest := func(kind api.RecordKind) (records []api.Record) { // each writer's last word
		for _, r := range slices.Backward(tx.newestRecords(t, kind)) {
			if r.Attempt == c.Attempts && !slices.ContainsFunc(records, func(later api.Record) bool { return later.AgentID == r.AgentID }) {
				records = append(records, r)
			}
		}
		return records
	}
	for _, r := range latest(api.ReportRecord) {
		if r.LeaseGeneration == 0 && r.Revision == t.Revision && r.CodeRevision != "" && c.CodeRevision != "" && !sameCommit(r.CodeRevision, c.CodeRevision) {
			a.raise(api.UnknownReconcile, api.PMDecides)
			a.note(fmt.Sprintf("%s tested the code revision %s (%s), but %s reported %s", r.AgentID, r.CodeRevision, r.RecordID, c.Executor, c.CodeRevision),
				"have the reported code tested, or hold the task with open_case")
		}
	}
	for _, r := range latest(api.ReviewRecord) {
		if r.Decision != "" && r.Decision != api.DecisionApproved {
			a.Advisories = append(a.Advisories, fmt.Sprintf("%s's review %s of revision %d says %s", r.AgentID, r.RecordID, r.Revision, r.Decision))
		}
	}
	for _, r := range latest(api.IssueRecord) {
		a.Advisories = append(a.Advisories, because(fmt.Sprintf("%s filed %s, of %s severity", r.AgentID, r.RecordID, r.Severity), r.Summary))
	}
}

// sameCommit also takes a hash for the same as its abbreviation.
func sameCommit(a, b string) bool {
	const shortestHash = 7
	n := min(len(a), len(b))
	return a == b || n >= shortestHash && a[:n] == b[:n] && strings.Trim(a+b, "0123456789abcdef") == ""
}
