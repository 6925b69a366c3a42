package fsm

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"math"
	"slices"
	"strconv"

	"github.com/quorate/quorate/fsm/store"
)

// line stands for the ready tasks that are the same to [Tx.agentObstacles] and
// [Tx.busyResources]: an agent may claim all of them or none. So claiming the next
// task looks at the head of each line, however many wait behind it.
//
// Lines with the same authority, capabilities and order of cost form a group, which an
// agent that lacks one of those passes over whole, however many lines it has. Lines
// for another assignee, or without the label that is asked for, are never looked at.
type line struct {
	Project   string   `cbor:"1,keyasint,omitempty"`
	ID        string   `cbor:"2,keyasint,omitempty"`
	Head      string   `cbor:"3,keyasint,omitempty"` // the task that is handed out first
	Place     []byte   `cbor:"4,keyasint,omitempty"` // the head's
	Route     string   `cbor:"5,keyasint,omitempty"` // the agent or role that alone may claim it
	Group     string   `cbor:"6,keyasint,omitempty"`
	Labels    []string `cbor:"7,keyasint,omitempty"`
	Resources []string `cbor:"8,keyasint,omitempty"`
}

var (
	lines        = store.NewTable("task_lines", func(l *line) store.Key { return store.K(l.Project, l.ID) })
	linesByGroup = lines.ByEach(func(l *line, keys []store.Key) []store.Key {
		keys = append(keys, store.K(l.Project, "", l.Route, l.Group)+store.Key(l.Place))
		for _, label := range l.Labels {
			keys = append(keys, store.K(l.Project, label, l.Route, l.Group)+store.Key(l.Place))
		}
		return keys
	})
	linesByResource = lines.ByEach(func(l *line, keys []store.Key) []store.Key {
		for _, name := range l.Resources {
			keys = append(keys, resourceKey(l.Project, name))
		}
		return keys
	})
)

// selective reports whether some agents, or some claims, could be refused t while others get it.
func (t *task) selective() bool {
	m := t.terms()
	return len(t.brief().Labels)+len(m.Capabilities)+len(m.Resources) > 0 || m.Risk != "" || m.Authority != "" || m.Cost > 0 || t.route() != ""
}

func (t *task) route() string { return cmp.Or(t.past().ReservedFor, t.terms().Assignee) }

func (t *task) line() string {
	m := t.terms()
	single := []string{string(m.Risk), m.Assignee, t.past().ReservedFor, m.Authority, m.Quota, strconv.FormatFloat(m.Cost, 'g', -1, 64)}
	return fingerprint(single, m.Capabilities, m.Resources, t.brief().Labels)
}

func (m *terms) group() string {
	return fingerprint([]string{m.Authority, m.Quota, strconv.FormatFloat(m.groupCost(), 'g', -1, 64)}, m.Capabilities)
}

// groupCost returns the least that a task of the same group can cost.
func (m *terms) groupCost() float64 {
	const fraction = 1<<52 - 1
	return math.Float64frombits(math.Float64bits(m.Cost) &^ fraction)
}

// fingerprint names lists of texts, none of which has a control character.
func fingerprint(lists ...[]string) string {
	text := make([]byte, 0, 128)
	for _, list := range lists {
		for _, item := range list {
			text = append(append(text, item...), 0)
		}
		text = append(text, 1)
	}
	sum := sha256.Sum256(text)
	return base64.RawStdEncoding.EncodeToString(sum[:15])
}

// moveInLines follows the replacing of old, which may be nil, with t.
func (tx *Tx) moveInLines(old, t *task) {
	if old != nil && old.stage() == stageLined {
		tx.mendLine(t.Project, old.line())
	}
	switch t.stage() {
	case stageLined:
		tx.mendLine(t.Project, t.line())
	case stagePlain:
		if waiters.Len(tx.DB) > 0 && tx.tally(t.Project).Stages[stagePlain] == 1 {
			tx.offer(&line{Project: t.Project})
		}
	default:
	}
}

// headOf returns the first task of a line, or nil. The line with no id is that of the plain tasks.
func (tx *Tx) headOf(project, id string) *task {
	if id == "" {
		return tasksInOrder.First(tx.DB, listKey(project, everyTask, stagePlain))
	}
	return tasksInOrder.First(tx.DB, listKey(project, inLine+id, stageLined))
}

// mendLine makes a line's record agree with its tasks. Only a new line is offered to
// those who wait: they could not claim from one that was there already.
func (tx *Tx) mendLine(project, id string) {
	head, old := tx.headOf(project, id), lines.Get(tx.DB, store.K(project, id))
	switch {
	case head == nil:
		lines.Delete(tx.DB, old)
	case old == nil:
		m := head.terms()
		tx.offer(lines.Put(tx.DB, line{
			Project: project, ID: id, Head: head.ID, Place: []byte(head.place()), Route: head.route(), Group: m.group(), Labels: head.brief().Labels, Resources: m.Resources,
		}))
	case store.Key(old.Place) != head.place():
		l := *old
		l.Head, l.Place = head.ID, []byte(head.place())
		lines.Put(tx.DB, l)
	}
}

// nextTask returns the first ready task that c may claim, or nil.
func (tx *Tx) nextTask(c *claimant) (best *task) {
	var bestPlace store.Key
	label := ""
	if len(c.labels) > 0 {
		label = c.labels[0]
	} else if t := tx.headOf(c.Project, ""); t != nil && len(tx.obstacles(t, c)) == 0 {
		if best = t; lines.Len(tx.DB) > 0 {
			bestPlace = t.place()
		}
	}
	if lines.Len(tx.DB) == 0 {
		return best
	}
	for _, route := range append(tx.namesOf(c), "") {
		prefix := store.K(c.Project, label, route)
		for start := prefix; start != ""; {
			var group store.Key
			for _, l := range linesByGroup.From(tx.DB, prefix, start) {
				if group == "" {
					group = prefix.Text(l.Group)
				}
				if prefix.Text(l.Group) != group || best != nil && store.Key(l.Place) > bestPlace {
					break
				}
				head := tasks.Get(tx.DB, store.K(l.Project, l.Head))
				found := tx.obstacles(head, c)
				if len(found) == 0 {
					best, bestPlace = head, store.Key(l.Place)
				}
				if len(found) == 0 || slices.ContainsFunc(found, func(o obstacle) bool { return o.wholeGroup }) {
					break
				}
			}
			start = group.End()
		}
	}
	return best
}
