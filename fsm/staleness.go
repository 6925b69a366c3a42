package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// reportItems bounds each list of a report.
const reportItems = 100

func init() {
	rule(api.OpProtocolHealth, protocolHealth)
	rule(api.OpStaleReport, staleReport)
}

func protocolHealth(tx *Tx, _ api.ProtocolHealth) (api.HealthReport, error) {
	tx.failSilentWorkers()
	orphans := tx.listedObligations(string(api.Orphaned))
	h := api.HealthReport{
		Orphaned:           count(orphans, maxExamined),
		BlockedWorkflows:   gather(tx.listed(withStatus(api.NodeWorkflow, api.RunBlocked)), reportItems, each((*node).id)),
		SilentWorkers:      gather(tx.listed(silentWorkers), reportItems, each((*node).id)),
		SealedResults:      count(tx.listed(withStatus(api.NodeResult, resultSealed)), maxExamined),
		QuarantinedTips:    count(tx.listed(withStatus(api.NodeTip, tipQuarantined)), maxExamined),
		OpenContradictions: count(tx.listed(withStatus(api.NodeContradiction, nodeOpen)), maxExamined),
	}
	for _, o := range tx.listedObligations(string(api.Delivered)) {
		if !tx.overdue(o) {
			h.Pending++
		} else if h.Overdue++; h.Overdue <= reportItems {
			h.Receipts = append(h.Receipts, tx.receiptView(o))
		}
		if h.Pending+h.Overdue == maxExamined {
			break
		}
	}
	h.Receipts = append(h.Receipts, gather(orphans, reportItems, each(tx.receiptView))...)
	h.Healthy = len(h.Receipts)+len(h.BlockedWorkflows) == 0
	return h, nil
}

func staleReport(tx *Tx, r api.StaleReport) (s api.Staleness, err error) {
	tx.failSilentWorkers()
	tx.lapseClaims()
	quiet := cmp.Or(r.QuietFor, tx.settings().WorkerStale/4)
	s.StaleWorkers = gather(tx.listed(withStatus(api.NodeWorker, api.RunRunning)), reportItems, func(w *node) (api.Worker, bool) {
		if tx.now-w.Beat < quiet {
			return api.Worker{}, false
		}
		return tx.workerView(w), true
	})
	claims := store.K(tx.who.Project)
	s.OrphanedClaims = gather(claimsByDeadline.From(tx.DB, claims, claims), reportItems, func(g *grant) (api.StaleItem, bool) {
		reason := tx.claimUnattended(g)
		return api.StaleItem{Subject: g.TaskID, AgentID: g.AgentID, Reason: reason}, reason != ""
	})
	for _, lock := range r.Locks {
		if reason := tx.lockDisagrees(lock); reason != "" {
			s.LockMismatches = append(s.LockMismatches, api.StaleItem{Subject: lock.Path, AgentID: lock.AgentID, Reason: reason})
		}
	}
	s.FinishedWatches = gather(tx.listed(withStatus(api.NodeWatch, nodeOpen)), reportItems, func(n *node) (api.StaleItem, bool) {
		reason := tx.jobEnded(dataOf[api.RegisterWatch](n), r)
		return api.StaleItem{Subject: n.ID, AgentID: n.AgentID, Reason: reason}, reason != ""
	})
	return s, nil
}

// claimUnattended says why no worker that the caller may see stands behind a claim, if none does.
// A worker that was registered for no task stands behind all of its agent's claims.
func (tx *Tx) claimUnattended(g *grant) string {
	own, general := workingOn(g.TaskID, g.AgentID), workingOn("", g.AgentID)
	if tx.newest(whileRunning(own), whileRunning(general)) != nil {
		return ""
	}
	if w := tx.newest(own, general); w != nil {
		return fmt.Sprintf("its claimant's worker %s has ended as %s", w.ID, w.Status)
	}
	return "its claimant has no worker"
}

// lockDisagrees says how a lock folder differs from the lease that it mirrors, if it does.
func (tx *Tx) lockDisagrees(lock api.LockOwner) string {
	var holders []api.Holder
	if t, err := tx.task(lock.TaskID); err == nil && t.owner() != "" {
		holders = []api.Holder{{AgentID: t.owner(), LeaseGeneration: t.generation()}}
	} else if name, err := api.CleanResource(lock.Resource); err == nil && lock.Resource != "" {
		holders = tx.holders(name)
	} else if g := tx.visibleGrant(lock.LeaseGeneration); g != nil && lock.TaskID == "" {
		holders = []api.Holder{{AgentID: g.AgentID, LeaseGeneration: g.Generation}}
	}
	agrees := func(h api.Holder) bool {
		return cmp.Or(lock.AgentID, h.AgentID) == h.AgentID && cmp.Or(lock.LeaseGeneration, h.LeaseGeneration) == h.LeaseGeneration
	}
	switch {
	case len(holders) == 0:
		return "nobody holds the lease that it names"
	case slices.ContainsFunc(holders, agrees):
		return ""
	}
	return fmt.Sprintf("the lease is held by %s under generation %d", holders[0].AgentID, holders[0].LeaseGeneration)
}
