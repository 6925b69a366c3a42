package fsm

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// unboundedCapacity stands in, in scores, for the capacity of an agent that has no limit.
const unboundedCapacity = 1000

func init() {
	rule(api.OpMatchTask, matchTask)
	rule(api.OpExplainTask, explainTask)
}

// fleet yields the project's agents that may be given work: the registered ones,
// those with an agent's token, and any other that has asked for a task.
func (tx *Tx) fleet() iter.Seq[*claimant] {
	return func(yield func(*claimant) bool) {
		for a := range agents.All(tx.DB, store.K(tx.who.Project)) {
			if (a.Registered != 0 || a.Role == api.RoleAgent || a.Asked) && !yield(candidate(a)) {
				return
			}
		}
	}
}

type ranked struct {
	*claimant
	found []obstacle // its own, not the task's
	score float64
}

// rank orders the fleet for t: the eligible first, by score, and otherwise by name.
func (tx *Tx) rank(t *task) (list []ranked) {
	for c := range tx.fleet() {
		r := ranked{claimant: c, found: tx.agentObstacles(t, c)}
		if len(r.found) == 0 {
			wasted := len(c.Capabilities) - len(t.terms().Capabilities)
			r.score = float64(100*tx.usageOf(c).load)/float64(cmp.Or(c.MaxConcurrent, unboundedCapacity)) + float64(wasted)
		}
		list = append(list, r)
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(min(len(a.found), 1), min(len(b.found), 1)), cmp.Compare(a.score, b.score))
	})
	return list
}

// commonObstacles returns what keeps every agent from t.
func (tx *Tx) commonObstacles(t *task) []obstacle {
	if t.closed() {
		return tx.taskObstacles(t, false)
	}
	return append(tx.taskObstacles(t, false), tx.busyResources(t, &claimant{})...)
}

func matchTask(tx *Tx, r api.MatchTask) (api.Match, error) {
	t, err := tx.task(r.TaskID)
	if err != nil {
		return api.Match{}, err
	}
	const mostShared = 20 // of the obstacles that would be repeated for every agent
	common, list := tx.commonObstacles(t), tx.rank(t)
	common = common[:min(len(common), mostShared)]
	match := api.Match{TaskID: t.ID, Considered: len(list)}
	for _, c := range list[:min(len(list), cmp.Or(r.MaxResults, api.DefaultResults))] {
		row := api.Candidate{AgentID: c.ID, Runtime: c.Runtime, Load: tx.usageOf(c.claimant).load, Capacity: c.MaxConcurrent}
		if row.Obstacles, row.Reasons = tx.explain(slices.Concat(common, c.found), t, c.claimant); row.Reasons == nil {
			row.Eligible, row.Score, match.SelectedAgentID = true, &c.score, cmp.Or(match.SelectedAgentID, c.ID)
		}
		match.Candidates = append(match.Candidates, row)
	}
	return match, nil
}

func explainTask(tx *Tx, r api.ExplainTask) (api.Explanation, error) {
	t, err := tx.task(r.TaskID)
	if err != nil {
		return api.Explanation{}, err
	}
	e := api.Explanation{TaskID: t.ID, Status: t.Status}
	e.Obstacles, _ = tx.explain(tx.commonObstacles(t), t, nil)
	tx.traceDependencies(t, e.Obstacles)
	free := len(e.Obstacles) == 0
	var list []ranked
	if r.AgentID != "" {
		a, err := tx.agent(r.AgentID)
		if err != nil {
			return e, err
		}
		c := candidate(a)
		list = []ranked{{claimant: c, found: tx.agentObstacles(t, c)}}
	} else if t.Status == api.Planned {
		list = tx.rank(t)
	}
	const mostNamed = 10
	for _, c := range list {
		if free && len(c.found) == 0 && len(e.EligibleAgents) < mostNamed {
			e.EligibleAgents = append(e.EligibleAgents, c.ID)
		}
	}
	unsuited := (t.Status == api.Planned || r.AgentID != "") && (len(list) == 0 || len(list[0].found) > 0)
	if unsuited {
		e.Obstacles = append(e.Obstacles, tx.nearestMiss(t, list)...)
	}
	e.Summary = summarise(t, &e, free && r.AgentID == "")
	return e, nil
}

// nearestMiss explains what the agent that comes closest to t lacks.
func (tx *Tx) nearestMiss(t *task, list []ranked) []api.Obstacle {
	if len(list) == 0 {
		newcomer := candidate(&agent{Project: t.Project, ID: "a new agent", Role: api.RoleAgent})
		list = []ranked{{claimant: newcomer, found: tx.agentObstacles(t, newcomer)}}
	}
	nearest := slices.MinFunc(list, func(a, b ranked) int { return cmp.Compare(len(a.found), len(b.found)) })
	obstacles, _ := tx.explain(nearest.found, t, nearest.claimant)
	return obstacles
}

// traceDependencies follows unmet dependencies that are themselves waiting down to a
// task that is not, and names that in the remedy.
func (tx *Tx) traceDependencies(t *task, obstacles []api.Obstacle) {
	steps := 0
	for i, o := range obstacles {
		if o.Code != api.UnmetDependency {
			continue
		}
		id := o.Subject
		root := tasks.Get(tx.DB, store.K(t.Project, id))
		for ; root != nil && root.Status == api.Planned && root.Unmet > 0 && steps < api.MaxBatch; steps++ {
			id = tx.unmetDependencies(root)[0]
			root = tasks.Get(tx.DB, store.K(t.Project, id))
		}
		if id != o.Subject {
			state := "does not exist yet"
			if root != nil {
				state = "is " + string(root.Status)
			}
			obstacles[i].Remedy = fmt.Sprintf("start with %s, which it waits for in turn and which %s", id, state)
		}
	}
}

// summarise answers in a sentence. onlyAgents says that nothing in the task itself is in the way.
func summarise(t *task, e *api.Explanation, onlyAgents bool) string {
	switch {
	case t.owner() != "" && t.past().Handoff == "":
		return fmt.Sprintf("%s is running: %s holds it.", t.ID, t.owner())
	case len(e.Obstacles) == 0 && len(e.EligibleAgents) > 0:
		return fmt.Sprintf("%s is ready, and waits only to be claimed, by %s.", t.ID, strings.Join(e.EligibleAgents, " or "))
	case len(e.Obstacles) == 0:
		return t.ID + " is ready, and waits only to be claimed; no agent has appeared yet."
	case onlyAgents:
		return fmt.Sprintf("%s is ready, but no agent can take it: %s.", t.ID, e.Obstacles[0].Reason)
	}
	return fmt.Sprintf("%s is not running because %s.", t.ID, strings.TrimSuffix(e.Obstacles[0].Reason, "."))
}
