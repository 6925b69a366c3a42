package index

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// Query says what to look for, and where.
type Query[Group comparable] struct {
	Terms []string // from [Terms]
	// Vector is nil or from [Quantise].
	Vector []byte
	// Admit says whether a group takes part. It is asked at most once about each.
	Admit func(Group) bool
	Limit int
}

// Hit is a document that a query found. Scores compare only within one query.
type Hit struct {
	ID    int64
	Score float64
}

// The usual constants of BM25 and of reciprocal rank fusion.
const (
	saturation   = 1.2
	lengthEffect = 0.75
	fusionOffset = 60
	fusionDepth  = 100
)

// Search returns the best documents, best first, and the higher id first among equals.
// The documents of groups that are not admitted have no effect on the result.
func (ix *Index[Group]) Search(q Query[Group]) []Hit {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	s := scope[Group]{Index: ix, admit: q.Admit, verdicts: make([]verdict, len(ix.groups))}
	s.verdicts[0] = refused
	var found []scored
	if q.Vector == nil {
		found = s.byText(q.Terms, q.Limit)
	} else {
		depth := max(q.Limit, fusionDepth)
		found = fuse(q.Limit, s.byText(q.Terms, depth), s.byVector(q.Vector, depth))
	}
	hits := make([]Hit, len(found))
	for i, f := range found {
		hits[i] = Hit{f.id, float64(f.score)}
	}
	return hits
}

type verdict uint8

const (
	admitted verdict = iota + 1
	refused
)

// scope is the part of an index that one query has admitted so far.
type scope[Group comparable] struct {
	*Index[Group]
	admit            func(Group) bool
	verdicts         []verdict
	documents, words int
}

func (s *scope[Group]) has(number uint32) bool {
	g := s.entries.at(number).group
	if s.verdicts[g] == 0 {
		s.judge(g)
	}
	return s.verdicts[g] == admitted
}

func (s *scope[Group]) judge(number uint32) {
	s.verdicts[number] = refused
	if g := &s.groups[number]; s.admit(g.key) {
		s.verdicts[number], s.documents, s.words = admitted, s.documents+g.documents, s.words+g.words
	}
}

// tally adds up scores by document number. Between queries it is all zeros.
type tally struct {
	scores  []float32
	touched []uint32
}

var tallies = sync.Pool{New: func() any { return new(tally) }}

// byText ranks by BM25. Its corpus is the admitted groups that have any of the terms.
func (s *scope[Group]) byText(terms []string, limit int) []scored {
	var lists []postings
	var frequencies []float64
	for _, term := range terms {
		if p := s.terms.find(term); p.data != nil {
			count := 0
			for number := range p.all() {
				if s.has(number) {
					count++
				}
			}
			lists, frequencies = append(lists, p), append(frequencies, float64(count))
		}
	}
	t := tallies.Get().(*tally)
	if len(t.scores) < int(s.entries.len) {
		t.scores = make([]float32, s.entries.len+s.entries.len/4)
	}
	perWord := saturation * lengthEffect * float32(s.documents) / float32(max(s.words, 1))
	for i, p := range lists {
		rarity := float32(math.Log1p((float64(s.documents) - frequencies[i] + 0.5) / (frequencies[i] + 0.5)))
		for number, times := range p.all() {
			if e := s.entries.at(number); s.verdicts[e.group] == admitted {
				if t.scores[number] == 0 {
					t.touched = append(t.touched, number)
				}
				n := float32(times)
				t.scores[number] += e.weight * rarity * n * (saturation + 1) / (n + saturation*(1-lengthEffect) + perWord*float32(e.words))
			}
		}
	}
	top := best{limit: limit}
	for _, number := range slices.Backward(t.touched) {
		top.offer(scored{s.entries.at(number).id, number, t.scores[number]})
		t.scores[number] = 0
	}
	t.touched = t.touched[:0]
	tallies.Put(t)
	return top.sorted()
}

// fuse merges rankings by their ranks alone, as their scores have nothing in common.
func fuse(limit int, rankings ...[]scored) []scored {
	sums := map[int64]float32{}
	for _, ranking := range rankings {
		for rank, s := range ranking {
			sums[s.id] += 1 / float32(fusionOffset+rank+1)
		}
	}
	top := best{limit: limit}
	for id, sum := range sums {
		top.offer(scored{id: id, score: sum})
	}
	return top.sorted()
}

type scored struct {
	id     int64
	number uint32
	score  float32
}

func betterFirst(a, b scored) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(b.id, a.id)
}

// best keeps the highest of the positive scores that it is offered.
type best struct {
	limit int
	kept  []scored
	floor float32
}

func (b *best) offer(s scored) {
	if s.score <= 0 || s.score < b.floor {
		return
	}
	if b.kept = append(b.kept, s); len(b.kept) >= 2*b.limit+32 {
		b.floor = b.sorted()[b.limit-1].score
	}
}

func (b *best) sorted() []scored {
	slices.SortFunc(b.kept, betterFirst)
	b.kept = b.kept[:min(len(b.kept), b.limit)]
	return b.kept
}
