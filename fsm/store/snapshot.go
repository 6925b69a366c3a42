package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"runtime"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"golang.org/x/sync/errgroup"

	"github.com/quorate/quorate/api"
)

// Format is the version of snapshots and log entries that this release writes.
const Format = 1

// ErrNewer marks data that only a later release understands.
var ErrNewer = errors.New("written by a newer release of Quorate; upgrade this node")

// A snapshot is a header and then the records of each table that it names, the
// tables by name and the records by key, in arrays of chunkRecords. Equal states
// have equal snapshots.
type header struct {
	Format   int              `cbor:"1,keyasint,omitempty"`
	Counters map[string]int64 `cbor:"2,keyasint,omitempty"`
	Tables   map[string]int   `cbor:"3,keyasint,omitempty"` // how many records each has
}

const chunkRecords = 64

// Save writes a snapshot of the state.
func (db *DB) Save(w io.Writer) error {
	h := header{Format: Format, Counters: map[string]int64{}, Tables: map[string]int{}}
	for i, name := range counterNames {
		if db.counters[i] != 0 {
			h.Counters[name] = db.counters[i]
		}
	}
	for name, t := range tables {
		if n := db.trees[t.primary].Len(); n > 0 {
			h.Tables[name] = n
		}
	}
	var buf bytes.Buffer
	api.PackTo(&buf, h)
	for _, name := range slices.Sorted(maps.Keys(h.Tables)) {
		for chunk := range tables[name].chunks(db) {
			api.PackTo(&buf, chunk)
			if _, err := buf.WriteTo(w); err != nil {
				return err
			}
		}
	}
	_, err := buf.WriteTo(w)
	return err
}

// newChunk returns a pointer to an empty []*V.
func (t *table) newChunk() reflect.Value {
	return reflect.New(reflect.SliceOf(reflect.PointerTo(t.typ)))
}

func (t *table) chunks(db *DB) iter.Seq[any] {
	return func(yield func(any) bool) {
		chunk, left := t.newChunk().Elem(), db.trees[t.primary].Len()
		chunk.Grow(min(left, chunkRecords))
		db.trees[t.primary].Scan(func(_ Key, r record) bool {
			chunk.SetLen(chunk.Len() + 1)
			chunk.Index(chunk.Len() - 1).Set(reflect.NewAt(t.typ, r))
			if left--; chunk.Len() < chunkRecords && left > 0 {
				return true
			}
			defer chunk.SetLen(0)
			return yield(chunk.Interface())
		})
	}
}

// decoded is a chunk of records that is ready to be put in a state.
type decoded func(*DB)

// decode does all for a chunk that needs no tree, and so can be done on any core.
func (t *table) decode(chunk []byte) (decoded, error) {
	records := t.newChunk()
	if err := api.Unpack(chunk, records.Interface()); err != nil {
		return nil, err
	}
	type entry struct {
		slot   slot
		key    Key
		record record
	}
	entries := make([]entry, 0, records.Elem().Len()*(1+len(t.indexes)))
	var keys []Key
	var size int64
	for i := range records.Elem().Len() {
		r := records.Elem().Index(i).UnsafePointer()
		if r == nil {
			return nil, errors.New("a record is null")
		}
		key := t.key(r)
		entries, size = append(entries, entry{t.primary, key, r}), size+t.size(r)
		for _, ix := range t.indexes {
			keys = ix.keys(r, keys[:0])
			for _, k := range keys {
				entries = append(entries, entry{ix.slot, ix.entryKey(k, key), r})
			}
		}
	}
	return func(db *DB) {
		for _, e := range entries {
			db.trees[e.slot].load(e.key, e.record)
		}
		db.bytes += size
	}, nil
}

// Load reads a snapshot. It decodes on all cores, and the state does not depend on their order.
func Load(r io.Reader) (*DB, error) {
	db, decoder := New(), api.NewUnpacker(r)
	h, err := readHeader(decoder, db)
	if err != nil {
		return nil, err
	}
	decoders, ctx := errgroup.WithContext(context.Background())
	ready := make(chan chan decoded, 4*runtime.GOMAXPROCS(0)) // in the snapshot's order
	decoders.Go(func() error {
		defer close(ready)
		for _, name := range slices.Sorted(maps.Keys(h.Tables)) {
			for left := h.Tables[name]; left > 0 && ctx.Err() == nil; left -= chunkRecords {
				var chunk cbor.RawMessage
				if err := decoder.Decode(&chunk); err != nil {
					return fmt.Errorf("reading the snapshot's %s: %w", name, err)
				}
				next := make(chan decoded, 1)
				ready <- next
				decoders.Go(func() error { return decodeInto(next, name, chunk) })
			}
		}
		return nil
	})
	for next := range ready {
		if put := <-next; put != nil {
			put(db)
		}
	}
	if err := decoders.Wait(); err != nil {
		return nil, err
	}
	for name, count := range h.Tables {
		if found := db.trees[tables[name].primary].Len(); found != count {
			return nil, fmt.Errorf("the snapshot has %d %s, and should have %d", found, name, count)
		}
	}
	return db, nil
}

func decodeInto(next chan<- decoded, name string, chunk []byte) error {
	put, err := tables[name].decode(chunk)
	if next <- put; err != nil {
		return fmt.Errorf("reading the snapshot's %s: %w", name, err)
	}
	return nil
}

func readHeader(decoder *cbor.Decoder, db *DB) (h header, err error) {
	if err := decoder.Decode(&h); err != nil {
		return h, fmt.Errorf("reading the snapshot's header: %w", err)
	}
	if h.Format > Format {
		return h, fmt.Errorf("snapshot format %d was %w", h.Format, ErrNewer)
	}
	for name, value := range h.Counters {
		i := slices.Index(counterNames, name)
		if i < 0 {
			return h, fmt.Errorf("counter %q was %w", name, ErrNewer)
		}
		db.counters[i] = value
	}
	for name := range h.Tables {
		if tables[name] == nil {
			return h, fmt.Errorf("table %q was %w", name, ErrNewer)
		}
	}
	return h, nil
}
