package fsm

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/quorate/quorate/api"
)

func init() { rule(api.OpGetAssistance, getAssistance) }

// obstructed is a refusal that keeps the obstacles behind its words.
type obstructed struct {
	refusal   *api.Error
	obstacles []api.Obstacle
}

func (o obstructed) Error() string { return o.refusal.Error() }
func (o obstructed) Unwrap() error { return o.refusal }

// obstruct refuses a call for the obstacles that were found.
func (tx *Tx) obstruct(what string, found []obstacle, t *task, c *claimant) error {
	obstacles, _ := tx.explain(found, t, c)
	return obstructed{api.ErrConflict.With("%s: %s", what, tx.refusal(found, t, c)), obstacles}
}

// advice is an answer in the making.
type advice struct{ api.Assistance }

// raise makes d the disposition, with its owner, unless a graver one has been found.
func (a *advice) raise(d api.Disposition, owner api.DecisionOwner) {
	if rank := d.Values(); slices.Index(rank, string(d)) > slices.Index(rank, string(a.Disposition)) {
		a.Disposition, a.DecisionOwner = d, owner
	}
}

func (a *advice) note(fact, action string) {
	if a.Facts = append(a.Facts, fact); action != "" {
		a.SuggestedActions = append(a.SuggestedActions, action)
	}
}

// getAssistance has no checks of its own. It makes the call, which a read undoes.
func getAssistance(tx *Tx, r api.GetAssistance) (api.Assistance, error) {
	t, err := tx.task(r.TaskID)
	if err != nil {
		return api.Assistance{}, err
	}
	op, request, err := trialOf(t, r, tx.who.AgentID)
	if err != nil {
		return api.Assistance{}, err
	}
	doer := api.AgentDecides
	if !op.Who.Has(api.RoleAgent) {
		doer = api.PMDecides
	}
	a := advice{api.Assistance{Disposition: api.Neutral, DecisionOwner: doer, PolicyVersion: tx.subjectsOf(op, request)[0].policy.Bundle.Version}}
	tx.describe(&a, t)
	switch obstacles, owner, err := tx.try(op, request); {
	case err != nil:
		a.raise(api.NegativeListDenied, cmp.Or(owner, doer))
		a.note(api.AsError(err).Error(), "")
	case obstacles == nil:
		a.WouldSucceed = true
	default:
		for _, o := range obstacles {
			a.raise(dispositionOf(o))
			a.note(o.Reason, o.Remedy)
		}
	}
	a.Facts, a.SuggestedActions = distinct(a.Facts), distinct(a.SuggestedActions)
	return a.Assistance, nil
}

// trialOf builds the call to try. Words that no check reads stand in for prose that it lacks.
func trialOf(t *task, r api.GetAssistance, caller string) (*api.Op, any, error) {
	op, err := api.OpByName(r.Operation)
	if err != nil {
		return nil, nil, api.ErrInvalid.With("operation: %s", api.AsError(err).Message)
	}
	fields, request := op.RequestFields(), op.NewRequest()
	if op.Kind != api.Write || fields.Field("task_id") == nil || op == api.OpCreateTask.Op || len(fields.Secrets)+len(op.ResultFields().Secrets) > 0 {
		return nil, nil, api.ErrInvalid.With("operation must be a write to a task that exists, such as claim_task or approve_task, and %s is not", op.Name)
	}
	set := func(name string, value any) {
		if f := fields.Field(name); f != nil && f.Type == reflect.TypeOf(value) {
			f.In(reflect.ValueOf(request).Elem()).Set(reflect.ValueOf(value))
		}
	}
	set("expected_revision", t.Revision)
	set("body", "(a trial)")
	set("reason", "(a trial)")
	if f := fields.Field("lease_generation"); f != nil && f.Required {
		set("lease_generation", max(t.generation(), 1))
	} else if t.owner() == caller {
		set("lease_generation", t.generation())
	}
	if op == api.OpReleaseTask.Op {
		set("status", api.Done)
	}
	err = api.DecodeJSON(r.Request, api.Strict, request)
	set("task_id", t.ID)
	if err = cmp.Or(err, api.Validate(request)); err != nil {
		return nil, nil, api.ErrInvalid.With("request: %s", api.AsError(err).Message)
	}
	return op, request, nil
}

// try makes a call as the caller. It returns the obstacles that stopped it, or else any
// other refusal, with whose that is to lift if it is not the caller's.
func (tx *Tx) try(op *api.Op, request any) ([]api.Obstacle, api.DecisionOwner, error) {
	request, err := tx.permit(op, request)
	if err == nil && op.Grows {
		err = tx.checkQuota()
	}
	if err != nil && op.Who.Has(tx.who.Role) {
		return nil, api.AdminDecides, err // the policy or the quota
	} else if err != nil {
		return nil, api.PMDecides, err
	}
	tx.cmd = new(Command)
	result, err := rules[op.Code](tx, request)
	claim, isClaim := result.(api.TaskClaim)
	switch refused, isObstructed := errors.AsType[obstructed](err); {
	case isObstructed:
		return refused.obstacles, "", nil
	case errors.Is(err, api.ErrForbidden):
		return nil, api.PMDecides, err
	case err != nil:
		return nil, "", err
	case isClaim && !claim.Claimed:
		return claim.Obstacles, "", nil
	case op.Lost(result):
		return nil, "", api.ErrLeaseLost.With("you do not hold the task under that generation")
	case tx.granted != 0 && tx.grantsPausedFor() > 0:
		return []api.Obstacle{{Code: api.TooEarly, Reason: "the cluster grants nothing until the leases from before its restore are over", Remedy: "wait"}}, "", nil
	}
	return nil, "", nil
}

func dispositionOf(o api.Obstacle) (api.Disposition, api.DecisionOwner) {
	switch o.Code {
	case api.ParkedAtGate:
		return api.WaitingDependency, api.PMDecides
	case api.UnmetDependency, api.TooEarly, api.BackingOff, api.ResourceBusy, api.StillFenced:
		return api.WaitingDependency, api.AgentDecides
	case api.UnresolvedAction, api.UnresolvedCase: // describe has raised it further if there is a case
		return api.WaitingDependency, api.AgentDecides
	case api.OutOfScope:
		return api.NegativeListDenied, api.AdminDecides
	}
	return api.NegativeListDenied, api.PMDecides
}
