package store

import (
	"reflect"
	"slices"
)

// Table holds records of one type, by primary key.
//
// A stored record never changes, and nor does anything it points to: copy it,
// change the copy, and put that. Clone a slice or map before changing it.
type Table[V any] struct {
	Index[V]
	table *table
}

type table struct {
	primary slot
	typ     reflect.Type // of its records
	key     func(record) Key
	indexes []secondary
	measure measure // nil if the table is unmetered
	hashed  bool
}

type secondary struct {
	slot   slot
	keys   func(r record, keys []Key) []Key
	unique bool
}

func (ix *secondary) entryKey(key, primary Key) Key {
	if ix.unique {
		return key
	}
	return key + primary
}

// NewTable declares a table. Snapshots know it by its name, and its records'
// fields by their CBOR keys.
func NewTable[V any](name string, key func(*V) Key) Table[V] {
	t := newTable(name, reflect.TypeFor[V](), func(r record) Key { return key((*V)(r)) })
	return Table[V]{Index[V]{t.primary}, t}
}

func newTable(name string, typ reflect.Type, key func(record) Key) *table {
	if tables[name] != nil {
		panic("store: table " + name + " is declared twice")
	}
	tables[name] = &table{primary: newSlot(), typ: typ, key: key, measure: measureOf(typ)}
	return tables[name]
}

// Unmetered leaves the table, which must have a bound of its own, out of [DB.Bytes].
func (t Table[V]) Unmetered() Table[V] {
	t.table.measure = nil
	return t
}

// Hashed speeds up [Table.Get] at the cost of writes and memory, for a table that most calls read.
func (t Table[V]) Hashed() Table[V] {
	t.table.hashed = true
	return t
}

// By declares an index that has each record under one key, or leaves it out if
// that key is empty. Records with equal keys are in the order of their primary keys.
func (t Table[V]) By(key func(*V) Key) Index[V] {
	return Index[V]{t.table.addIndex(func(r record, keys []Key) []Key {
		if k := key((*V)(r)); k != "" {
			return append(keys, k)
		}
		return keys
	})}
}

// ByUnique is By for a key that no two records share. Its entries are smaller, as their
// keys do not end in the primary key.
func (t Table[V]) ByUnique(key func(*V) Key) Index[V] {
	ix := t.By(key)
	t.table.indexes[len(t.table.indexes)-1].unique = true
	return ix
}

// ByEach declares an index that has each record under every key that keys appends.
func (t Table[V]) ByEach(keys func(v *V, keys []Key) []Key) Index[V] {
	return Index[V]{t.table.addIndex(func(r record, list []Key) []Key { return keys((*V)(r), list) })}
}

func (t *table) addIndex(keys func(record, []Key) []Key) slot {
	s := newSlot()
	t.indexes = append(t.indexes, secondary{slot: s, keys: keys})
	return s
}

// Get returns the record with that primary key, or nil.
func (t Table[V]) Get(db *DB, key Key) *V { return (*V)(db.trees[t.slot].get(key)) }

// Put stores v in place of any record with its primary key, and returns the stored record.
func (t Table[V]) Put(db *DB, v V) *V {
	t.table.write(db, record(&v), record(&v))
	return &v
}

// Delete removes the record with v's primary key, if there is one.
func (t Table[V]) Delete(db *DB, v *V) { t.table.write(db, record(v), nil) }

// write stores r, or deletes if it is nil, under the primary key of like.
func (t *table) write(db *DB, like, r record) {
	key := t.key(like)
	db.journal = append(db.journal, change{table: t, key: key, record: t.replace(db, key, r)})
}

func (t *table) size(r record) int64 {
	if r == nil || t.measure == nil {
		return 0
	}
	return recordOverhead + t.measure(r)
}

// replace stores r, or deletes if it is nil, and returns what was there.
func (t *table) replace(db *DB, key Key, r record) (old record) {
	db.changes++
	old = db.trees[t.primary].set(key, r)
	db.bytes += t.size(r) - t.size(old)
	for _, ix := range t.indexes {
		before := db.keys[:0]
		if old != nil {
			before = ix.keys(old, before)
		}
		after := before[len(before):]
		if r != nil {
			after = ix.keys(r, after)
		}
		for _, k := range before {
			if !slices.Contains(after, k) {
				db.trees[ix.slot].set(ix.entryKey(k, key), nil)
			}
		}
		for _, k := range after {
			db.trees[ix.slot].set(ix.entryKey(k, key), r)
		}
		if need := len(before) + len(after); need > cap(db.keys) {
			db.keys = make([]Key, 0, 2*need)
		}
	}
	return old
}
