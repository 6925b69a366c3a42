package store

import (
	"reflect"
	"sync"
	"time"
	"unsafe"
)

const (
	// recordOverhead stands for a record's struct, keys and index entries.
	recordOverhead = 256
	itemOverhead   = 16
)

// Size estimates the memory that a record takes. It depends on the record's
// content alone, so fields added by a later release do not change it.
func Size[V any](v *V) int64 { return recordOverhead + measureOf(reflect.TypeFor[V]())(record(v)) }

// measure returns the size of the content of the value at an address. It is built once for
// each type, so that a write looks only at the fields that can have any.
type measure func(unsafe.Pointer) int64

var measures sync.Map

func measureOf(t reflect.Type) measure {
	m, ok := measures.Load(t)
	if !ok {
		m, _ = measures.LoadOrStore(t, lazily(t))
	}
	return m.(measure)
}

// lazily builds a measure at its first use, which allows for recursive types and keeps start-up cheap.
func lazily(t reflect.Type) measure {
	build := sync.OnceValue(func() measure { return newMeasure(t) })
	return func(p unsafe.Pointer) int64 { return build()(p) }
}

func newMeasure(t reflect.Type) measure {
	switch t.Kind() {
	case reflect.String:
		return func(p unsafe.Pointer) int64 { return int64(len(*(*string)(p))) }
	case reflect.Pointer:
		target := measureOf(t.Elem())
		return func(p unsafe.Pointer) int64 {
			if p = *(*unsafe.Pointer)(p); p == nil {
				return 0
			}
			return target(p)
		}
	case reflect.Struct:
		return structMeasure(t)
	case reflect.Slice:
		return sliceMeasure(t.Elem())
	case reflect.Map:
		return mapMeasure(t)
	default:
		return func(unsafe.Pointer) int64 { return 0 }
	}
}

func isNumber(t reflect.Type) bool { return t.Kind() <= reflect.Float64 }

func sliceMeasure(item reflect.Type) measure {
	each := int(item.Size())
	if isNumber(item) {
		return func(p unsafe.Pointer) int64 { return int64(len(*(*[]struct{})(p)) * each) }
	}
	ofItem := measureOf(item)
	return func(p unsafe.Pointer) (size int64) {
		items := *(*[]struct{})(p)
		for i := range items {
			size += itemOverhead + ofItem(unsafe.Add(unsafe.Pointer(unsafe.SliceData(items)), i*each))
		}
		return size
	}
}

func mapMeasure(t reflect.Type) measure {
	ofKey, ofItem := measureOf(t.Key()), measureOf(t.Elem())
	return func(p unsafe.Pointer) (size int64) {
		key, item := reflect.New(t.Key()), reflect.New(t.Elem())
		for entries := reflect.NewAt(t, p).Elem().MapRange(); entries.Next(); {
			key.Elem().SetIterKey(entries)
			item.Elem().SetIterValue(entries)
			size += itemOverhead + ofKey(key.UnsafePointer()) + ofItem(item.UnsafePointer())
		}
		return size
	}
}

func structMeasure(t reflect.Type) measure {
	var offsets []uintptr
	var fields []measure
	for field := range t.Fields() {
		if ft := field.Type; t != reflect.TypeFor[time.Time]() && !isNumber(ft) && ft.Size() > 0 {
			offsets, fields = append(offsets, field.Offset), append(fields, newMeasure(ft))
		}
	}
	return func(p unsafe.Pointer) (size int64) {
		for i, offset := range offsets {
			size += fields[i](unsafe.Add(p, offset))
		}
		return size
	}
}
