package index

import (
	"math"
	"math/bits"
	"slices"
)

// Quantise returns a vector's direction as one signed byte for each dimension.
func Quantise(vector []float32) []byte {
	var largest float64
	for _, x := range vector {
		largest = max(largest, math.Abs(float64(x)))
	}
	data := make([]byte, len(vector))
	for i, x := range vector {
		if largest > 0 {
			data[i] = byte(int8(math.Round(float64(x) / largest * math.MaxInt8)))
		}
	}
	return data
}

// vectors holds each vector with a sketch of it: one bit for the sign of each dimension.
// Sketches are quick to compare, and pick the few vectors that are compared in full.
type vectors struct {
	list     []vector
	sketches []uint64
}

type vector struct {
	data   []byte // nil if the document has lost it
	number uint32
	sketch int // where it starts in sketches
}

// candidates is how many vectors a query compares in full, at least.
const candidates = 1000

// put stores a document's vector, and returns its place. The place that it had is 0 for none.
func (vs *vectors) put(place, number uint32, data []byte) uint32 {
	if place != 0 {
		old := &vs.list[place-1]
		if len(old.data) == len(data) && data != nil {
			old.data = data
			copy(vs.sketches[old.sketch:], sketch(data))
			return place
		}
		old.data = nil
	}
	if data == nil {
		return 0
	}
	vs.list = append(vs.list, vector{data, number, len(vs.sketches)})
	vs.sketches = append(vs.sketches, sketch(data)...)
	return uint32(len(vs.list))
}

func sketch(data []byte) []uint64 {
	signs := make([]uint64, (len(data)+63)/64)
	for i, x := range data {
		if int8(x) > 0 {
			signs[i/64] |= 1 << (i % 64)
		}
	}
	return signs
}

// byVector ranks by cosine, leaving out what points away from the query.
func (s *scope[Group]) byVector(query []byte, limit int) []scored {
	signs := sketch(query)
	near := best{limit: max(limit, candidates)}
	for _, v := range slices.Backward(s.vectors.list) {
		if len(v.data) != len(query) || !s.has(v.number) {
			continue
		}
		agreeing := len(query) + 1
		for i, word := range s.vectors.sketches[v.sketch:][:len(signs)] {
			agreeing -= bits.OnesCount64(word ^ signs[i])
		}
		near.offer(scored{s.entries.at(v.number).id, v.number, float32(agreeing)})
	}
	top := best{limit: limit}
	for _, c := range near.sorted() {
		top.offer(scored{c.id, c.number, cosine(query, s.vectors.list[s.entries.at(c.number).vector-1].data)})
	}
	return top.sorted()
}

func cosine(a, b []byte) float32 {
	var ab, aa, bb int64
	for i, byteOfA := range a {
		x, y := int64(int8(byteOfA)), int64(int8(b[i]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return float32(float64(ab) / math.Sqrt(float64(max(aa*bb, 1))))
}
