package client_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
	"github.com/quorate/quorate/client"
)

func TestWritesLostInOutagesDoNotUseUpTheSlots(t *testing.T) {
	t.Parallel()
	var lost atomic.Int64
	var refusal atomic.Pointer[error]
	stalled := func(conn wire.Conn[wire.Reply, wire.Call]) { // a leader that registers clients, and commits nothing else
		for calls, err := conn.Receive(); err == nil; calls, err = conn.Receive() {
			for _, c := range calls {
				switch err := c.Check(); {
				case err != nil:
					refusal.Store(&err)
				case c.Op == api.OpOpenClient.Op.Code:
					_ = conn.Send([]wire.Reply{{ID: c.ID, Body: api.Pack(api.ClientID{ID: 1})}})
				case c.Op == api.OpClaimResource.Op.Code && !c.Cancel && !c.Resent:
					lost.Add(1)
				}
			}
		}
	}
	c := client.Over(func(context.Context, uint64) (wire.Conn[wire.Call, wire.Reply], uint64, error) {
		near, far := wire.Pipe()
		go stalled(far)
		return near, 1, nil
	}, 20*time.Millisecond)
	defer c.Close()
	var callers sync.WaitGroup
	for range 4096 {
		callers.Go(func() {
			for lost.Load() < 2*api.MaxCallsInFlight+100 && refusal.Load() == nil {
				_, _ = c.ClaimResource(t.Context(), api.ClaimResource{Resource: "gpu:0"})
			}
		})
	}
	callers.Wait()
	if err := refusal.Load(); err != nil {
		t.Errorf("after %d lost writes: %v", lost.Load(), *err)
	}
}

func TestAWriteOutlivesTheRegistrationThatItWaitedFor(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		registrations := 0
		slow := func(conn wire.Conn[wire.Reply, wire.Call]) { // a leader that never answers the first registration
			for calls, err := conn.Receive(); err == nil; calls, err = conn.Receive() {
				for _, c := range calls {
					reply := wire.Reply{ID: c.ID, Body: api.Pack(api.ResourceClaim{Claimed: true})}
					if c.Op == api.OpOpenClient.Op.Code {
						if registrations++; registrations == 1 {
							continue
						}
						reply.Body = api.Pack(api.ClientID{ID: 1})
					}
					_ = conn.Send([]wire.Reply{reply})
				}
			}
		}
		c := client.Over(func(context.Context, uint64) (wire.Conn[wire.Call, wire.Reply], uint64, error) {
			near, far := wire.Pipe()
			go slow(far)
			return near, 1, nil
		}, 10*time.Second)
		defer c.Close()
		go func() { _, _ = c.ClaimResource(t.Context(), api.ClaimResource{Resource: "gpu:0"}) }()
		time.Sleep(5 * time.Second)
		if claim, err := c.ClaimResource(t.Context(), api.ClaimResource{Resource: "gpu:1"}); !claim.Claimed {
			t.Errorf("the later write got %+v, %v", claim, err)
		}
	})
}

func TestASlowLeaderIsNotDoubtedAtEveryCall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var doubts atomic.Int64
		c := client.Over(func(ctx context.Context, afterTerm uint64) (wire.Conn[wire.Call, wire.Reply], uint64, error) {
			if afterTerm > 0 { // there is no newer leader
				doubts.Add(1)
				<-ctx.Done()
				return nil, 0, ctx.Err()
			}
			near, far := wire.Pipe()
			go func() {
				for calls, err := far.Receive(); err == nil; calls, err = far.Receive() {
					for _, c := range calls {
						time.AfterFunc(500*time.Millisecond, func() { _ = far.Send([]wire.Reply{{ID: c.ID, Body: api.Pack(api.Signal{})}}) })
					}
				}
			}()
			return near, 1, nil
		}, 10*time.Second)
		defer c.Close()
		doubtsInCalls := func() int64 {
			for range 10 {
				if _, err := c.GetSignal(t.Context(), api.GetSignal{Name: "plan"}); err != nil {
					t.Fatal(err)
				}
				time.Sleep(2 * time.Second)
			}
			return doubts.Swap(0)
		}
		first := doubtsInCalls()
		time.Sleep(time.Minute)
		if later := doubtsInCalls(); first != 1 || later != 1 {
			t.Errorf("ten slow calls led to %d dials, and ten a minute later to %d; each should lead to one", first, later)
		}
	})
}
