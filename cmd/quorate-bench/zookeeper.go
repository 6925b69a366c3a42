package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// zooKeeper is Debian's package, with the timing of its sample configuration.
type zooKeeper struct{ *lab }

const zooKeeperJar = "/usr/share/java/zookeeper.jar"

func init() { systems["zookeeper"] = func(l *lab) system { return zooKeeper{l} } }

func (z zooKeeper) start(context.Context) error {
	java, err1 := exec.LookPath("java")
	_, err2 := os.Stat(zooKeeperJar)
	if err1 != nil || err2 != nil {
		return absent{fmt.Errorf("it needs java and %s: apt-get install zookeeper", zooKeeperJar)}
	}
	shared := "tickTime=2000\ninitLimit=10\nsyncLimit=5\nmaxClientCnxns=0\nadmin.enableServer=false\nclientPortAddress=127.0.0.1\n"
	for i, n := range z.members {
		shared += fmt.Sprintf("server.%d=127.0.0.1:%d:%d\n", i+1, n.port(1), n.port(2))
	}
	for i, n := range z.members {
		path := filepath.Join(n.dir, "zoo.cfg")
		n.command = []string{java, "-cp", zooKeeperJar, "org.apache.zookeeper.server.quorum.QuorumPeerMain", path}
		if err := errors.Join(
			os.WriteFile(path, fmt.Appendf(nil, "%sdataDir=%s\nclientPort=%d\n", shared, n.dir, n.port(0)), 0o600),
			os.WriteFile(filepath.Join(n.dir, "myid"), fmt.Append(nil, i+1), 0o600), n.start(),
		); err != nil {
			return err
		}
	}
	return nil
}

// warmUp is how long the JVM needs under load to compile the hot code, for each of three rounds.
func (zooKeeper) warmUp() time.Duration { return 40 * time.Second }

func (z zooKeeper) leader(ctx context.Context) (leader *node, err error) {
	for _, n := range z.members {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.address)
		if err != nil {
			return nil, err
		}
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(conn, "srvr")
		status, _ := io.ReadAll(conn)
		_ = conn.Close()
		if strings.Contains(string(status), "Mode: leader") {
			leader = n
		} else if !strings.Contains(string(status), "Mode: follower") {
			return nil, fmt.Errorf("%s does not serve", n.name)
		}
	}
	if leader == nil {
		return nil, errors.New("no node leads")
	}
	return leader, nil
}

// eagerHosts redials at once. The client's own list sleeps for a second once it has
// tried every host, which would count against ZooKeeper's failover.
type eagerHosts struct{ zk.HostProvider }

func (h eagerHosts) Next() (string, bool) {
	host, again := h.HostProvider.Next()
	if again {
		time.Sleep(5 * time.Millisecond)
	}
	return host, false
}

func (z zooKeeper) connect(ctx context.Context, nodes []*node, _ string) (session, error) {
	conn, _, err := zk.Connect(addresses(nodes), 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithHostProvider(eagerHosts{zk.NewDNSHostProvider()}))
	if err != nil {
		return nil, err
	}
	// The client takes no contexts, so the end of the run closes it.
	c := zooKeeperSession{conn, context.AfterFunc(ctx, conn.Close)}
	if _, _, err = conn.Exists("/"); err != nil {
		c.close()
	}
	return c, err
}

type zooKeeperSession struct {
	*zk.Conn
	detach func() bool
}

var open = zk.WorldACL(zk.PermAll)

func (c zooKeeperSession) close() {
	c.detach()
	c.Close()
}

func (c zooKeeperSession) acquire(_ context.Context, name string) (step, error) {
	path, err := c.Create("/"+name, nil, zk.FlagEphemeral, open)
	return func(context.Context) error { return c.Delete(path, 0) }, err
}

// renewer is swapper: a session's pings are not replicated, nor can a program send one.
func (c zooKeeperSession) renewer(ctx context.Context, name string) (step, error) {
	return c.swapper(ctx, name)
}

func (c zooKeeperSession) swapper(_ context.Context, name string) (step, error) {
	var version int32
	path, err := c.Create("/"+name, payload, zk.FlagEphemeral, open)
	return func(context.Context) error {
		stat, err := c.Set(path, payload, version)
		if err == nil {
			version = stat.Version
		}
		return err
	}, err
}

func (c zooKeeperSession) locker(_ context.Context, name string) (func(context.Context) (step, error), error) {
	lock := zk.NewLock(c.Conn, "/"+name, open)
	unlock := func(context.Context) error { return lock.Unlock() }
	return func(context.Context) (step, error) { return unlock, lock.Lock() }, nil
}

func (c zooKeeperSession) put(_ context.Context, name string) error {
	_, err := c.Set("/"+name, payload, -1)
	if errors.Is(err, zk.ErrNoNode) {
		_, err = c.Create("/"+name, payload, zk.FlagPersistent, open)
	}
	return err
}

// read syncs first, which is as near as ZooKeeper comes to a linearizable read.
func (c zooKeeperSession) read(_ context.Context, name string) error {
	_, err := c.Sync("/" + name)
	if err == nil {
		_, _, err = c.Get("/" + name)
	}
	return err
}

func (c zooKeeperSession) createBarrier(ctx context.Context, name string, _ int) error {
	return c.put(ctx, name)
}

// arrive is the entry of the double barrier in ZooKeeper's recipes.
func (c zooKeeperSession) arrive(ctx context.Context, name string, count int) error {
	ready := "/" + name + "-ready"
	_, _, released, err1 := c.ExistsW(ready)
	_, err2 := c.Create("/"+name+"/", nil, zk.FlagEphemeralSequential, open)
	arrived, err3 := c.arrivals(ctx, name)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	if arrived == count {
		_, err := c.Create(ready, nil, zk.FlagEphemeral, open)
		return err
	}
	return (<-released).Err
}

func (c zooKeeperSession) arrivals(_ context.Context, name string) (int, error) {
	_, stat, err := c.Exists("/" + name)
	if err != nil {
		return 0, err
	}
	return int(stat.NumChildren), nil
}
