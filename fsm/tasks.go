package fsm

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// task is the one task record. Most of a large backlog is tasks that ask for nothing
// and that nothing has happened to, so both of those parts are allocated only when
// there is something in them, and what rules rarely look at stays packed.
type task struct {
	Project  string         `cbor:"1,keyasint,omitempty"`
	ID       string         `cbor:"2,keyasint,omitempty"`
	Packed   []byte         `cbor:"3,keyasint,omitempty"` // a dossier, without what is in Brief
	Brief    *brief         `cbor:"4,keyasint,omitempty"`
	Order    int64          `cbor:"7,keyasint,omitempty"` // rises with creation
	Status   api.TaskStatus `cbor:"8,keyasint,omitempty"`
	Revision int64          `cbor:"9,keyasint,omitempty"`
	Unmet    int32          `cbor:"10,keyasint,omitempty"` // how many of its dependencies are not done
	Stopped  bool           `cbor:"11,keyasint,omitempty"` // it is planned, and [Tx.stops] has something
	Alarm    instant        `cbor:"12,keyasint,omitempty"` // when time alone next changes who may claim it
	Course   *course        `cbor:"16,keyasint,omitempty"`
	Node     int64          `cbor:"17,keyasint,omitempty"` // the seq of the event that brought it, and so of its node
	Updated  instant        `cbor:"18,keyasint,omitempty"`
	Changed  int64          `cbor:"19,keyasint,omitempty"` // its node's place in the feed; 0 asks [Tx.replaceTask] for a new one
}

// brief is what a task has beyond a title, and rules need unpacked.
type brief struct {
	Description string   `cbor:"1,keyasint,omitempty"`
	Priority    float64  `cbor:"2,keyasint,omitempty"`
	Labels      []string `cbor:"3,keyasint,omitempty"`
	Terms       *terms   `cbor:"4,keyasint,omitempty"`
}

// dossier is what a task's creator gave, and who that was.
type dossier struct {
	api.TaskSpec
	CreatedBy string  `cbor:"60,keyasint,omitempty"`
	Created   instant `cbor:"61,keyasint,omitempty"`
	SessionID string  `cbor:"66,keyasint,omitempty"`
	// These complete the first event of its history. An imported task has none of them.
	Seq           int64  `cbor:"62,keyasint,omitempty"`
	TokenID       string `cbor:"63,keyasint,omitempty"`
	Role          string `cbor:"64,keyasint,omitempty"`
	PolicyVersion int64  `cbor:"65,keyasint,omitempty"`
}

// terms is the part of a task's spec that claims and releases look at.
type terms struct {
	Risk          api.Risk      `cbor:"1,keyasint,omitempty"`
	Assignee      string        `cbor:"2,keyasint,omitempty"`
	Authority     string        `cbor:"3,keyasint,omitempty"`
	Capabilities  []string      `cbor:"4,keyasint,omitempty"` // sorted
	Quota         string        `cbor:"5,keyasint,omitempty"`
	Cost          float64       `cbor:"6,keyasint,omitempty"`
	Resources     []string      `cbor:"7,keyasint,omitempty"` // cleaned
	Parent        string        `cbor:"8,keyasint,omitempty"`
	NotBefore     instant       `cbor:"9,keyasint,omitempty"`
	MaxAttempts   int           `cbor:"10,keyasint,omitempty"`
	Backoff       time.Duration `cbor:"11,keyasint,omitempty"`
	Approvals     int           `cbor:"12,keyasint,omitempty"`
	NeedsEvidence bool          `cbor:"13,keyasint,omitempty"`
}

// course is what has happened to a task.
type course struct {
	Attempts      int             `cbor:"1,keyasint,omitempty"`
	LostLeases    int             `cbor:"2,keyasint,omitempty"`
	Failures      int             `cbor:"3,keyasint,omitempty"`
	Strikes       int             `cbor:"4,keyasint,omitempty"` // failures and lost leases since it was last reopened
	Evidence      []string        `cbor:"5,keyasint,omitempty"`
	Result        json.RawMessage `cbor:"6,keyasint,omitempty"`
	Reason        string          `cbor:"7,keyasint,omitempty"`
	Claimed       instant         `cbor:"8,keyasint,omitempty"`
	Lease         time.Duration   `cbor:"9,keyasint,omitempty"` // the length of its last claim, and of a reservation
	Executor      string          `cbor:"10,keyasint,omitempty"`
	ExecutorToken string          `cbor:"11,keyasint,omitempty"`
	PolicyVersion int64           `cbor:"12,keyasint,omitempty"`
	Checkpoint    json.RawMessage `cbor:"13,keyasint,omitempty"`
	Reported      bool            `cbor:"14,keyasint,omitempty"` // this attempt has a report
	CodeRevision  string          `cbor:"15,keyasint,omitempty"`
	Rejection     string          `cbor:"16,keyasint,omitempty"`
	Approvals     []api.Approval  `cbor:"17,keyasint,omitempty"`
	Gate          *api.Gate       `cbor:"18,keyasint,omitempty"`
	Handoff       string          `cbor:"19,keyasint,omitempty"`
	Fenced        bool            `cbor:"20,keyasint,omitempty"` // its last grant is fenced, and has not yet passed on
	RetryAt       instant         `cbor:"21,keyasint,omitempty"`
	ReservedFor   string          `cbor:"22,keyasint,omitempty"`
	ReservedUntil instant         `cbor:"23,keyasint,omitempty"` // 0 until nothing else stops the task
	ArchivedFrom  api.TaskStatus  `cbor:"24,keyasint,omitempty"`
	Owner         string          `cbor:"25,keyasint,omitempty"`
	Generation    int64           `cbor:"26,keyasint,omitempty"` // of its last claim
}

var (
	tasks = store.NewTable("tasks", (*task).key)

	noBrief  brief
	noTerms  terms
	noCourse course
)

func (t *task) key() store.Key { return store.K(t.Project, t.ID) }

// brief returns the task's brief, for reading.
func (t *task) brief() *brief { return cmp.Or(t.Brief, &noBrief) }

// terms returns the task's terms, for reading.
func (t *task) terms() *terms { return cmp.Or(t.brief().Terms, &noTerms) }

// past returns the task's course, for reading.
func (t *task) past() *course { return cmp.Or(t.Course, &noCourse) }

func (t *task) owner() string     { return t.past().Owner }
func (t *task) generation() int64 { return t.past().Generation }

// edit gives t, which must be a copy, a course of its own to change.
func (t *task) edit() *course {
	t.Course = new(*t.past())
	return t.Course
}

func (t *task) ready() bool { return t.Status == api.Planned && t.Unmet == 0 && !t.Stopped }

// satisfies reports whether tasks that depend on t may start.
func (t *task) satisfies() bool {
	return t.Status == api.Done || t.Status == api.Archived && t.past().ArchivedFrom == api.Done
}

// underWay reports whether an attempt is being made or judged.
func (t *task) underWay() bool {
	return t.Status == api.InProgress || t.Status == api.DonePendingVerification
}

// closed reports whether nothing can make the task run again.
func (t *task) closed() bool {
	return t.Status == api.Done || t.Status == api.Cancelled || t.Status == api.Archived
}

// finished reports whether the task may be archived or pruned.
func (t *task) finished() bool { return t.closed() || t.Status == api.Failed }

func (t *task) dossier() dossier {
	d, b := unpacked[dossier](t.Packed), t.brief()
	d.TaskID, d.Description, d.Priority, d.Labels = t.ID, b.Description, b.Priority, b.Labels
	return d
}

func (t *task) spec() api.TaskSpec { return t.dossier().TaskSpec }

// setDossier stores d, whose spec [Tx.cleanSpec] has been through, in t.
func (t *task) setDossier(d dossier) {
	b := brief{Description: d.Description}
	if d.Priority != 0 { // a negative zero would not survive a snapshot
		b.Priority = d.Priority
	}
	if len(d.Labels) > 0 {
		b.Labels = d.Labels
	}
	m := terms{
		Risk: d.Risk, Assignee: d.Assignee, Authority: d.AuthorityClass, Capabilities: slices.Sorted(slices.Values(d.RequiredCapabilities)),
		Resources: d.Resources, Parent: d.ParentTaskID, NotBefore: instantOf(d.NotBefore), MaxAttempts: d.MaxAttempts, Backoff: d.RetryBackoff,
		NeedsEvidence: len(d.EvidenceRequirements) > 0 && !d.EvidenceOptional,
	}
	if d.CostEnvelope != nil && d.CostEnvelope.Amount > 0 {
		m.Quota, m.Cost = d.CostEnvelope.Quota, d.CostEnvelope.Amount
	}
	if d.RequiredApprovals != nil {
		m.Approvals = *d.RequiredApprovals
	}
	b.Terms = unlessZero(m)
	t.ID, t.Brief = d.TaskID, unlessZero(b)
	d.TaskID, d.Description, d.Priority, d.Labels, d.Parked = "", "", 0, nil, false
	t.Packed, t.Changed = api.Pack(d), 0
}

// unlessZero returns a pointer to v, or nil if there is nothing in it.
func unlessZero[T any](v T) *T {
	if reflect.ValueOf(&v).Elem().IsZero() {
		return nil
	}
	return new(v)
}

// amend changes the dossier of t, which must be a copy.
func (t *task) amend(change func(*dossier)) {
	d := t.dossier()
	change(&d)
	t.setDossier(d)
}

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMicro())
}

func (i instant) add(d time.Duration) instant { return i + instant(d.Microseconds()) }
