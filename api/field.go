package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Shape is how a field's value looks outside Go.
type Shape uint8

// The shapes that requests and results are made of.
const (
	String   Shape = iota + 1
	Bool           // true or false
	Integer        // a whole number
	Number         // a finite number
	Seconds        // a time.Duration
	Instant        // a time.Time, as RFC 3339
	Document       // a json.RawMessage: any JSON
	List           // a slice
	Mapping        // a map with string keys
	Object         // a struct
)

// ShapeOf returns the shape of t, looking through a pointer.
func ShapeOf(t reflect.Type) Shape {
	switch t {
	case durationType:
		return Seconds
	case timeType:
		return Instant
	case documentType:
		return Document
	}
	switch t.Kind() {
	case reflect.Pointer:
		return ShapeOf(t.Elem())
	case reflect.String:
		return String
	case reflect.Bool:
		return Bool
	case reflect.Int, reflect.Int64:
		return Integer
	case reflect.Float64:
		return Number
	case reflect.Slice:
		return List
	case reflect.Map:
		return Mapping
	case reflect.Struct:
		return Object
	default:
		panic(fmt.Sprintf("api: %v cannot be part of a request or result", t))
	}
}

var (
	durationType = reflect.TypeFor[time.Duration]()
	timeType     = reflect.TypeFor[time.Time]()
	documentType = reflect.TypeFor[json.RawMessage]()
)

// Enum is implemented by string types that have a fixed set of values.
type Enum interface{ Values() []string }

// Field describes one field of a request or result. Its name is the Go name in
// snake case, with "_seconds" after a duration; the rest comes from the tags
// `doc:"…"` and `is:"flag,flag"`, whose flags are named below.
type Field struct {
	Name  string
	Doc   string
	Type  reflect.Type
	Shape Shape
	Enum  []string // the values that it, or each of its items, may have

	Required bool // required: may not be empty
	Arg      bool // arg: the command's positional argument
	Column   bool // column: shown when the struct is a row of a table
	// Optional (opt) leaves a false, zero or empty list out of JSON. Other
	// empty values are always left out.
	Optional bool
	ID       bool // id: it, or each item, is an id
	Label    bool // name: it, or each item, is one short line of text
	Signed   bool // signed: may be negative
	// Secret (secret) marks text that the log holds only as a digest. In a
	// result, token also marks it as a bearer token.
	Secret, Token bool
	// Max (max=N) bounds a string's bytes, a list's items, a number, or a
	// duration's seconds.
	Max int64

	index []int
}

// In returns the field within a value of its struct.
func (f *Field) In(v reflect.Value) reflect.Value { return v.FieldByIndex(f.index) }

// Struct lists the fields of a request or result, embedded ones included.
type Struct struct {
	Fields  []*Field
	Secrets []*Field
	wait    *Field
}

// Field returns the field of that name, or nil.
func (s *Struct) Field(name string) *Field {
	for _, f := range s.Fields {
		if f.Name == name {
			return f
		}
	}
	return nil
}

var structs sync.Map

func fieldsOf(t reflect.Type) func() *Struct {
	return sync.OnceValue(func() *Struct { return StructOf(t) })
}

// StructOf describes the struct type t.
func StructOf(t reflect.Type) *Struct {
	if s, ok := structs.Load(t); ok {
		return s.(*Struct)
	}
	s := new(Struct)
	for _, sf := range reflect.VisibleFields(t) {
		if sf.Anonymous || !sf.IsExported() {
			continue
		}
		f := newField(sf)
		s.Fields = append(s.Fields, f)
		if f.Secret {
			s.Secrets = append(s.Secrets, f)
		}
	}
	s.wait = s.Field("wait_seconds")
	structs.Store(t, s)
	return s
}

func newField(sf reflect.StructField) *Field {
	f := &Field{Name: snakeCase(sf.Name), Doc: sf.Tag.Get("doc"), Type: sf.Type, Shape: ShapeOf(sf.Type), index: sf.Index}
	if f.Shape == Seconds {
		f.Name += "_seconds"
	}
	item := f.Type
	if f.Shape == List || item.Kind() == reflect.Pointer {
		item = item.Elem()
	}
	if e, ok := reflect.New(item).Interface().(Enum); ok {
		f.Enum = e.Values()
	}
	switch f.Name {
	case "lease_seconds":
		f.Max = int64(MaxLease.Seconds())
	case "wait_seconds":
		f.Max = int64(MaxWait.Seconds())
	}
	flags := map[string]*bool{
		"required": &f.Required, "arg": &f.Arg, "column": &f.Column, "opt": &f.Optional, "id": &f.ID,
		"name": &f.Label, "signed": &f.Signed, "secret": &f.Secret, "token": &f.Token,
	}
	for flag := range strings.FieldsFuncSeq(sf.Tag.Get("is"), func(r rune) bool { return r == ',' }) {
		if set := flags[flag]; set != nil {
			*set = true
			continue
		}
		var err error
		if f.Max, err = strconv.ParseInt(strings.TrimPrefix(flag, "max="), 10, 64); err != nil {
			panic(fmt.Sprintf("api: field %s has the unknown flag %q", sf.Name, flag))
		}
	}
	return f
}

// snakeCase turns TaskID into task_id, TaskIDs into task_ids and CAKey into ca_key.
func snakeCase(name string) string {
	name = strings.ReplaceAll(name, "IDs", "Ids")
	var b strings.Builder
	for i, r := range name {
		startsWord := i > 0 && unicode.IsUpper(r) &&
			(!unicode.IsUpper(rune(name[i-1])) || i+1 < len(name) && unicode.IsLower(rune(name[i+1])))
		if startsWord {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
