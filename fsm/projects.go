package fsm

import (
	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// clusterWide stands in for the project of what belongs to none. It is not a valid id.
const clusterWide = "*"

type project struct {
	Name    string  `cbor:"1,keyasint,omitempty"`
	Created instant `cbor:"2,keyasint,omitempty"`
}

var projects = store.NewTable("projects", func(p *project) store.Key { return store.K(p.Name) }).Hashed()

func init() { rule(api.OpListProjects, listProjects) }

func (tx *Tx) ensureProject() {
	if projects.Get(tx.DB, store.K(tx.who.Project)) == nil {
		projects.Put(tx.DB, project{Name: tx.who.Project, Created: tx.wall})
	}
}

func listProjects(tx *Tx, r api.ListProjects) (list api.ProjectList, err error) {
	var within store.Key
	if only := tx.who.token.Project; only != "" {
		within = store.K(only)
	}
	list.Projects, list.More, err = page(tx, projects.Index, within, r.Page, func(p *project) (api.Project, bool) {
		return api.Project{Project: p.Name, CreatedAt: p.Created.time()}, true
	})
	return list, err
}
