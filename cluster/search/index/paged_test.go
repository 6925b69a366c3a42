package index

import "testing"

func TestAPagedListKeepsItsItemsInFullPages(t *testing.T) {
	var list paged[uint32]
	for i := range uint32(2*pageItems + 1) {
		if place := list.add(3 * i); place != i {
			t.Fatalf("item %d went to place %d", i, place)
		}
	}
	for i := range list.len {
		if *list.at(i) != 3*i {
			t.Fatalf("place %d has %d", i, *list.at(i))
		}
	}
	for _, page := range list.pages {
		if cap(page) != pageItems {
			t.Errorf("a page has room for %d items", cap(page))
		}
	}
}
