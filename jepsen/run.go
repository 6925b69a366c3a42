package jepsen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/quorate/quorate/jepsen/nodes"
)

// run is one run in progress.
type run struct {
	Config
	faults  []Fault
	cluster *nodes.Cluster
	netns   *namespaces // nil on loopback
	began   time.Time
	abort   context.CancelCauseFunc
	clients []*Client

	controls
	pauses pauses
	hashes hashes
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// Run carries out a run. A broken promise is in the report; an error means that there was no run.
func Run(ctx context.Context, config Config) (report *Report, err error) {
	r := &run{Config: config, began: time.Now()}
	if r.faults, err = selectFaults(config.Faults); err != nil {
		return nil, err
	}
	if err := r.settle(); err != nil {
		return nil, err
	}
	if r.Binary == "" {
		if r.Binary, err = Build(ctx, r.Dir); err != nil {
			return nil, err
		}
		defer os.Remove(r.Binary)
	}
	stage := nodes.Config{Binary: r.Binary, Dir: r.Dir, Size: r.Nodes, Prepare: r.prepare, Exited: r.exited}
	if r.Netns {
		if r.netns, err = newNamespaces(); err != nil {
			return nil, err
		}
		defer r.netns.close()
		stage.Hosts = r.netns
	}
	live, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.abort = abort
	if r.cluster, err = nodes.Start(live, stage); err != nil {
		return nil, err
	}
	defer r.cluster.Close()
	if report, err = r.perform(live); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	r.cluster.Close()
	return report, errors.Join(report.save(), r.tidy(report.Passed()))
}

func (r *run) perform(ctx context.Context) (*Report, error) {
	defer func() { each(r.clients, (*Client).close) }()
	for i, w := range r.Workloads {
		if err := r.enlist(ctx, w, uint64(i)); err != nil {
			return nil, fmt.Errorf("setting up the workload %s: %w", w.Name, err)
		}
	}
	r.began = time.Now()
	traffic, stop := context.WithCancel(ctx)
	defer stop()
	var working sync.WaitGroup
	working.Go(func() { r.hashes.watch(traffic, r.cluster) })
	steps, pause := make([]progress, len(r.Workloads)), time.Second*time.Duration(len(r.clients))/time.Duration(r.Rate)
	for i, c := range r.clients {
		w := i / len(routes(r.Nodes))
		working.Go(func() { c.work(traffic, r.Workloads[w], pause, &steps[w].succeeded) })
	}
	report := &Report{Config: r.Config, Episodes: r.torment(ctx)}
	if _, err := r.cluster.AwaitHealthy(ctx); err != nil {
		r.abort(err)
	}
	for i := range steps {
		steps[i].untilHealed = steps[i].succeeded.Load()
	}
	nodes.Sleep(ctx, max(time.Second, r.Duration-r.now())) // so that clients see what the last fault left
	for i := range steps {
		await(ctx, patience, steps[i].resumed)
	}
	stop()
	working.Wait()
	report.Took = r.now()
	each(r.clients, (*Client).close)
	for _, c := range r.clients {
		report.History = append(report.History, c.history...)
	}
	slices.SortFunc(report.History, func(a, b Op) int { return cmp.Compare(a.Call, b.Call) })

	for i, w := range r.Workloads {
		own := report.History.Where(func(o Op) bool { return o.Workload == w.Name })
		report.Verdicts = append(report.Verdicts, r.judge(ctx, w.Name, own, slices.Concat(w.Checks, []Check{{"makes progress after healing", steps[i].judge}}))...)
	}
	report.Verdicts = append(report.Verdicts, r.judge(ctx, "cluster", report.History, r.checks(report.Episodes))...)
	return report, nil
}

// enlist sets a workload up and makes its clients.
func (r *run) enlist(ctx context.Context, w Workload, number uint64) error {
	for i, via := range routes(r.Nodes) {
		c, err := r.newClient(w.Name, AgentName(i), via, callTimeout)
		if err != nil {
			return err
		}
		c.Index, c.Rand, c.traffic = i, rand.New(rand.NewPCG(r.Seed, (number+1)<<16+uint64(i))), true
		r.clients = append(r.clients, c)
	}
	if w.Setup == nil {
		return nil
	}
	return r.calmly(w.Name, func(c *Client) error { return w.Setup(ctx, c) })
}

// AgentName returns the name of a workload's client with that index.
func AgentName(index int) string { return fmt.Sprintf("c%d", index) }

// Clients returns how many clients each workload has: eight with three nodes, twelve with five.
func (c *Client) Clients() int { return len(routes(c.run.Nodes)) }

// calmly runs fn with a patient client that no fault touches.
func (r *run) calmly(project string, fn func(*Client) error) error {
	c, err := r.newClient(project, "admin", route{member: -1}, time.Minute)
	if err != nil {
		return err
	}
	defer c.close()
	c.Rand = rand.New(rand.NewPCG(r.Seed, 0))
	return fn(c)
}

func (r *run) judge(ctx context.Context, subject string, h History, checks []Check) (verdicts []Verdict) {
	for _, check := range checks {
		v := Verdict{Subject: subject, Promise: check.Promise}
		v.Err = r.calmly(subject, func(c *Client) (err error) {
			v.Evidence, err = check.Judge(ctx, c, h)
			if v.Untried = errors.Is(err, ErrUntried); v.Untried {
				return nil
			}
			return err
		})
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// tidy removes the data folders of a run that passed.
func (r *run) tidy(passed bool) (err error) {
	for _, n := range r.everyNode() {
		if passed {
			err = errors.Join(err, os.RemoveAll(n.DataDir))
		}
	}
	return err
}

// each calls fn for all items at once, and waits.
func each[Item any](items []Item, fn func(Item)) {
	var all sync.WaitGroup
	for _, item := range items {
		all.Go(func() { fn(item) })
	}
	all.Wait()
}
