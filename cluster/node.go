// Package cluster runs one node: Raft and its storage, the connections between
// peers, and on the leader the batching of writes, reads, waits and the reaper.
//
// Every call reaches the leader on a stream (stream.go), be it from a remote
// client or from a node's own client, which carries that node's HTTP calls.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/client"
	"github.com/quorate/quorate/client/ctxtime"
	"github.com/quorate/quorate/client/textfile"
	"github.com/quorate/quorate/cluster/folder"
	"github.com/quorate/quorate/cluster/logstore"
	"github.com/quorate/quorate/cluster/trust"
	"github.com/quorate/quorate/fsm"
)

// forwardTimeout is how long a node tries to get a call to a leader.
const forwardTimeout = 5 * time.Second

// Node is a running member of a cluster. It is an [api.Executor].
type Node struct {
	config   Config
	log      hclog.Logger
	folder   *folder.Folder
	identity *trust.Identity

	machine   *fsm.Machine
	replica   *replica
	store     *logstore.Store
	raft      *raft.Raft
	transport *transport
	book      *addressBook
	peers     *peers
	gossip    *gossip
	client    *client.Client
	roles     roles
	lookout   lookout

	metrics *metrics
	removed chan struct{}

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	closers []func() // in the order of opening
	close   sync.Once
}

// Start runs the node of a folder that belongs to a cluster. The folder must stay open.
func Start(f *folder.Folder, config Config) (_ *Node, err error) {
	if err := f.CheckMember(); err != nil {
		return nil, err
	}
	config = config.withDefaults()
	n := &Node{config: config, log: config.Logger, folder: f, machine: fsm.New(), lookout: lookout{hungUp: make(chan struct{}, 1)}, removed: make(chan struct{})}
	n.metrics = newMetrics()
	n.ctx, n.cancel = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	n.identity = f.Secrets.Identity(f.ClusterID, f.ID, f.Hosts())
	n.replica, n.roles.changed = newReplica(n), make(chan struct{})
	if n.book, err = openAddressBook(f, n.log); err != nil {
		return nil, err
	}
	if n.peers, err = listenForPeers(n); err != nil {
		return nil, err
	}
	n.closers = append(n.closers, n.peers.close)
	leadership := make(chan bool, 16)
	if err := n.startRaft(leadership); err != nil {
		return nil, err
	}
	n.client = client.Over(n.dialLeader, forwardTimeout)
	n.running.Go(func() { n.followRoles(leadership) })
	n.running.Go(n.keepSnapshots)
	n.running.Go(n.watchLeader)
	n.running.Go(n.peers.serve)
	if n.gossip, err = startGossip(n); err != nil {
		return nil, err
	}
	n.closers = append(n.closers, n.gossip.close)
	n.running.Go(n.tendMembers)
	n.registerGauges()
	return n, nil
}

func (n *Node) startRaft(leadership chan<- bool) (err error) {
	f := n.folder
	store, err := logstore.Open(f.RaftDir(), logstore.Options{
		Fatal: n.config.Fatal, StallLimit: n.config.StallLimit, Bolt: n.config.BoltLog, Overlap: n.mayOverlap, Wrap: n.wrapLog,
	})
	if err != nil {
		return f.Damaged(err)
	}
	n.store, n.closers = store, append(n.closers, func() { _ = store.Close() })
	leftovers, _ := filepath.Glob(filepath.Join(f.RaftDir(), "snapshots", "*.tmp"))
	for _, path := range leftovers {
		_ = os.RemoveAll(path)
	}
	config := n.config.raft(f.ID, leadership)
	snapshots, err := openSnapshots(f, config.Logger)
	if err != nil {
		return err
	}
	transport := newTransport(n, config.Logger)
	n.transport = transport
	n.closers = append(n.closers, func() { _ = transport.Close() })
	if err := n.bootstrap(config, store, snapshots, transport); err != nil {
		return err
	}
	cached, err := store.Cached(2 * entriesPerAppend)
	if err != nil {
		return err
	}
	defer func() {
		if p := recover(); p != nil { // entries are missing after the snapshot
			err = f.Damaged(fmt.Errorf("%v", p))
		}
	}()
	if n.raft, err = raft.NewRaft(config, n.replica, cached, store, snapshots, transport); err != nil {
		return cmp.Or(n.replica.restoreError(), f.Damaged(err))
	}
	transport.raft.Store(n.raft)
	return n.replica.restoreError() // Raft passes over a snapshot that is too new, if it has an older one
}

// bootstrap gives a founder its first configuration, once. A node that has run
// before and has lost its log must not vote again under the same id.
func (n *Node) bootstrap(config *raft.Config, store *logstore.Store, snapshots raft.SnapshotStore, transport raft.Transport) error {
	f := n.folder
	_, err := os.Stat(filepath.Join(f.RaftDir(), "started"))
	if f.Starts > 0 && err != nil {
		return f.Damaged(errors.New("its log is gone"))
	}
	if f.Starts == 0 && f.Founding != nil {
		var first raft.Configuration
		for _, m := range f.Founding.Members {
			first.Servers = append(first.Servers, raft.Server{ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.ID)})
		}
		if err := raft.BootstrapCluster(config, store, store, snapshots, transport, first); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
			return fmt.Errorf("founding the cluster: %w", err)
		}
	}
	if err != nil {
		if err := textfile.Replace(filepath.Join(f.RaftDir(), "started"), nil); err != nil {
			return err
		}
	}
	f.Starts++
	return f.Save()
}

// ID returns the node's id.
func (n *Node) ID() string { return n.folder.ID }

// Identity returns the node's certificates.
func (n *Node) Identity() *trust.Identity { return n.identity }

// Execute carries out a call for the identity in it, wherever the leader is.
func (n *Node) Execute(ctx context.Context, call api.Call, result any) error {
	if call.Op.Kind == api.OnNode {
		return n.executeHere(ctx, call, result)
	}
	if n.plantedStaleRead(call, result) {
		return nil
	}
	return n.client.Execute(ctx, call, result)
}

// Close stops the node. If it leads, [Node.HandOver] should come first.
func (n *Node) Close() {
	n.close.Do(func() {
		if n.client != nil {
			n.client.Close()
		}
		n.roles.retire()
		n.cancel()
		if n.raft != nil {
			stopped := n.raft.Shutdown()
			n.peers.close() // which ends the calls that Raft waits for
			_ = stopped.Error()
		}
		n.running.Wait()
		for _, closer := range slices.Backward(n.closers) {
			closer()
		}
	})
}

var sleep = ctxtime.Sleep

// await waits for a Raft future, which by itself may never complete.
func await(ctx context.Context, f raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- f.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func nudge(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
