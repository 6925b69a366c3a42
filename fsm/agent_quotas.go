package fsm

import (
	"cmp"
	"maps"

	"github.com/quorate/quorate/fsm/store"
)

// spending is what completed tasks have taken from a quota that refills.
type spending struct {
	Amount float64  `cbor:"1,keyasint,omitempty"`
	Until  deadline `cbor:"2,keyasint,omitempty"`
}

// spent returns what an agent has spent of a quota since its last refill.
func (tx *Tx) spent(a *agent, quota string) spending {
	if s := a.Spent[quota]; !tx.passed(s.Until) {
		return s
	}
	return spending{}
}

// spend charges a completed task to its holder, if the quota is one that refills.
func (tx *Tx) spend(t *task) {
	m := t.terms()
	if m.Cost == 0 {
		return
	}
	a := *tx.ensureAgent(t.owner())
	if a.Refills[m.Quota] == 0 {
		return
	}
	s := tx.spent(&a, m.Quota)
	s.Amount, s.Until = s.Amount+m.Cost, cmp.Or(s.Until, tx.after(a.Refills[m.Quota]))
	spent := map[string]spending{}
	maps.Copy(spent, a.Spent)
	spent[m.Quota], a.Spent = s, spent
	agents.Put(tx.DB, a)
}

func (a *agent) nextRefill() (first deadline) {
	for _, s := range a.Spent {
		if first.Clock == 0 || s.Until.Clock < first.Clock {
			first.Clock = s.Until.Clock
		}
	}
	return first
}

func (tx *Tx) refill(stored *agent) {
	a := *stored
	a.Spent = maps.Clone(a.Spent)
	maps.DeleteFunc(a.Spent, func(_ string, s spending) bool { return tx.passed(s.Until) })
	tx.stirAgent(agents.Put(tx.DB, a))
}

// usage is what an agent's claims take up.
type usage struct {
	load     int
	reserved map[string]float64 // by quota
}

func (tx *Tx) usageOf(c *claimant) *usage {
	if c.use != nil {
		return c.use
	}
	c.use = &usage{reserved: map[string]float64{}}
	for t := range tasksInOrder.All(tx.DB, store.K(c.Project, heldBy+c.ID)) {
		if g := tx.grantOn(t); tx.passed(g.Deadline) {
			tx.lapse(g)
		} else if c.succeeds == nil || c.succeeds.ID != t.ID {
			c.use.load++
			c.use.reserved[t.terms().Quota] += t.terms().Cost
		}
	}
	return c.use
}

// quotaLeft returns how much of a quota c can still reserve. It forgives the error
// of adding up fractions, so that a quota of 0.3 covers three tasks of 0.1.
func (tx *Tx) quotaLeft(c *claimant, quota string) float64 {
	const tolerance = 1e-15
	granted := c.Quotas[quota]
	return float64(granted*(1+tolerance)) - tx.usageOf(c).reserved[quota] - tx.spent(c.agent, quota).Amount
}

// quotaShown is quotaLeft without its tolerance.
func (tx *Tx) quotaShown(c *claimant, quota string) float64 {
	return max(0, c.Quotas[quota]-tx.usageOf(c).reserved[quota]-tx.spent(c.agent, quota).Amount)
}
