package fsm

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/quorate/quorate/api"
)

// subject is what a policy knows of what a call is about.
type subject struct {
	policy    *policy
	status    api.TaskStatus // empty if it is no task
	risk      api.Risk
	labels    []string
	holder    string
	resources []string
}

// policyBinding returns the policy that binds a task. An imported attempt may name a version that is not here.
func (tx *Tx) policyBinding(t *task) *policy {
	return cmp.Or(tx.policyAt(t.Project, tx.policyOf(t)), tx.activePolicy(t.Project))
}

func (tx *Tx) taskSubject(t *task) subject {
	m := t.terms()
	return subject{policy: tx.policyBinding(t), status: t.Status, risk: m.Risk, labels: t.brief().Labels, holder: t.owner(), resources: m.Resources}
}

// subjectsOf returns the tasks that a request names or makes, or else one subject that is no task.
func (tx *Tx) subjectsOf(op *api.Op, request any) (subjects []subject) {
	none := subject{policy: tx.activePolicy(tx.who.Project)}
	switch r := request.(type) {
	case nil, *api.ClaimTask, *api.AcceptHandoff: // a new attempt's task is weighed in [Tx.outOfScope]
		return []subject{none}
	case *api.CreateTask:
		return []subject{{policy: none.policy, status: api.Planned, risk: r.Risk, labels: r.Labels, resources: r.Resources}}
	case *api.ClaimResource:
		if none.resources = r.Resources; r.Resource != "" {
			none.resources = append(slices.Clone(r.Resources), r.Resource)
		}
	}
	for _, id := range tx.tasksNamedIn(op, request) {
		t := tasks.Get(tx.DB, tx.key(id))
		if t == nil { // the rule says so
			continue
		}
		s := tx.taskSubject(tx.current(t))
		s.resources = none.resources
		if r, ok := request.(*api.UpdateTask); ok && r.Resources != nil {
			s.resources = *r.Resources
		}
		subjects = append(subjects, s)
	}
	if subjects == nil {
		return []subject{none}
	}
	return subjects
}

// tasksNamedIn returns the ids of the tasks that a request names, itself or through a record of theirs.
func (tx *Tx) tasksNamedIn(op *api.Op, request any) (ids []string) {
	v := reflect.ValueOf(request).Elem()
	for _, f := range op.RequestFields().Fields {
		switch value := f.In(v); f.Name {
		case "task_id":
			ids = append(ids, value.String())
		case "task_ids":
			ids = append(ids, value.Interface().([]string)...)
		case "case_id":
			ids = append(ids, itemOf(tx, cases, value).TaskID)
		case "action_id":
			ids = append(ids, itemOf(tx, actions, value).TaskID)
		case "handoff_id":
			ids = append(ids, itemOf(tx, handoffs, value).TaskID)
		case "proposal_id":
			ids = append(ids, itemOf(tx, proposals, value).TaskID)
		}
	}
	return ids
}

// itemOf returns the item with the id that a field holds, or an empty one.
func itemOf[V any](tx *Tx, c cabinet[V], id reflect.Value) (item V) {
	if f := c.get(tx, tx.who.Project, id.String()); f != nil {
		return f.Item
	}
	return item
}
