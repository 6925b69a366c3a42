// Package store holds the state machine's records in copy-on-write B-trees.
//
// A table, index or counter is declared once, in a package-level variable, and
// is thereby in snapshots, in the state's size and in the undo journal.
package store

import (
	"slices"

	"github.com/tidwall/btree"
)

// The schema, which is complete once packages are initialised.
var (
	tables       = map[string]*table{}
	counterNames []string
	treeCount    int // one for each table and index
)

// DB is one state. It is not safe for concurrent use, but a [DB.Copy] shares
// nothing that changes.
type DB struct {
	trees    []tree
	counters []int64
	bytes    int64
	journal  []change
	changes  uint64 // lets a scan notice that its tree may have changed
	keys     []Key  // scratch
}

// change undoes one write: to a table if it has one, else to a counter.
type change struct {
	table   *table
	key     Key
	record  record
	counter Counter
	value   int64
}

// New returns an empty state.
func New() *DB {
	db := &DB{trees: make([]tree, treeCount), counters: make([]int64, len(counterNames))}
	for i := range db.trees {
		db.trees[i].Map = new(btree.Map[Key, record])
	}
	for _, t := range tables {
		if t.hashed {
			db.trees[t.primary].byHash = map[Key]record{}
		}
	}
	return db
}

// Copy returns the tables and counters as they stand, in constant time, for saving.
// It counts as a write to db. The copy has no indexes, so that the writes that follow
// need not copy those.
func (db *DB) Copy() *DB {
	c := &DB{trees: make([]tree, len(db.trees)), counters: slices.Clone(db.counters), bytes: db.bytes}
	for _, t := range tables {
		c.trees[t.primary].Map = db.trees[t.primary].Copy()
	}
	return c
}

// Bytes returns the size of the state, which is the same on every replica.
func (db *DB) Bytes() int64 { return db.bytes }

// Commit keeps the changes made since the last Commit or Rollback.
func (db *DB) Commit() {
	clear(db.journal)
	db.journal = db.journal[:0]
}

// Rollback undoes them.
func (db *DB) Rollback() {
	for _, c := range slices.Backward(db.journal) {
		if c.table == nil {
			db.counters[c.counter] = c.value
		} else {
			c.table.replace(db, c.key, c.record)
		}
	}
	db.Commit()
}

// Counter is one number in the state. It starts at 0.
type Counter int

// NewCounter declares a counter. Snapshots know it by its name.
func NewCounter(name string) Counter {
	if slices.Contains(counterNames, name) {
		panic("store: counter " + name + " is declared twice")
	}
	counterNames = append(counterNames, name)
	return Counter(len(counterNames) - 1)
}

// Get returns the counter's value.
func (c Counter) Get(db *DB) int64 { return db.counters[c] }

// Raise sets the counter to value, unless it is higher already.
func (c Counter) Raise(db *DB, value int64) {
	c.Set(db, max(value, c.Get(db)))
}

// Set sets the counter to value.
func (c Counter) Set(db *DB, value int64) {
	db.journal = append(db.journal, change{counter: c, value: db.counters[c]})
	db.counters[c] = value
}

// Next adds one to the counter and returns it.
func (c Counter) Next(db *DB) int64 {
	c.Set(db, c.Get(db)+1)
	return c.Get(db)
}
