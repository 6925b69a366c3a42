package fsm

import (
	"iter"
	"slices"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// stage is a task's status, with planned told apart further. A task is at one stage, so
// it takes one entry in each list, and a listing merges the stages that it wants.
type stage uint8

const (
	stagePlain   stage = iota // ready, and the same to every agent
	stageLined                // ready, and in a [line]
	stageWaiting              // planned, and not ready
	stageInProgress
	stageInReview
	stageDone
	stageFailed
	stageBlocked
	stageCancelled
	stageArchived
	stageCount
)

var (
	stageStatuses = []api.TaskStatus{
		api.Planned, api.Planned, api.Planned, api.InProgress, api.DonePendingVerification, api.Done, api.Failed, api.Blocked, api.Cancelled, api.Archived,
	}
	readyStages = []stage{stagePlain, stageLined}
)

func (t *task) stage() stage {
	switch {
	case t.Status != api.Planned:
		return stage(slices.Index(stageStatuses, t.Status))
	case !t.ready():
		return stageWaiting
	case t.selective():
		return stageLined
	}
	return stagePlain
}

// stagesOf returns the stages that have a status, or all if that is empty.
func stagesOf(status api.TaskStatus) (stages []stage) {
	for s := range stageCount {
		if status == "" || stageStatuses[s] == status {
			stages = append(stages, s)
		}
	}
	return stages
}

// The lists in tasksInOrder. Those that end in a colon take a name.
const (
	everyTask   = ""
	parkedTasks = "g"
	withLabel   = "l:"
	partsOf     = "p:"
	heldBy      = "o:"
	inLine      = "n:"
)

// tasksInOrder has each task in every list that it is on, in the order in which
// tasks are handed out.
var tasksInOrder = tasks.ByEach(func(t *task, keys []store.Key) []store.Key {
	s, rank := t.stage(), t.rank()
	add := func(list string) { keys = append(keys, listKey(t.Project, list, s)+rank) }
	add(everyTask)
	if t.owner() != "" {
		add(heldBy + t.owner())
	}
	if t.past().Gate != nil {
		add(parkedTasks)
	}
	if parent := t.terms().Parent; parent != "" {
		add(partsOf + parent)
	}
	if s == stageLined {
		add(inLine + t.line())
	}
	for _, label := range t.brief().Labels {
		add(withLabel + label)
	}
	return keys
})

func listKey(project, list string, s stage) store.Key {
	return store.Key(project + "\x00" + list + "\x00" + string(rune(s)))
}

func (t *task) rank() store.Key { return store.Key("").Float(-t.brief().Priority).Int(t.Order) }

// place orders tasks as tasksInOrder does.
func (t *task) place() store.Key { return t.rank() + t.key() }

// firstTask returns the project's first task with a status other than planned, or nil.
func (tx *Tx) firstTask(project string, status api.TaskStatus) *task {
	return tasksInOrder.First(tx.DB, listKey(project, everyTask, stagesOf(status)[0]))
}

// tasksOn yields, beyond a place, the tasks of one of the caller's project's lists that are at those stages.
func (tx *Tx) tasksOn(list string, stages []stage, from store.Key) iter.Seq2[store.Key, *task] {
	streams := make([]store.Key, len(stages))
	for i, s := range stages {
		streams[i] = listKey(tx.who.Project, list, s)
	}
	return merge(streams, from, forwards(tx, tasksInOrder), ascending)
}

func init() { rule(api.OpListTasks, listTasks) }

func listTasks(tx *Tx, r api.ListTasks) (list api.TaskList, err error) {
	tx.lapseClaims()
	stages, view := stagesOf(r.Status), tx.taskRow
	if r.Ready {
		stages = slices.DeleteFunc(stages, func(s stage) bool { return !slices.Contains(readyStages, s) })
	}
	if r.Full {
		view = tx.taskView
	}
	list.Tasks, list.More, err = pageOf(r.Page, func(from store.Key) iter.Seq2[store.Key, *task] {
		if r.DependsOn != "" {
			return tx.dependantsOf(r.DependsOn, from)
		}
		return tx.tasksOn(narrowestList(&r), stages, from)
	}, func(t *task) (api.Task, bool) {
		t = tx.current(tasks.Get(tx.DB, t.key())) // an earlier row's lapse may have changed it
		if !slices.Contains(stages, t.stage()) || r.OwnerAgentID != "" && t.owner() != r.OwnerAgentID || r.Parked && t.past().Gate == nil ||
			r.ParentTaskID != "" && t.terms().Parent != r.ParentTaskID || r.Label != "" && !slices.Contains(t.brief().Labels, r.Label) {
			return api.Task{}, false
		}
		return view(t), true
	})
	return list, err
}

func narrowestList(r *api.ListTasks) string {
	switch {
	case r.OwnerAgentID != "":
		return heldBy + r.OwnerAgentID
	case r.ParentTaskID != "":
		return partsOf + r.ParentTaskID
	case r.Parked:
		return parkedTasks
	case r.Label != "":
		return withLabel + r.Label
	}
	return everyTask
}
