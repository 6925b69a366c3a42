package fsm

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/quorate/quorate/api"
)

// assign sets a field that the request gave.
func assign[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// assignDocument sets a document that the request gave. Null removes it.
func assignDocument(field *json.RawMessage, given json.RawMessage) {
	if string(given) == "null" {
		*field = nil
	} else if len(given) > 0 {
		*field = given
	}
}

// sortedSet returns the items in order, without repeats.
func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// distinct returns the items without repeats, in their order.
func distinct(items []string) []string {
	if len(items) < 2 {
		return items
	}
	seen := make(map[string]bool, len(items))
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}

// missingFrom returns the items that others lacks.
func missingFrom(others, items []string) []string {
	if len(others) == 0 {
		return items
	}
	have := make(map[string]bool, len(others))
	for _, item := range others {
		have[item] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return have[item] })
}

// amongOrAny reports whether item is in a list, where the empty list has everything.
func amongOrAny[T comparable](list []T, item T) bool {
	return len(list) == 0 || slices.Contains(list, item)
}

func hasText(s string) bool { return strings.TrimSpace(s) != "" }

// sameDocument reports whether two documents are equal but for spacing and the order of members.
func sameDocument(a, b json.RawMessage) bool {
	var values [2]any
	for i, text := range [...]json.RawMessage{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&values[i]) // it is valid, or absent, which is as null
	}
	return reflect.DeepEqual(values[0], values[1])
}

// unpacked reads what a rule has packed into the state, which only a bug could make unreadable.
func unpacked[T any](data []byte) (v T) {
	if err := api.Unpack(data, &v); err != nil {
		panic(err)
	}
	return v
}
