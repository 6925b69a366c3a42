package index

// paged is a list that never moves more than a page as it grows. Go cannot interrupt the
// copying of a slice, and a long one can stall a leader for long enough to be deposed.
type paged[T any] struct {
	pages [][]T
	len   uint32
}

const pageItems = 1 << 13

func (p *paged[T]) at(i uint32) *T { return &p.pages[i/pageItems][i%pageItems] }

// add appends an item and returns its place.
func (p *paged[T]) add(item T) uint32 {
	if p.len%pageItems == 0 {
		p.pages = append(p.pages, nil)
	}
	last := &p.pages[len(p.pages)-1]
	if len(*last) == cap(*last) { // append would overshoot the page
		*last = append(make([]T, 0, min(pageItems, max(8, int(p.len)*2))), *last...)
	}
	*last = append(*last, item)
	p.len++
	return p.len - 1
}
