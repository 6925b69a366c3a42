package fsm

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/quorate/quorate/api"
)

var (
	// anyonesFields are those that describe a task. The others bind whoever does it, so
	// only a coordinator changes them; dependencies have an authority of their own.
	anyonesFields = []string{"title", "description", "priority", "labels", "context", "lineage", "metadata", "parent_task_id", "not_before", "dependencies"}
	// grantedFields are those that a live claim was granted on.
	grantedFields = []string{"authority_class", "required_capabilities", "cost_envelope", "resources", "assignee"}
)

func init() { rule(api.OpUpdateTask, updateTask) }

func updateTask(tx *Tx, r api.UpdateTask) (api.Task, error) {
	old, err := tx.task(r.TaskID)
	if err == nil {
		err = checkRevision(old, r.ExpectedRevision)
	}
	if err != nil {
		return api.Task{}, err
	}
	if old.closed() {
		return api.Task{}, wrongStatus(old, "only an unfinished task can be changed")
	}
	before, d := old.spec(), old.dossier()
	given := overlay(&d.TaskSpec, &r)
	if len(r.AddDependencies)+len(r.RemoveDependencies) > 0 {
		if absent := missingFrom(d.Dependencies, r.RemoveDependencies); len(absent) > 0 {
			return api.Task{}, api.ErrInvalid.With("remove_dependencies: task %s does not depend on %q", old.ID, absent[0])
		}
		d.Dependencies, given = slices.Concat(missingFrom(r.RemoveDependencies, d.Dependencies), r.AddDependencies), append(given, "dependencies")
	}
	if len(given) == 0 {
		return api.Task{}, api.ErrInvalid.With("give at least one field to change")
	}
	if err := cmp.Or(tx.cleanSpec(&d.TaskSpec), api.Validate(&d.TaskSpec)); err != nil {
		return api.Task{}, err
	}
	changed := differing(given, &before, &d.TaskSpec)
	if err := tx.checkUpdate(old, changed, &d.TaskSpec); err != nil {
		return api.Task{}, err
	}
	if d.Risk != before.Risk && r.RequiredApprovals == nil {
		raiseApprovals(&d.TaskSpec, defaultApprovals(d.Risk))
	}
	raiseApprovals(&d.TaskSpec, tx.approvalsFloor(d.Risk))
	t := *old
	t.setDossier(d)
	if err := tx.rewire(&t, before.Dependencies, &d.TaskSpec); err != nil {
		return api.Task{}, err
	}
	if t.Revision++; len(t.past().Approvals) > 0 {
		t.edit().Approvals = nil
	}
	saved := tx.saveTask(t, event{Type: api.TaskUpdated, Detail: because(strings.Join(distinct(given), ", "), r.Reason)})
	for _, id := range missingFrom(d.Dependencies, before.Dependencies) {
		tx.logTask(saved, event{Type: api.DependencyRemoved, Ref: id, Detail: r.Reason, PolicyVersion: tx.policyVersion()})
	}
	for _, id := range missingFrom(before.Dependencies, d.Dependencies) {
		tx.logTask(saved, event{Type: api.DependencyAdded, Ref: id, Detail: r.Reason, PolicyVersion: tx.policyVersion()})
	}
	// Else a task could be created harmless, and made risky behind the policy's back.
	if why := tx.parksAtCreation(t.terms().Risk, t.brief().Labels); why != "" && tx.parksAtCreation(old.terms().Risk, old.brief().Labels) == "" && t.past().Gate == nil {
		saved = tx.parkAt(*saved, "", why)
	}
	return tx.taskView(saved), nil
}

// overlay copies the fields that an update gives onto the spec's of the same names, which it returns.
func overlay(spec *api.TaskSpec, r *api.UpdateTask) (given []string) {
	from, to := reflect.ValueOf(r).Elem(), reflect.ValueOf(spec).Elem()
	for _, f := range api.StructOf(from.Type()).Fields {
		target, value := api.StructOf(to.Type()).Field(f.Name), f.In(from)
		if target == nil || f.Name == "task_id" || f.Omitted(value) {
			continue
		}
		switch field := target.In(to); {
		case f.Shape == api.Document:
			assignDocument(field.Addr().Interface().(*json.RawMessage), value.Bytes())
		case field.Type() == value.Type():
			field.Set(value)
		default:
			field.Set(value.Elem())
		}
		given = append(given, f.Name)
	}
	return given
}

// differing returns those of the named fields in which two specs differ.
func differing(names []string, a, b *api.TaskSpec) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		f := api.OpCreateTask.Op.RequestFields().Field(name)
		return string(api.EncodeJSON(f.In(reflect.ValueOf(a).Elem()).Interface())) == string(api.EncodeJSON(f.In(reflect.ValueOf(b).Elem()).Interface()))
	})
}

// checkUpdate refuses changes that are not the caller's to make, or not now.
func (tx *Tx) checkUpdate(t *task, changed []string, spec *api.TaskSpec) error {
	for _, name := range changed {
		policed := name == "labels" && tx.policyVersion() != 0 // a policy's scopes and denials go by labels
		switch {
		case !tx.coordinates() && (policed || !slices.Contains(anyonesFields, name)):
			return api.ErrForbidden.With("only a coordinator changes a task's %s; ask with write_issue", name)
		case tx.grantOn(t) != nil && slices.Contains(grantedFields, name):
			return api.ErrConflict.With("task %s is held, and its claim was granted on its %s; change that once it is released", t.ID, name)
		case name == "required_approvals" && *spec.RequiredApprovals < t.terms().Approvals && (t.past().Attempts > 0 || t.underWay()):
			return api.ErrConflict.With("task %s has been claimed, so required_approvals cannot fall below %d", t.ID, t.terms().Approvals)
		case name == "dependencies":
			if err := tx.mayChangeDependencies(); err != nil {
				return err
			}
		}
	}
	return nil
}
