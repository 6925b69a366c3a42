// Package clustertest runs a real cluster inside a Go test: real Raft, disks and
// sockets, on loopback.
//
//	c := clustertest.Start(t, 3)
//	lease, err := c.Client("ana").Lock(t.Context(), "gpu:0")
package clustertest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/client"
	"github.com/quorate/quorate/client/localports"
	"github.com/quorate/quorate/client/textfile"
	"github.com/quorate/quorate/cluster"
	"github.com/quorate/quorate/cluster/folder"
	"github.com/quorate/quorate/cluster/server"
)

// patience bounds every wait for the cluster. It is only reached when something is wrong.
const patience = time.Minute

// Cluster is a running cluster, which stops when its test ends. Its methods fail
// the test if they cannot do what they say, so call them from the test's goroutine.
type Cluster struct {
	// AdminToken is the cluster's first token.
	AdminToken string
	Nodes      []*Node

	t       testing.TB
	options []Option
	network network
}

// Option changes how each node is configured.
type Option func(*server.Config)

// Start founds a cluster of that many nodes, and returns once all of them vote.
func Start(t testing.TB, nodes int, options ...Option) *Cluster {
	t.Helper()
	c := &Cluster{t: t, options: options}
	first := c.newNode()
	first.Start()
	token, err := textfile.Read(filepath.Join(first.DataDir, client.AdminTokenFile))
	c.check(err)
	c.AdminToken = strings.TrimSpace(string(token))
	for range nodes - 1 {
		c.Add()
	}
	c.AwaitHealthy()
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("clustertest: %v", err)
	}
}

// FreeAddress returns an address that a node can have until the test ends.
func (c *Cluster) FreeAddress() string {
	address, release, err := localports.Reserve()
	c.check(err)
	c.t.Cleanup(release)
	return address
}

func (c *Cluster) newNode() *Node {
	n := &Node{cluster: c, Name: fmt.Sprintf("n%d", len(c.Nodes)+1), Address: c.FreeAddress(), DataDir: c.t.TempDir()}
	c.t.Cleanup(n.Kill)
	c.Nodes = append(c.Nodes, n)
	return n
}

// Add invites, joins and starts one more node.
func (c *Cluster) Add() *Node {
	c.t.Helper()
	n := c.Enrol()
	n.Start()
	return n
}

// Enrol invites and joins one more node, but does not start it.
func (c *Cluster) Enrol() *Node {
	c.t.Helper()
	admin := c.Client("")
	defer admin.Close()
	invitation, err := admin.CreateInvitation(c.t.Context(), api.CreateInvitation{})
	c.check(err)
	n := c.newNode()
	f, err := folder.Open(n.DataDir)
	c.check(err)
	c.check(f.Settle(folder.Place{Name: n.Name, Listen: n.Address}))
	err = cluster.Join(c.t.Context(), f, invitation.Invitation)
	f.Close()
	c.check(err)
	n.ID = f.ID
	return n
}

// Addresses returns the API addresses of all nodes.
func (c *Cluster) Addresses() (list []string) {
	for _, n := range c.Nodes {
		list = append(list, n.Address)
	}
	return list
}

// Client returns a client with the admin token that acts as that agent.
func (c *Cluster) Client(agent string) *client.Client {
	return c.Connect(client.Config{Agent: agent})
}

// Connect returns a client that is closed when the test ends. Its addresses, token
// and project are by default the cluster's, the admin's and "default".
func (c *Cluster) Connect(config client.Config) *client.Client {
	c.t.Helper()
	if config.Addresses == nil {
		config.Addresses = c.Addresses()
	}
	if config.Token == "" {
		config.Token = c.AdminToken
	}
	if config.Timeout == 0 {
		config.Timeout = patience
	}
	config.DataDir = c.t.TempDir() // keeps the developer's own profile and cluster out of it
	cl, err := client.New(config)
	c.check(err)
	c.t.Cleanup(cl.Close)
	return cl
}

// Token makes a token.
func (c *Cluster) Token(r api.CreateToken) string {
	c.t.Helper()
	admin := c.Client("")
	defer admin.Close()
	made, err := admin.CreateToken(c.t.Context(), r)
	c.check(err)
	return made.Token
}

// Await polls until condition holds, and fails the test with what if it never does.
func (c *Cluster) Await(what string, condition func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("clustertest: gave up waiting for %s", what)
		}
	}
}

// Leader waits for a node that is not isolated to lead, and returns it.
func (c *Cluster) Leader() (leader *Node) {
	c.t.Helper()
	c.Await("a leader", func() bool {
		for _, leader = range c.Nodes {
			if s := leader.Server(); s != nil && s.Node.Leads() && !c.network.isolated(leader.ID) {
				return true
			}
		}
		return false
	})
	return leader
}

// Follower returns a running node that does not lead.
func (c *Cluster) Follower() *Node {
	c.t.Helper()
	leader := c.Leader()
	i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n != leader && n.Server() != nil })
	if i < 0 {
		c.t.Fatalf("clustertest: no follower is running")
	}
	return c.Nodes[i]
}

// AwaitHealthy waits until every running member votes, knows which others do, and keeps up.
func (c *Cluster) AwaitHealthy() (status api.Status) {
	c.t.Helper()
	c.Await("every running node to vote and keep up", func() bool {
		leader := c.Leader().Server().Node
		status = leader.Status(c.t.Context())
		return status.Quorum && !slices.ContainsFunc(status.Nodes, func(s api.NodeStatus) bool {
			return slices.ContainsFunc(c.Nodes, func(n *Node) bool {
				running := n.Server()
				return n.ID == s.ID && running != nil && (!s.Voter || !s.Healthy || !slices.Equal(running.Node.Voters(), leader.Voters()))
			})
		})
	})
	return status
}
