package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

func init() { commands["compare"] = compare }

// chosen splits a flag's list, and refuses what is not known.
func chosen(flag, list string, known []string) (names []string, err error) {
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		if name = strings.TrimSpace(name); !slices.Contains(known, name) {
			return nil, fmt.Errorf("--%s has %q; choose from %s", flag, name, strings.Join(known, ", "))
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// compare keeps all clusters up and has them take turns, so that whatever else the
// machine does falls on all alike.
func compare(ctx context.Context, o *options) error {
	wanted, err1 := chosen("systems", o.systems, systemNames)
	families, err2 := chosen("workloads", o.workloads, workloadNames())
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	var subjects []*subject
	for _, name := range wanted {
		s, err := startSubject(ctx, o, name)
		if missing, ok := errors.AsType[absent](err); ok {
			notef("skipping %s: %v", name, missing)
			continue
		} else if err != nil {
			return err
		}
		defer s.close()
		if err := warmUp(ctx, s); err != nil {
			return err
		}
		subjects = append(subjects, s)
	}
	for _, w := range workloads {
		if !slices.Contains(families, w.family()) {
			continue
		}
		rows, err := takeTurns(ctx, o, subjects, w)
		if err != nil {
			return err
		}
		o.printComparison(rows)
	}
	return nil
}

// warmUp runs a system through both kinds of write before any is timed.
func warmUp(ctx context.Context, s *subject) error {
	d := min(s.duration, time.Second)
	if slow, ok := s.system.(interface{ warmUp() time.Duration }); ok {
		d = min(slow.warmUp(), 15*s.duration)
	}
	jobs := []job{claim, compareAndSet, claim}
	notef("warming %s up for %v", s.name, d*time.Duration(len(jobs)))
	for _, j := range jobs {
		if _, err := closedLoop(j)(ctx, s, fullLoad, d); err != nil {
			return err
		}
	}
	return nil
}

func takeTurns(ctx context.Context, o *options, subjects []*subject, w workload) (rows []row, err error) {
	results := make([][]result, len(subjects))
	for run := range o.repeat {
		for turn := range subjects {
			i := (run + turn) % len(subjects) // each goes first in turn
			s := subjects[i]
			r, err := w.run(ctx, s, w, o.duration)
			if errors.Is(err, errNoEquivalent) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", w.name, s.name, err)
			}
			if results[i] = append(results[i], r); r.failure != nil {
				notef("%s on %s: %d operations failed, one with: %v", w.name, s.name, r.errors, r.failure)
			}
			settle(ctx, subjects)
		}
	}
	for i, s := range subjects {
		if results[i] != nil {
			rows = append(rows, summarise(s.name, w, o, results[i]))
		}
	}
	return rows, nil
}

// settle waits a while for the work that a run has left behind, such as a snapshot or
// the JVM's compiling, so that the next system does not pay for it.
func settle(ctx context.Context, subjects []*subject) {
	const interval = 200 * time.Millisecond
	used := func() (total time.Duration) {
		for _, s := range subjects {
			total += s.cpu()
		}
		return total
	}
	for range 25 {
		if before := used(); !pause(ctx, interval) || used()-before <= interval/4 {
			return
		}
	}
}
