package fsm

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/quorate/quorate/api"
)

// Whatever the state, get_assistance says that a call would succeed exactly when it then does.
func TestAssistanceForetellsTheCall(t *testing.T) {
	t.Parallel()
	s, random := newScript(t), rand.New(rand.NewPCG(1, 1))
	s.run("set-up", `admin: propose_policy bundle='{"policy_id":"p","version":1,"denials":[{"denial_id":"d","operations":["submit_task"],"agents":["bob"],"reason":"no"}]}'
admin: activate_policy policy_version=1`)
	s.solo = true
	ops := []string{
		"claim_task", "claim_task", "renew_lease", "write_report", "write_report", "submit_task", "submit_task", "finish_task",
		"approve_task", "approve_task", "reject_task", "archive_task", "park_task", "resume_task", "resume_task", "resume_task",
	}
	seen := map[api.Disposition]bool{}
	for step := range 3000 {
		id := fmt.Sprint("t", step/100)
		if step%100 == 0 {
			s.run("create", fmt.Sprintf("admin: create_task task_id=%s title=T required_approvals=%d", id, step/100%3))
		} else if step%700 == 50 {
			s.run("doubt", fmt.Sprintf("admin: open_case task_id=%s reason=Doubt", id))
		} else if step%37 == 0 {
			s.run("lapse", fmt.Sprintf("advance %v noreap", api.DefaultLease+time.Second))
		}
		name := []string{"ana", "bob", "coordinator", "reviewer"}[random.IntN(4)]
		who := &s.actor(name).id
		ask := api.GetAssistance{TaskID: id, Operation: ops[random.IntN(len(ops))]}
		told := s.call(who, api.Call{Op: api.OpGetAssistance.Op, Request: &ask})
		if told.err != nil {
			t.Fatalf("step %d, %s: %v", step, ask.Operation, told.err)
		}
		advice := told.result.(*api.Assistance)
		now := s.call(who, api.Call{Op: api.OpGetTask.Op, Request: &api.GetTask{TaskID: id}}).result.(*api.Task)
		op, request, err := trialOf(&task{ID: id, Revision: now.Revision, Course: &course{Generation: now.LeaseGeneration, Owner: now.OwnerAgentID}}, ask, name)
		s.must(err)
		made := s.call(who, api.Call{Op: op, Request: request})
		succeeded := made.err == nil && !op.Lost(made.result)
		if seen[advice.Disposition] = true; succeeded != advice.WouldSucceed || !succeeded && advice.Disposition == api.Neutral {
			t.Fatalf("step %d: %s gives %+v, %v after %+v", step, ask.Operation, made.result, made.err, advice)
		}
	}
	if len(seen) != len(api.Neutral.Values()) {
		t.Errorf("only %v came up", seen)
	}
}
