package fsm

import (
	"fmt"
	"testing"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
)

// fleet has many clients make one call each in every entry, which it applies as a follower does.
type fleet struct {
	*rig
	b       *testing.B
	clients []int64
	effects Effects
}

func newFleet(b *testing.B) *fleet {
	f := &fleet{rig: newRig(b), b: b}
	f.solo = true
	for i := range 256 {
		id := api.Identity{Token: rigAdminToken, Agent: fmt.Sprintf("agent-%d", i)}
		f.clients = append(f.clients, f.call(&id, api.Call{Op: api.OpOpenClient.Op, Request: &api.None{}}).result.(*api.ClientID).ID)
	}
	b.ReportAllocs()
	b.ResetTimer()
	return f
}

// all has each client call op, and returns their results. Only decoding and applying are timed.
func all[Request, Result any](f *fleet, op api.Operation[Request, Result], request func(i int) Request) []Result {
	f.b.StopTimer()
	f.index, f.clock = f.index+1, f.clock+time.Millisecond
	entry := Entry{Term: 1, Clock: f.clock, Wall: rigEpoch.Add(f.clock).UnixMicro(), Reap: true}
	for i, client := range f.clients {
		entry.Commands = append(entry.Commands, Command{Op: op.Op.Code, Body: api.Pack(request(i)), Ticket: wire.Ticket{Client: client, Number: int64(f.index)}})
	}
	data := api.Pack(entry)
	f.b.StartTimer()
	decoded, err := DecodeEntry(data)
	f.must(err)
	f.must(f.machine.Apply(f.index, 1, decoded, &f.effects))
	f.b.StopTimer()
	results := make([]Result, len(f.clients))
	for i, out := range f.effects.Outcomes {
		if out.Err != nil {
			f.b.Fatal(out.Err)
		}
		if err := api.Unpack(out.Result.Packed(), &results[i]); err != nil || op.Op.Lost(results[i]) {
			f.b.Fatalf("%s lost: %+v", op.Op.Name, results[i])
		}
	}
	return results
}

// BenchmarkApplyClaim counts a claim and its release as two operations.
func BenchmarkApplyClaim(b *testing.B) {
	f := newFleet(b)
	for done := 0; done < b.N; done += 2 * len(f.clients) {
		claims := all(f, api.OpClaimResource, func(i int) api.ClaimResource { return api.ClaimResource{Resource: fmt.Sprintf("gpu:%d", done+i)} })
		all(f, api.OpReleaseResource, func(i int) api.ReleaseResource {
			return api.ReleaseResource{LeaseGeneration: claims[i].LeaseGeneration}
		})
	}
}

// BenchmarkApplyQueue counts a task's creation, claim and completion as one.
func BenchmarkApplyQueue(b *testing.B) {
	f := newFleet(b)
	for done := 0; done < b.N; done += len(f.clients) {
		all(f, api.OpCreateTask, func(int) api.CreateTask { return api.CreateTask{Title: "Run the tests of one package"} })
		claims := all(f, api.OpClaimTask, func(int) api.ClaimTask { return api.ClaimTask{} })
		all(f, api.OpReleaseTask, func(i int) api.ReleaseTask {
			return api.ReleaseTask{TaskID: claims[i].TaskID, LeaseGeneration: claims[i].LeaseGeneration, Status: api.Done}
		})
	}
}
