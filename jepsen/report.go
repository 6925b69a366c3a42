package jepsen

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Verdict is how one promise fared.
type Verdict struct {
	Subject  string // a workload, or "cluster"
	Promise  string
	Evidence string
	Err      error // nil if it held
	Untried  bool  // it neither held nor broke
}

func (v Verdict) String() string {
	if v.Err != nil {
		return fmt.Sprintf("FAIL  %s: %s: %v", v.Subject, v.Promise, v.Err)
	}
	if v.Untried {
		return fmt.Sprintf("skip  %s: %s (%s)", v.Subject, v.Promise, v.Evidence)
	}
	return fmt.Sprintf("ok    %s: %s (%s)", v.Subject, v.Promise, v.Evidence)
}

// Report is all that came of a run.
type Report struct {
	Config   Config
	Took     time.Duration // the time under traffic
	Verdicts []Verdict
	Episodes []Episode
	History  History
}

// Err returns the broken promises, or nil.
func (r *Report) Err() (err error) {
	for _, v := range r.Verdicts {
		if v.Err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s: %w", v.Subject, v.Promise, v.Err))
		}
	}
	return err
}

// Passed reports whether every promise held.
func (r *Report) Passed() bool { return r.Err() == nil }

// Page returns the path of the HTML report.
func (r *Report) Page() string { return filepath.Join(r.Config.Dir, "report.html") }

// Flags returns the flags of quorate-jepsen that repeat the run.
func (r *Report) Flags() string {
	c := r.Config
	var workloads []string
	for _, w := range c.Workloads {
		workloads = append(workloads, w.Name)
	}
	faults := strings.Join(c.Faults, ",")
	if faults == "" {
		faults = "none"
	}
	flags := fmt.Sprintf("--seed %d --nodes %d --duration %v --rate %d --faults %s --workload %s", c.Seed, c.Nodes, c.Duration, c.Rate, faults, strings.Join(workloads, ","))
	if c.Netns {
		flags += " --netns"
	}
	if c.LogStore != "" {
		flags += " --log-store " + c.LogStore
	}
	if c.Plant != "" {
		flags += " --plant " + c.Plant
	}
	return flags
}

// Summary returns the run's figures in a line.
func (r *Report) Summary() string {
	h := r.History
	return fmt.Sprintf("%.0f s, %d faults, %d calls (%d answered, %d failed, %d of unknown outcome)",
		r.Took.Seconds(), len(r.Episodes), len(h), h.Count(OK)+h.Count(Refused), h.Count(Failed), h.Count(Unknown))
}

//go:embed report.html
var reportPage string

func (r *Report) save() error {
	text := r.Flags() + "\n" + r.Summary() + "\n"
	for _, v := range r.Verdicts {
		text += v.String() + "\n"
	}
	page, err := os.Create(r.Page())
	if err != nil {
		return err
	}
	return errors.Join(
		template.Must(template.New("report").Parse(reportPage)).Execute(page, struct {
			*Report
			Chart chart
		}{r, newChart(r)}),
		page.Close(),
		os.WriteFile(filepath.Join(r.Config.Dir, "verdict.txt"), []byte(text), 0o600),
		r.History.save(filepath.Join(r.Config.Dir, "history.jsonl")),
	)
}
