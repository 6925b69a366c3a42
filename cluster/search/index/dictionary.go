package index

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"
	"strings"
)

// dictionary says which documents have each term. Numbers, ids and commits make for about as many
// terms as documents, so it keeps a term's 64-bit hash only, and no list for a term that came once.
type dictionary struct {
	seed maphash.Seed
	// refs has twice the place in lists, or twice the number of the one document and one more.
	refs   map[uint64]uint32
	lists  paged[postings]
	recent map[string]uint64 // the terms of words, which saves stemming them again
	hashes []uint64          // scratch
}

// recentWords bounds [dictionary.recent].
const recentWords = 1 << 16

func newDictionary() dictionary {
	return dictionary{seed: maphash.MakeSeed(), refs: map[uint64]uint32{}, recent: map[string]uint64{}}
}

// post lists a document under each of its terms, and returns how many words it has.
func (d *dictionary) post(number uint32, text string) uint32 {
	d.hashes = d.hashes[:0]
	for _, word := range words(text) {
		d.hashes = append(d.hashes, d.hashOf(word))
	}
	slices.Sort(d.hashes)
	times := uint32(0)
	for i, term := range d.hashes {
		if times++; i+1 == len(d.hashes) || d.hashes[i+1] != term {
			d.add(term, number, times)
			times = 0
		}
	}
	return uint32(len(d.hashes))
}

func (d *dictionary) hashOf(word string) uint64 {
	term, known := d.recent[word]
	if !known {
		if len(d.recent) >= recentWords {
			clear(d.recent)
		}
		term = maphash.String(d.seed, stem(word))
		d.recent[strings.Clone(word)] = term // or it would keep the whole text alive
	}
	return term
}

func (d *dictionary) add(term uint64, number, times uint32) {
	switch ref, known := d.refs[term]; {
	case !known && times == 1:
		d.refs[term] = number<<1 | 1
	case known && ref&1 == 0:
		d.lists.at(ref>>1).add(number, times)
	default:
		p := d.postingsOf(term)
		p.add(number, times)
		d.refs[term] = d.lists.add(p) << 1
	}
}

// find returns the documents that have a term.
func (d *dictionary) find(term string) postings { return d.postingsOf(maphash.String(d.seed, term)) }

func (d *dictionary) postingsOf(term uint64) (p postings) {
	if ref, known := d.refs[term]; ref&1 == 1 {
		p.add(ref>>1, 1)
	} else if known {
		return *d.lists.at(ref >> 1)
	}
	return p
}

// postings lists the documents that have a term. Each is a varint of twice the step from the
// number before, plus one if a varint follows that says how often the term occurs.
type postings struct {
	data []byte
	last uint32
}

func (p *postings) add(number, times uint32) {
	step := uint64(number-p.last) << 1
	if times == 1 {
		p.data = binary.AppendUvarint(p.data, step)
	} else {
		p.data = binary.AppendUvarint(binary.AppendUvarint(p.data, step|1), uint64(times))
	}
	p.last = number
}

// all yields each document's number and how often it has the term.
func (p *postings) all() iter.Seq2[uint32, uint32] {
	return func(yield func(uint32, uint32) bool) {
		var number uint32
		for data := p.data; len(data) > 0; {
			step, n := binary.Uvarint(data)
			data, number = data[n:], number+uint32(step>>1)
			times := uint64(1)
			if step&1 != 0 {
				times, n = binary.Uvarint(data)
				data = data[n:]
			}
			if !yield(number, uint32(times)) {
				return
			}
		}
	}
}
