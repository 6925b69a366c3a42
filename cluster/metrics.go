package cluster

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/cluster/logstore"
)

// metrics are what a node counts as it goes. No label holds anything that a user wrote.
type metrics struct {
	registry       *prometheus.Registry
	calls          *prometheus.HistogramVec
	callsByOp      sync.Map // *api.Op → prometheus.Observer, which is quicker than by label
	errors         *prometheus.CounterVec
	appends, syncs prometheus.Histogram
	leaderChanges  prometheus.Counter
	streams        prometheus.Gauge
	diverged       prometheus.Gauge
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	with := promauto.With(m.registry)
	seconds := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5}}
	}
	m.calls = with.NewHistogramVec(seconds("quorate_call_seconds", "Time from a call's arrival at the leader to its answer, for calls that did not wait."), []string{"operation"})
	m.errors = with.NewCounterVec(prometheus.CounterOpts{Name: "quorate_call_errors_total", Help: "Calls that the leader answered with an error."}, []string{"code"})
	m.appends = with.NewHistogram(seconds("quorate_log_append_seconds", "Time to append to the log. In bolt it includes the fsyncs."))
	m.syncs = with.NewHistogram(seconds("quorate_log_fsync_seconds", "Time to make appended entries durable."))
	m.leaderChanges = with.NewCounter(prometheus.CounterOpts{Name: "quorate_leader_changes_total", Help: "New leaders that this node has seen."})
	m.streams = with.NewGauge(prometheus.GaugeOpts{Name: "quorate_streams", Help: "Open streams of clients and nodes, on the leader."})
	m.diverged = with.NewGauge(prometheus.GaugeOpts{Name: "quorate_replicas_diverged", Help: "1 if this node, as leader, last found two members' states to differ."})
	return m
}

// answered notes a call that arrived then. One that has waited has no such time.
func (m *metrics) answered(op *api.Op, arrived time.Time) {
	if arrived.IsZero() {
		return
	}
	observer, known := m.callsByOp.Load(op)
	if !known {
		observer, _ = m.callsByOp.LoadOrStore(op, m.calls.WithLabelValues(op.Name))
	}
	observer.(prometheus.Observer).Observe(time.Since(arrived).Seconds())
}

// timedLog measures the disk.
type timedLog struct {
	logstore.Backend
	metrics *metrics
}

func (n *Node) wrapLog(disk logstore.Backend) logstore.Backend {
	if n.config.WrapLog != nil {
		disk = n.config.WrapLog(disk)
	}
	return timedLog{disk, n.metrics}
}

func (t timedLog) StoreLogs(entries []*raft.Log) error {
	defer prometheus.NewTimer(t.metrics.appends).ObserveDuration()
	return t.Backend.StoreLogs(entries)
}

func (t timedLog) Sync() error {
	defer prometheus.NewTimer(t.metrics.syncs).ObserveDuration()
	return t.Backend.Sync()
}

// Metrics returns the node's metrics. They need no quorum.
func (n *Node) Metrics() prometheus.Gatherer { return n.metrics.registry }

// registerGauges adds what is read from the running node at each scrape.
func (n *Node) registerGauges() {
	n.metrics.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(n.metrics.registry)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "quorate_node_info", Help: "Always 1; the labels say which node this is.",
		ConstLabels: prometheus.Labels{"cluster_id": n.folder.ClusterID, "name": n.folder.Name, "version": api.Version()},
	}).Set(1)
	gauge := func(name, help string, read func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	leaders := func(name, help string, read func(*leadership) float64) {
		gauge(name, help, func() float64 {
			if l := n.currentLeader().local; l != nil {
				return read(l)
			}
			return 0
		})
	}
	gauge("quorate_has_leader", "1 if this node knows of a leader.", func() float64 { return oneIf(n.currentLeader().id != "") })
	gauge("quorate_is_leader", "1 if this node serves as the leader.", func() float64 { return oneIf(n.Leads()) })
	gauge("quorate_raft_term", "The Raft term.", func() float64 { return float64(n.raft.CurrentTerm()) })
	gauge("quorate_raft_voters", "Members that vote.", func() float64 { return float64(len(n.Voters())) })
	gauge("quorate_raft_commit_index", "The last entry known to be committed.", func() float64 { return float64(n.raft.CommitIndex()) })
	gauge("quorate_raft_applied_index", "The last entry applied.", func() float64 { return float64(n.machine.Vitals().Index) })
	gauge("quorate_leases", "Live grants of tasks, resources and actions.", func() float64 { return float64(n.machine.Vitals().Grants) })
	gauge("quorate_waiting_claims", "Claims that stand in a queue.", func() float64 { return float64(n.machine.Vitals().Waiters) })
	gauge("quorate_state_bytes", "The size of the state, as the quota counts it.", func() float64 { return float64(n.machine.Vitals().Bytes) })
	gauge("quorate_quota_bytes", "The state quota.", func() float64 { return float64(n.machine.Vitals().Quota) })
	leaders("quorate_queue_depth", "Calls that wait for the next log entry, on the leader.", func(l *leadership) float64 { return float64(l.queue.depth()) })
	leaders("quorate_waiting_reads", "Reads that wait for a change, on the leader.", func(l *leadership) float64 { return float64(l.reads.active.Load()) })
	leaders("quorate_reaper_lag_seconds", "How long the oldest passed deadline has gone unreaped, on the leader.", func(l *leadership) float64 {
		if due := n.machine.Vitals().Due; due != 0 {
			return max(0, l.clock()-due).Seconds()
		}
		return 0
	})
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
