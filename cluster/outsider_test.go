package cluster_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/client"
	"github.com/quorate/quorate/cluster/clustertest"
)

// Every text of the campaign has both words. Outsiders search for the first, and must never see the second.
const (
	campaignTopic  = "launch"
	campaignSecret = "xyzzy"
	campaignText   = campaignTopic + " " + campaignSecret
)

// campaignIDs has the ids of a campaign's records, under the word that fields use for their kind.
type campaignIDs map[string][]string

// fillCampaign has a coordinator make one record of every kind, tied to public ones where it can be.
func fillCampaign(t *testing.T, in *client.Client) campaignIDs {
	document := json.RawMessage(`"` + campaignText + `"`)
	claim := succeeds(t, in, api.OpClaimTask, api.ClaimTask{TaskID: "public"})
	succeeds(t, in, api.OpStartWorkflow, api.StartWorkflow{WorkflowID: "flow", Title: campaignText, TaskIDs: []string{"public"}})
	succeeds(t, in, api.OpCreateThread, api.CreateThread{ThreadID: "wide", Title: campaignText, CampaignID: "red", TaskIDs: []string{"public"}, WorkflowID: "flow"})
	succeeds(t, in, api.OpCreateThread, api.CreateThread{ThreadID: "narrow", Title: campaignText, Participants: []string{"member", "revoked"}})
	for _, id := range []string{"quiet", "sealer", "doer"} {
		succeeds(t, in, api.OpRegisterWorker, api.RegisterWorker{WorkerID: id, WorkflowID: "flow", Label: campaignText, TaskID: "public"})
	}
	ids := campaignIDs{
		"campaign": {"red"}, "workflow": {"flow"}, "thread": {"wide", "narrow"}, "worker": {"quiet", "sealer"},
		"task": {"public"}, "agent": {"member"}, "session": {"crew"},
	}
	add := func(kind, id string) { ids[kind] = append(ids[kind], id) }
	for _, thread := range ids["thread"] {
		content := api.MessageContent{
			Body: campaignText, Subject: campaignText, Refs: []string{"public", campaignText}, TaskID: "public", Mentions: []string{"*", "member", "revoked"}, RequiresAck: true,
		}
		add("message", succeeds(t, in, api.OpSendMessage, api.SendMessage{ThreadID: thread, MessageContent: content, Deadline: time.Nanosecond}).MessageID)
	}
	assignment := api.Assignment{TaskID: "public", LeaseGeneration: claim.LeaseGeneration, WorkerID: "doer", ThreadID: "wide", Body: campaignText}
	succeeds(t, in, api.OpPostProgress, api.PostProgress{Assignment: assignment})
	add("result", succeeds(t, in, api.OpCompleteAssignment, api.CompleteAssignment{Assignment: assignment, Result: document, Summary: campaignText}).ResultID)
	add("result", succeeds(t, in, api.OpCommitResult, api.CommitResult{WorkerID: "sealer", Result: document, Summary: campaignText}).ResultID)
	succeeds(t, in, api.OpUpdateWorkflow, api.UpdateWorkflow{WorkflowID: "flow", Summary: campaignText})
	add("watch", succeeds(t, in, api.OpRegisterWatch, api.RegisterWatch{WorkerID: "doer", Label: campaignText, DoneFile: campaignText}).WatchID)
	add("tip", succeeds(t, in, api.OpDropTip, api.DropTip{Text: campaignText}).TipID)
	add("tip", succeeds(t, in, api.OpDropTip, api.DropTip{Text: campaignText + " now", Kind: api.CommandTip}).TipID)
	links := api.NoteLinks{TaskID: "public", Refs: []string{"public"}}
	fact := api.RecordFact{Statement: campaignText, Subject: campaignTopic, Value: campaignSecret, Source: campaignText, NoteLinks: links}
	noted := succeeds(t, in, api.OpRecordFact, fact)
	add("note", noted.NodeID)
	add("contradiction", noted.Contradictions[0])
	add("note", succeeds(t, in, api.OpRecordBelief, api.RecordBelief{RecordFact: fact}).NodeID)
	add("note", succeeds(t, in, api.OpCPGThink, api.CPGThink{Thought: campaignText, NoteLinks: links}).NodeID)
	add("note", succeeds(t, in, api.OpReflect, api.Reflect{Lesson: campaignText, NoteLinks: links}).NodeID)
	add("note", succeeds(t, in, api.OpRecordExecution, api.RecordExecution{Command: campaignTopic, Output: campaignText, ExitCode: 1, NoteLinks: links}).NodeID)
	return ids
}

func (ids campaignIDs) all() []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(ids))...)))
}

// texts returns what to try in a field, as it would be typed on a command line.
func (ids campaignIDs) texts(f *api.Field) []string {
	for _, word := range slices.Backward(strings.Split(f.Name, "_")) {
		if known := ids[word]; known != nil && f.ID {
			return known
		}
	}
	switch {
	case f.Name == "wait_seconds" || f.Name == "cursor":
		return nil
	case f.Enum != nil:
		return f.Enum
	case f.ID || f.Name == "refs" || f.Name == "subject":
		return append(ids.all(), campaignTopic)
	}
	return map[api.Shape][]string{
		api.String: {campaignTopic}, api.List: {campaignTopic}, api.Document: {"1"}, api.Bool: {"true"},
		api.Integer: {"1", "0"}, api.Number: {"1"}, api.Seconds: {"1000", "0.000001"}, api.Object: {`{"title":"x"}`},
	}[f.Shape]
}

// requests returns an operation's valid requests that have its required fields, and one
// field more or other, with each of the values that might reach the campaign.
func (ids campaignIDs) requests(op *api.Op) (requests []any) {
	fields := op.RequestFields().Fields
	made := map[string]bool{}
	try := func(varied *api.Field, text string) {
		request := op.NewRequest()
		for _, f := range fields {
			if f == varied {
				_ = f.SetText(request, text) // what does not fit the field leaves it empty
			} else if f.Required || f.Name == "thread_id" && op == api.OpSendMessage.Op {
				_ = f.SetText(request, append(ids.texts(f), "")[0])
			}
		}
		if packed := string(api.Pack(request)); !made[packed] && api.Validate(request) == nil {
			requests, made[packed] = append(requests, request), true
		}
	}
	try(nil, "")
	for _, f := range fields {
		for _, text := range ids.texts(f) {
			try(f, text)
		}
	}
	return requests
}

// walk calls operations in every way that requests gives, and returns a reply or error with the secret for each that had one.
func (ids campaignIDs) walk(t *testing.T, c *client.Client, skip func(*api.Op) bool) map[string]string {
	shown := map[string]string{}
	for _, op := range slices.DeleteFunc(api.Ops(), skip) {
		requests := ids.requests(op)
		if len(requests) == 0 {
			if op.Kind != api.Write || op.Tools&api.RadioTools != 0 {
				t.Errorf("the walk makes no valid request for %s", op.Name)
			}
			requests = []any{op.NewRequest()}
		}
		replies := make([]string, len(requests))
		var calls sync.WaitGroup
		for i, request := range requests {
			calls.Go(func() { replies[i] = replyTo(t, c, api.Call{Op: op, Request: request}) })
		}
		calls.Wait()
		for i, reply := range replies {
			if strings.Contains(reply, campaignSecret) {
				shown[op.Name] = string(api.EncodeJSON(requests[i])) + " gave " + reply
			}
		}
	}
	return shown
}

// replyTo returns a call's result or refusal as text.
func replyTo(t *testing.T, c *client.Client, call api.Call) string {
	result := call.Op.NewResult()
	err := c.Execute(t.Context(), call, result)
	if err == nil {
		return string(api.EncodeJSON(result))
	}
	if refusal := api.AsError(err); refusal.HTTPStatus() >= 500 || refusal.Is(api.ErrUnauthenticated) {
		t.Errorf("%s %s was not carried out: %v", call.Op.Name, api.EncodeJSON(call.Request), err)
	}
	return err.Error()
}

func TestNoOperationShowsCampaignTextToAnOutsider(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 1)
	agent := func(name string) *client.Client {
		return c.Connect(client.Config{Token: c.Token(api.CreateToken{Role: api.RoleCoordinator, AgentID: name})})
	}
	founder, member, revoked := agent("founder"), agent("member"), agent("revoked")
	succeeds(t, founder, api.OpPlanSession, api.PlanSession{SessionID: "crew", Goal: "Public", Tasks: []api.CreateTask{{TaskID: "public", Title: campaignTopic}}})
	succeeds(t, founder, api.OpRecordFact, api.RecordFact{Statement: "Public", Subject: campaignTopic, Value: "never"})
	succeeds(t, founder, api.OpCreateCampaign, api.CreateCampaign{CampaignID: "red", Title: campaignText})
	for name, invited := range map[string]*client.Client{"member": member, "revoked": revoked} {
		m := succeeds(t, founder, api.OpInviteMember, api.InviteMember{CampaignID: "red", MemberAgentID: name, Role: api.CampaignCoordinator})
		succeeds(t, invited, api.OpJoinCampaign, api.JoinCampaign{CampaignID: "red", MembershipToken: m.MembershipToken})
	}
	ids := fillCampaign(t, founder)
	succeeds(t, founder, api.OpRevokeMember, api.RevokeMember{CampaignID: "red", MemberAgentID: "revoked"})

	// The same walk, as a member, does find the text.
	found := ids.walk(t, member, func(op *api.Op) bool { return op.Kind == api.Write })
	for _, name := range []string{
		"poll_messages", "wait_for_mention", "poll_thread", "get_thread", "list_threads", "get_nodes", "get_briefing", "list_campaigns",
		"list_workflows", "list_workers", "list_results", "list_watches", "stale_report", "browse_tips", "tips", "cpg_query",
	} {
		if found[name] == "" {
			t.Errorf("%s shows a member nothing, so the walk proves nothing about it", name)
		}
	}

	records := func() []byte {
		all := succeeds(t, founder, api.OpGetNodes, api.GetNodes{NodeIDs: ids.all()})
		return api.EncodeJSON(slices.DeleteFunc(all.Nodes, func(n api.GraphNode) bool { return n.CampaignID == "" }))
	}
	before := records()
	check := func(who string, outsider *client.Client, skip func(*api.Op) bool) {
		for name, leak := range ids.walk(t, outsider, skip) {
			t.Errorf("%s: %s %s", who, name, leak)
		}
		for e, err := range outsider.AllEvents(t.Context(), api.ListEvents{}) {
			if err != nil || bytes.Contains(api.EncodeJSON(e), []byte(campaignSecret)) || e.Type == "message_sent" && e.AgentID == "founder" {
				t.Fatalf("%s sees the event %+v, %v", who, e, err)
			}
		}
	}
	none := func(*api.Op) bool { return false }
	check("a revoked member", revoked, none)
	check("a shared token under a member's name", c.Connect(client.Config{Token: c.Token(api.CreateToken{Role: api.RoleCoordinator}), Agent: "member"}), none)
	if after := records(); !bytes.Equal(before, after) {
		t.Errorf("outsiders changed the campaign from\n%s\nto\n%s", before, after)
	}
	// An admin holds the cluster's keys, and may take a backup or prune; all else shows it nothing.
	check("an admin", c.Client("admin"), func(op *api.Op) bool { return op.Cluster || op == api.OpPruneNodes.Op })
}
