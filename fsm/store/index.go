package store

import (
	"iter"
	"strings"
)

// Index is an ordered view of a table. The state may be changed during any of
// its scans, which then go on from the key that they had reached.
type Index[V any] struct{ slot slot }

// Len returns how many entries the index has.
func (ix Index[V]) Len(db *DB) int { return db.trees[ix.slot].Len() }

// First returns the first record whose key starts with prefix, or nil.
func (ix Index[V]) First(db *DB, prefix Key) *V { return (*V)(ix.slot.first(db, prefix)) }

// All yields the records whose keys start with prefix, in order.
func (ix Index[V]) All(db *DB, prefix Key) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		ix.slot.ascend(db, prefix, prefix, func(_ Key, r record) bool { return yield((*V)(r)) })
	}
}

// From yields the entries whose keys start with prefix and are at least start.
func (ix Index[V]) From(db *DB, prefix, start Key) iter.Seq2[Key, *V] {
	return func(yield func(Key, *V) bool) {
		ix.slot.ascend(db, prefix, start, func(key Key, r record) bool { return yield(key, (*V)(r)) })
	}
}

// Backward yields, last first, the entries whose keys start with prefix and are
// below end. An empty end stands above all keys.
func (ix Index[V]) Backward(db *DB, prefix, end Key) iter.Seq2[Key, *V] {
	return func(yield func(Key, *V) bool) {
		ix.slot.descend(db, prefix, end, func(key Key, r record) bool { return yield(key, (*V)(r)) })
	}
}

// slot is the place of a table's or an index's tree in every state.
type slot int

func newSlot() slot {
	treeCount++
	return slot(treeCount - 1)
}

func (s slot) first(db *DB, prefix Key) (first record) {
	s.ascend(db, prefix, prefix, func(_ Key, r record) bool {
		first = r
		return false
	})
	return first
}

func (s slot) ascend(db *DB, prefix, start Key, yield func(Key, record) bool) {
	for again := true; again; {
		again = false
		changes := db.changes
		db.trees[s].Ascend(start, func(key Key, r record) bool {
			if !strings.HasPrefix(string(key), string(prefix)) || !yield(key, r) {
				return false
			}
			if again = db.changes != changes; again {
				start = key + "\x00"
			}
			return !again
		})
	}
}

func (s slot) descend(db *DB, prefix, end Key, yield func(Key, record) bool) {
	if end == "" {
		end = prefix.End()
	}
	for again := true; again; {
		again = false
		changes := db.changes
		visit := func(key Key, r record) bool {
			if key == end {
				return true
			}
			if !strings.HasPrefix(string(key), string(prefix)) || !yield(key, r) {
				return false
			}
			end, again = key, db.changes != changes
			return !again
		}
		if end == "" {
			db.trees[s].Reverse(visit)
		} else {
			db.trees[s].Descend(end, visit)
		}
	}
}
