package store

import (
	"unsafe"

	"github.com/tidwall/btree"
)

// record points to a V of its table, which only the methods of [Table] and [Index] convert. The trees
// are not typed, because compiling a B-tree for each kind of record takes minutes, and not of any,
// because that would double the size of each value.
type record = unsafe.Pointer

// tree holds a table's or an index's entries.
type tree struct {
	*btree.Map[Key, record]
	// byHash repeats the entries of a [Table.Hashed] one.
	byHash map[Key]record
	// added counts the new keys of a large tree, and samples has some of them.
	added   int
	samples []Key
}

func (t *tree) get(key Key) record {
	if t.byHash != nil {
		return t.byHash[key]
	}
	r, _ := t.Get(key)
	return r
}

// set stores r, or deletes if it is nil, and returns what was there.
func (t *tree) set(key Key, r record) (old record) {
	if r == nil {
		delete(t.byHash, key)
		old, _ = t.Delete(key)
		return old
	}
	if old, _ = t.Set(key, r); old == nil || t.byHash != nil {
		t.note(key, r)
	}
	return old
}

// load is set for a new key that is likely to be the last.
func (t *tree) load(key Key, r record) {
	t.Load(key, r)
	t.note(key, r)
}

func (t *tree) note(key Key, r record) {
	const largeTree, sampleEvery = 1 << 14, 24 // a node has at least 31 keys
	if t.byHash != nil {
		t.byHash[key] = r
	} else if t.Len() > largeTree {
		if t.added++; t.added%sampleEvery == 0 {
			t.samples = append(t.samples, key)
		}
		if t.added > t.Len()/16 {
			t.tighten()
		}
	}
}

// tighten halves the memory of nodes that were filled in order, as most are. Each is left in an
// array of twice its size when it splits, and is moved to one that fits when it is copied on a write.
func (t *tree) tighten() {
	t.Copy()
	for _, key := range t.samples {
		t.GetMut(key)
	}
	for i := 0; i < t.Len(); i += 1000 { // every inner node too, as its spare room points to the old arrays
		t.GetAtMut(i)
	}
	t.added, t.samples = 0, nil
}
