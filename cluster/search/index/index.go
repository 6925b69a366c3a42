// Package index ranks a project's records by their words and their vectors.
//
// It differs from a general-purpose engine in one way. Such an engine weighs a word by how
// rare it is in the whole index, so records that a caller may not see still decide which of
// the others come first. Here every figure comes from the records that a query admits.
package index

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
)

// Document is one record as the index knows it. A query admits or refuses a whole group.
type Document[Group comparable] struct {
	ID    int64
	Group Group
	Text  string
	// Boost raises the score of its text: 0.5 by half.
	Boost float32
	// Vector is nil or from [Quantise]. The index keeps it.
	Vector []byte
}

// Index holds documents in memory. It is safe for concurrent use.
type Index[Group comparable] struct {
	mu sync.RWMutex
	// A document's number is its place in entries. New text takes a new number.
	entries paged[entry]
	// Most documents come in the order of their ids, and rising has those. A map has the rest.
	rising []uint32
	others map[int64]uint32

	groups       []group[Group] // the first stands for removed documents
	groupNumbers map[Group]uint32

	terms   dictionary
	vectors vectors
	seed    maphash.Seed
}

type entry struct {
	id           int64
	group, words uint32
	weight       float32
	vector       uint32 // its place in vectors, counted from 1
	textHash     uint64
}

type group[Group comparable] struct {
	key              Group
	documents, words int
}

// New returns an empty index.
func New[Group comparable]() *Index[Group] {
	return &Index[Group]{
		others: map[int64]uint32{}, groups: make([]group[Group], 1), groupNumbers: map[Group]uint32{},
		terms: newDictionary(), seed: maphash.MakeSeed(),
	}
}

// Put adds a document, in place of any with its id.
func (ix *Index[Group]) Put(d Document[Group]) {
	hash := maphash.String(ix.seed, d.Text)
	ix.mu.Lock()
	defer ix.mu.Unlock()
	number, known := ix.numberOf(d.ID)
	if known {
		ix.regroup(number, 0)
	}
	if !known || ix.entries.at(number).textHash != hash {
		number = ix.entries.add(entry{id: d.ID, words: ix.terms.post(ix.entries.len, d.Text), textHash: hash})
		if n := len(ix.rising); n == 0 || ix.entries.at(ix.rising[n-1]).id < d.ID {
			ix.rising = append(ix.rising, number)
		} else {
			ix.others[d.ID] = number
		}
	}
	if ix.groupNumbers[d.Group] == 0 {
		ix.groupNumbers[d.Group], ix.groups = uint32(len(ix.groups)), append(ix.groups, group[Group]{key: d.Group})
	}
	ix.regroup(number, ix.groupNumbers[d.Group])
	e := ix.entries.at(number)
	e.weight, e.vector = 1+d.Boost, ix.vectors.put(e.vector, number, d.Vector)
}

func (ix *Index[Group]) numberOf(id int64) (number uint32, known bool) {
	if number, known = ix.others[id]; known || len(ix.rising) == 0 || ix.entries.at(ix.rising[len(ix.rising)-1]).id < id {
		return number, known
	}
	i, known := slices.BinarySearchFunc(ix.rising, id, func(number uint32, id int64) int { return cmp.Compare(ix.entries.at(number).id, id) })
	return ix.rising[i], known
}

// Remove drops the document with that id, if there is one.
func (ix *Index[Group]) Remove(id int64) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if number, known := ix.numberOf(id); known {
		ix.regroup(number, 0)
	}
}

// Slots returns how many documents take up memory, replaced and removed ones included.
func (ix *Index[Group]) Slots() int {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return int(ix.entries.len)
}

func (ix *Index[Group]) regroup(number, to uint32) {
	e := ix.entries.at(number)
	old, now := &ix.groups[e.group], &ix.groups[to]
	old.documents, old.words = old.documents-1, old.words-int(e.words)
	now.documents, now.words = now.documents+1, now.words+int(e.words)
	e.group = to
}
