package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

func init() { invariants = append(invariants, graphIsSound) }

func graphIsSound(tx *Tx) error {
	running := map[int64]int{}
	for v := range taskVectors.All(tx.DB, "") {
		if !slices.ContainsFunc(slices.Collect(tasks.All(tx.DB, "")), func(t *task) bool { return t.Node == v.Node }) {
			return fmt.Errorf("the vector of node %d has outlived its task", v.Node)
		}
	}
	for n := range nodes.All(tx.DB, "") {
		if f := tx.workflowOf(n); n.Type == api.NodeWorker && n.running() && f != nil {
			running[f.Seq]++
		}
	}
	if n := tasks.Len(tx.DB); tasksByNode.Len(tx.DB) != n || tasksByChange.Len(tx.DB) != n || nodesByChange.Len(tx.DB) != nodes.Len(tx.DB) {
		return fmt.Errorf("two of %d tasks, or two other nodes, share a seq or a place in the feed", n)
	}
	for n := range nodes.All(tx.DB, "") {
		if n.Type == api.NodeWorkflow && dataOf[workflow](n).Running != running[n.Seq] {
			return fmt.Errorf("workflow %s miscounts its %d running workers", n.ID, running[n.Seq])
		}
	}
	for o := range obligations.All(tx.DB, "") {
		if nodes.Get(tx.DB, store.N(o.Seq)) == nil {
			return fmt.Errorf("a receipt has outlived message %s", o.MessageID)
		}
	}
	for a := range admissions.All(tx.DB, "") {
		if campaignMembers.Get(tx.DB, store.K(a.Project, a.Campaign, a.AgentID)) == nil {
			return fmt.Errorf("%s is admitted to %s without being a member", a.AgentID, a.Campaign)
		}
		if bindingsByID.First(tx.DB, store.K(a.Holder)) == nil && tokensByID.First(tx.DB, store.K(a.Holder)) == nil {
			return fmt.Errorf("an admission has outlived %s", a.Holder)
		}
	}
	return nil
}

func TestBodiesOver16KiBAreRefusedNotCut(t *testing.T) {
	t.Parallel()
	full := strings.Repeat("é", 8<<10)
	newScript(t).run(t.Name(), `
		ana: create_thread thread_id=talk title=Talk
		ana: send_message thread_id=talk body=`+full+`!
		=> error too_large 16385 bytes
		ana: send_message thread_id=talk body=`+full+`
		ben: poll_messages
		=> messages.*.body=`+full)
}

func TestTheStateHoldsNoBindingOrMembershipToken(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	s.run(t.Name(), `
		ana: plan_session goal=Ship
		=> $binding=binding_token
		ana: create_campaign campaign_id=red title=Red binding_token=$binding
		ana: invite_member campaign_id=red member_agent_id=ben binding_token=$binding
		=> $membership=membership_token
		ben: join_campaign campaign_id=red membership_token=$membership idempotency_key=k`)
	for _, name := range []string{"binding", "membership"} {
		if bytes.Contains(s.saved, []byte(s.vars[name])) {
			t.Errorf("the state has the %s token", name)
		}
	}
}

func TestOnlyPingsSkipEmbedding(t *testing.T) {
	t.Parallel()
	for _, kind := range api.KindNote.Values() {
		m := node{Type: api.NodeMessage, Data: api.Pack(message{MessageContent: api.MessageContent{Kind: api.MessageKind(kind)}})}
		if want := kind != "status" && kind != "system"; m.worthEmbedding() != want {
			t.Errorf("worthEmbedding of a %s is %v", kind, !want)
		}
	}
}

// The model is a plain list of what was sent, filtered for each reader. Senders speak in
// bursts, so that polls leap over their own messages, and pruning cuts into those bursts.
func TestPollsMatchAPlainList(t *testing.T) {
	t.Parallel()
	type sent struct {
		id, from, thread string
		seq              int64
		mentions, only   []string
	}
	names := []string{"ana", "ben", "cy", "dee"}
	readers := map[string][]string{"open": names, "campaign": names[:3], "pair": names[:2]}
	for seed := range uint64(4) {
		s, g := newScript(t), &guesser{Rand: rand.New(rand.NewPCG(seed, 1))}
		s.solo = true
		s.run(t.Name(), `
			dee: create_thread thread_id=open title=Open
			ana: create_campaign campaign_id=red title=Red
			ana: invite_member campaign_id=red member_agent_id=ben
			=> $t=membership_token
			ben: join_campaign campaign_id=red membership_token=$t
			ana: invite_member campaign_id=red member_agent_id=cy
			=> $t=membership_token
			cy: join_campaign campaign_id=red membership_token=$t
			ana: create_thread thread_id=campaign title=All access=campaign
			ana: create_thread thread_id=pair title=Two participants=ben`)
		var log []sent
		for step := range 60 {
			thread := pick(g, []string{"open", "campaign", "pair"})
			from := pick(g, readers[thread])
			for range 1 + g.IntN(5) {
				m := sent{id: fmt.Sprintf("m%d-%d", step, len(log)), from: from, thread: thread, only: readers[thread]}
				m.mentions = pick(g, [][]string{nil, {"*"}, {pick(g, m.only)}, {"*", pick(g, m.only)}})
				line := fmt.Sprintf("%s: send_message thread_id=%s message_id=%s body=x mentions=%s", from, thread, m.id, strings.Join(m.mentions, ","))
				if len(m.mentions) == 1 && m.mentions[0] != "*" && g.IntN(2) == 0 {
					line, m.only = line+" visibility=mentioned", []string{from, m.mentions[0]}
				}
				s.step(line)
				m.seq = s.last.result.(*api.SentMessage).Seq
				log = append(log, m)
				if g.IntN(100) == 0 {
					s.run(t.Name(), "advance 2s\nadmin: prune_nodes node_types=MESSAGE older_than_seconds=1")
					log = nil
				}
			}
			reader, after := pick(g, names), g.Int64N(eventSeq.Get(s.machine.tx.DB))
			calls := map[string]func(sent) bool{
				"poll_messages":    func(sent) bool { return true },
				"wait_for_mention": func(m sent) bool { return slices.Contains(m.mentions, "*") || slices.Contains(m.mentions, reader) },
			}
			if slices.Contains(readers[thread], reader) {
				calls["poll_thread thread_id="+thread] = func(m sent) bool { return m.thread == thread }
			}
			for call, matches := range calls {
				var want []string
				for _, m := range log {
					if m.seq > after && m.from != reader && slices.Contains(m.only, reader) && matches(m) {
						want = append(want, m.id)
					}
				}
				s.run(fmt.Sprintf("seed %d step %d", seed, step),
					fmt.Sprintf("%s: %s after_seq=%d max_results=1000\n=> messages.*.message_id=%s", reader, call, after, strings.Join(want, ",")))
			}
		}
	}
}
