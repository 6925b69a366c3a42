package fsm

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// agent is a name that has written in a project, or was registered there.
type agent struct {
	Project       string                   `cbor:"1,keyasint,omitempty"`
	ID            string                   `cbor:"2,keyasint,omitempty"`
	Created       instant                  `cbor:"3,keyasint,omitempty"`
	Role          api.Role                 `cbor:"4,keyasint,omitempty"` // of the token that it last wrote with
	Registered    instant                  `cbor:"5,keyasint,omitempty"`
	Updated       instant                  `cbor:"6,keyasint,omitempty"`
	Runtime       string                   `cbor:"7,keyasint,omitempty"`
	Status        string                   `cbor:"8,keyasint,omitempty"`
	Capabilities  []string                 `cbor:"9,keyasint,omitempty"`
	MaxConcurrent int                      `cbor:"10,keyasint,omitempty"`
	Authority     []string                 `cbor:"11,keyasint,omitempty"`
	Roles         []string                 `cbor:"12,keyasint,omitempty"`
	Quotas        map[string]float64       `cbor:"13,keyasint,omitempty"`
	Refills       map[string]time.Duration `cbor:"14,keyasint,omitempty"`
	Spent         map[string]spending      `cbor:"15,keyasint,omitempty"`
	WakeMode      string                   `cbor:"16,keyasint,omitempty"`
	WakeTarget    string                   `cbor:"17,keyasint,omitempty"`
	Metadata      json.RawMessage          `cbor:"18,keyasint,omitempty"`
	Asked         bool                     `cbor:"20,keyasint,omitempty"` // it has asked for a task
	Woken         int64                    `cbor:"19,keyasint,omitempty"` // the newest waiter's id when it was last woken
}

var (
	agents       = store.NewTable("agents", func(a *agent) store.Key { return store.K(a.Project, a.ID) }).Hashed()
	agentsByRole = agents.ByEach(func(a *agent, keys []store.Key) []store.Key {
		for _, role := range a.Roles {
			keys = append(keys, store.K(a.Project, role))
		}
		return keys
	})
)

func init() {
	rule(api.OpRegisterAgent, registerAgent)
	rule(api.OpGetAgent, getAgent)
	rule(api.OpListAgents, listAgents)
	rule(api.OpRemoveAgent, removeAgent)
	expires(agents, housekeeping, (*agent).nextRefill, (*Tx).refill)
}

// ensureAgent returns an agent of the caller's project, which exists from now on.
func (tx *Tx) ensureAgent(id string) *agent {
	stored := agents.Get(tx.DB, tx.key(id))
	if stored != nil && (id != tx.who.AgentID || stored.Role == tx.who.Role) {
		return stored
	}
	a := *cmp.Or(stored, &agent{Project: tx.who.Project, ID: id, Created: tx.wall})
	if id == tx.who.AgentID {
		a.Role = tx.who.Role
	}
	return agents.Put(tx.DB, a)
}

// agentName returns the one spelling, under the project's policy, of an agent's or role's name.
func (tx *Tx) agentName(name string) string {
	return tx.activePolicy(tx.who.Project).Bundle.Identity.Canonical(name)
}

// agent returns an agent of the caller's project.
func (tx *Tx) agent(id string) (*agent, error) {
	if a := agents.Get(tx.DB, tx.key(tx.agentName(id))); a != nil {
		return a, nil
	}
	var known []string
	for a := range agents.All(tx.DB, store.K(tx.who.Project)) {
		if known = append(known, a.ID); len(known) == api.MaxResults {
			break
		}
	}
	return nil, api.ErrNotFound.With("there is no agent %q in project %q%s", id, tx.who.Project, cmp.Or(api.Suggest(id, known), "; register_agent makes one"))
}

func registerAgent(tx *Tx, r api.RegisterAgent) (api.Agent, error) {
	old := tx.ensureAgent(tx.agentName(cmp.Or(r.AgentID, tx.who.AgentID)))
	if old.ID != tx.who.AgentID && !tx.coordinates() {
		return api.Agent{}, api.ErrForbidden.With("you are %s, and only a coordinator describes another agent; leave agent_id out", tx.who.AgentID)
	}
	a := *old
	a.Runtime, a.Status, a.WakeMode = cmp.Or(r.Runtime, a.Runtime), cmp.Or(r.Status, a.Status), cmp.Or(r.WakeMode, a.WakeMode)
	assign(&a.Capabilities, r.Capabilities)
	assign(&a.MaxConcurrent, r.MaxConcurrent)
	assign(&a.Authority, r.AuthorityGrants)
	assign(&a.Quotas, r.QuotaGrants)
	assign(&a.Refills, r.QuotaRefillSeconds)
	assign(&a.Roles, r.Roles)
	assign(&a.WakeTarget, r.WakeTarget)
	assignDocument(&a.Metadata, r.Metadata)
	a.Roles = slices.Clone(a.Roles)
	for i, role := range a.Roles {
		a.Roles[i] = tx.agentName(role)
	}
	a.Capabilities, a.Authority, a.Roles = sortedSet(a.Capabilities), sortedSet(a.Authority), sortedSet(a.Roles)
	sameGrants := slices.Equal(a.Authority, old.Authority) && slices.Equal(a.Roles, old.Roles) && maps.Equal(a.Quotas, old.Quotas) && maps.Equal(a.Refills, old.Refills)
	if !sameGrants && !tx.coordinates() {
		return api.Agent{}, api.ErrForbidden.With("only a coordinator changes authority_grants, quota_grants, quota_refill_seconds or roles; leave them out")
	}
	if r.QuotaRefillSeconds != nil {
		for _, quota := range slices.Sorted(maps.Keys(a.Refills)) {
			if _, granted := a.Quotas[quota]; !granted {
				return api.Agent{}, api.ErrInvalid.With("quota_refill_seconds names %q, which is not in quota_grants", quota)
			}
		}
	}
	e := event{Type: "agent_updated", Subject: a.ID, Status: cmp.Or(a.Status, api.Available)}
	if a.Registered == 0 {
		a.Registered, e.Type = tx.wall, "agent_registered"
	}
	if !sameGrants {
		e.Detail = string(api.EncodeJSON(api.RegisterAgent{AuthorityGrants: r.AuthorityGrants, QuotaGrants: r.QuotaGrants, QuotaRefillSeconds: r.QuotaRefillSeconds, Roles: r.Roles}))
	}
	a.Updated = tx.wall
	tx.emit(e)
	tx.stirAgent(&a)
	return tx.agentView(agents.Put(tx.DB, a)), nil
}

func (tx *Tx) agentView(a *agent) api.Agent {
	use := tx.usageOf(candidate(a))
	view := api.Agent{
		AgentID: a.ID, Runtime: a.Runtime, Status: cmp.Or(a.Status, api.Available), Load: use.load, MaxConcurrent: a.MaxConcurrent,
		Capabilities: a.Capabilities, AuthorityGrants: a.Authority, Roles: a.Roles, WakeMode: a.WakeMode, WakeTarget: a.WakeTarget,
		Metadata: a.Metadata, PendingWakes: len(wakes.first(tx, pendingFor+a.ID, api.MaxResults)),
		CreatedAt: a.Created.time(), RegisteredAt: a.Registered.time(), UpdatedAt: a.Updated.time(),
	}
	for _, quota := range slices.Sorted(maps.Keys(a.Quotas)) {
		s := tx.spent(a, quota)
		view.QuotaGrants = a.Quotas
		view.Quotas = append(view.Quotas, api.QuotaUse{
			Quota: quota, Granted: a.Quotas[quota], Reserved: use.reserved[quota], Spent: s.Amount, Refill: a.Refills[quota], RefillsAt: tx.shown(s.Until),
		})
	}
	return view
}

func getAgent(tx *Tx, r api.GetAgent) (api.Agent, error) {
	if r.AgentID == "" {
		return tx.agentView(tx.ensureAgent(tx.who.AgentID)), nil
	}
	a, err := tx.agent(r.AgentID)
	if err != nil {
		return api.Agent{}, err
	}
	return tx.agentView(a), nil
}

func listAgents(tx *Tx, r api.ListAgents) (list api.AgentList, err error) {
	list.Agents, list.More, err = page(tx, agents.Index, store.K(tx.who.Project), r.Page, func(a *agent) (api.Agent, bool) {
		if r.Registered && a.Registered == 0 {
			return api.Agent{}, false
		}
		return tx.agentView(a), true
	})
	return list, err
}

func removeAgent(tx *Tx, r api.RemoveAgent) (api.Agent, error) {
	a, err := tx.agent(r.AgentID)
	if err != nil {
		return api.Agent{}, err
	}
	view := tx.agentView(a)
	if view.Load > 0 {
		return api.Agent{}, api.ErrConflict.With("%s holds a task; wait until it has let go, or end that with cancel_task", a.ID)
	}
	wakes.drop(tx, a.Project, addressedTo+a.ID)
	agents.Delete(tx.DB, a)
	tx.emit(event{Type: "agent_removed", Subject: a.ID})
	return view, nil
}
