// Package jepsen runs workloads against a cluster of real processes while it injects
// faults, and then checks what the clients saw against what Quorate promises.
//
// Package workloads has Quorate's own. A [Workload] of yours tests your agent code in
// the same way.
package jepsen

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/quorate/quorate/api"
)

// BinaryVariable names the environment variable that stands in for [Config.Binary].
const BinaryVariable = "QUORATE_JEPSEN_BINARY"

// Config describes one run.
type Config struct {
	Workloads []Workload
	// Faults are names from [Faults]; "mixed" for all but the long partition; or "all".
	Faults []string
	Nodes  int // 3 or 5; 3 if zero
	// Duration is the least time that the run takes; it goes on until every fault has fired.
	Duration time.Duration
	// Seed fixes the order and lengths of the faults, and the clients' choices. It cannot
	// fix how the processes interleave.
	Seed uint64
	// Rate is how many steps all clients together take in a second; 200 if zero.
	Rate int
	// Netns gives each node a network namespace. It needs Linux, root, ip and nft.
	Netns bool
	// LogStore is for the nodes' --log-store; by default theirs.
	LogStore string
	// Plant is one of [Plants], or empty.
	Plant string
	// Dir gets the history, the logs and the report. It must be new or empty.
	Dir string
	// Binary is a quorate executable built with the tag "faults". By default it is
	// [BinaryVariable], and else [Build] makes one.
	Binary string
	// Progress, if set, is told of each fault.
	Progress io.Writer
}

// Workload is some traffic, and the promises to check it against. It has a project of
// its own, under its name. One that keeps state serves for one run.
type Workload struct {
	Name string
	// Setup, if set, runs before any fault.
	Setup func(context.Context, *Client) error
	// Step is one turn of one client. Many clients take turns at once until the run ends.
	// Faults make steps fail, which is no violation, but some must succeed.
	Step func(context.Context, *Client) error
	// Checks run once every fault has healed.
	Checks []Check
}

// Check judges one promise.
type Check struct {
	Promise string
	// Judge returns an error if the promise was broken or could not be judged, and else a few
	// words on what it examined. It may ask the cluster for its final state.
	Judge func(context.Context, *Client, History) (evidence string, err error)
}

// ErrUntried is what a [Check] returns, with the reason as its evidence, if the run never put its promise to the test.
var ErrUntried = errors.New("the run did not try the promise")

// Plant is a bug that can be planted in the nodes, with a run that exposes it.
type Plant struct {
	Name, Workload, Fault string
	Breaks                string // the promise whose check then fails
}

// Plants are the bugs that prove that the checkers can fail.
var Plants = []Plant{
	{"stale-read", "signals", "partition-halves", "linearizable"},
	{"no-dedup", "once", "lost-replies", "each call takes effect exactly once"},
	{"lost-counter", "resources", "kill-all", generationsRise},
	{"ack-before-fsync", "once", "power-loss", "each call takes effect exactly once"},
	{"wall-clock-expiry", "resources", "clock-jump", "no lease ends early"},
}

// Build compiles quorate with its fault hooks into dir, and returns the executable.
// It needs the go command, run in a module that can build cmd/quorate.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "quorate-faults")
	build := exec.CommandContext(ctx, "go", "build", "-tags", "faults", "-ldflags", "-w", "-o", binary, "github.com/quorate/quorate/cmd/quorate")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building quorate with its fault hooks: %w: %s", err, bytes.TrimSpace(output))
	}
	return binary, nil
}

// Validate says what is wrong with the configuration, if anything.
func (c *Config) Validate() error {
	switch {
	case c.Nodes != 0 && c.Nodes != 3 && c.Nodes != 5:
		return fmt.Errorf("a run has 3 or 5 nodes, not %d", c.Nodes)
	case c.Duration <= 0 || c.Rate < 0:
		return fmt.Errorf("the duration and the rate must be above zero, not %v and %d", c.Duration, c.Rate)
	case len(c.Workloads) == 0:
		return fmt.Errorf("a run needs a workload")
	case c.Dir == "":
		return fmt.Errorf("a run needs a folder for its history, logs and report")
	}
	for i, w := range c.Workloads {
		if err := api.CheckID("a workload's name", w.Name); err != nil {
			return err
		}
		if w.Name == "" || w.Step == nil || slices.ContainsFunc(c.Workloads[:i], func(v Workload) bool { return v.Name == w.Name }) {
			return fmt.Errorf("workload %q needs a name of its own and a Step", w.Name)
		}
	}
	if c.Plant != "" {
		if _, err := Pick("planted bug", Plants, func(p Plant) string { return p.Name }, c.Plant); err != nil {
			return err
		}
	}
	_, err := selectFaults(c.Faults)
	return err
}

// settle fills in the defaults and makes the run's folder.
func (c *Config) settle() (err error) {
	if err := c.Validate(); err != nil {
		return err
	}
	c.Nodes, c.Rate, c.Binary = cmp.Or(c.Nodes, 3), cmp.Or(c.Rate, 200), cmp.Or(c.Binary, os.Getenv(BinaryVariable))
	if c.Progress == nil {
		c.Progress = io.Discard
	}
	if entries, _ := os.ReadDir(c.Dir); len(entries) > 0 {
		return fmt.Errorf("the folder %s is not empty; give each run its own", c.Dir)
	}
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return err
	}
	return os.MkdirAll(c.Dir, 0o700)
}

// Pick returns the item with that name, or an error that lists the names.
func Pick[Item any](kind string, items []Item, nameOf func(Item) string, name string) (item Item, err error) {
	var known []string
	for _, item := range items {
		if strings.EqualFold(nameOf(item), strings.TrimSpace(name)) {
			return item, nil
		}
		known = append(known, nameOf(item))
	}
	return item, fmt.Errorf("there is no %s %q; there are: %s", kind, name, strings.Join(known, ", "))
}
