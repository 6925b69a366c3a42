package fsm

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/klauspost/compress/s2"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

// The event log is a run of immutable blocks and an open tail. A block holds its
// events packed and compressed, with no pointers for the garbage collector to follow.
const (
	blockEvents = 1024
	blockBytes  = 256 << 10
	filterBits  = 1 << 14
	// A mark is an event's end in Data (4 bytes) and the hashes of its subject
	// (4), project (2) and type (2).
	markBytes = 12
)

type block struct {
	First  int64      `cbor:"1,keyasint,omitempty"` // the seq of its first event; the others follow without a gap
	Data   []byte     `cbor:"2,keyasint,omitempty"` // the tail's events
	Sealed compressed `cbor:"5,keyasint,omitzero"`  // any other block's
	Marks  []byte     `cbor:"3,keyasint,omitempty"`
	// Filter is a Bloom filter of the marks' hashes. The tail has none.
	Filter []byte `cbor:"4,keyasint,omitempty"`
}

// compressed is so in memory only. What is saved and hashed is the bytes themselves, as
// a compressor's output differs between processors and releases.
type compressed struct{ zipped []byte }

func compress(data []byte) compressed { return compressed{bytes.Clone(s2.Encode(nil, data))} }

func (c compressed) MarshalBinary() ([]byte, error) { return s2.Decode(nil, c.zipped) }

func (c *compressed) UnmarshalBinary(data []byte) error {
	*c = compress(data)
	return nil
}

// tail is the open block. It is only appended to, so a snapshot can share it.
type tail struct {
	block
	scratch bytes.Buffer
}

var (
	eventSeq = store.NewCounter("event_seq")
	// compactedSeq is the newest seq that the log no longer has.
	compactedSeq = store.NewCounter("compacted_seq")
	// sealedEvents counts the events in blocks. Their seqs do not say, as a restore makes those jump.
	sealedEvents = store.NewCounter("sealed_events")
	blocks       = store.NewTable("event_blocks", func(b *block) store.Key { return store.N(b.First) }).Unmetered()
)

func (b *block) len() int    { return len(b.Marks) / markBytes }
func (b *block) last() int64 { return b.First + int64(b.len()) - 1 }

func (t *tail) saveTo(db *store.DB) {
	if t.len() > 0 {
		blocks.Put(db, t.block)
	}
}

func takeTail(db *store.DB) (t tail) {
	for _, b := range blocks.Backward(db, "", "") {
		if len(b.Filter) == 0 {
			t.block = *b
			blocks.Delete(db, b)
			db.Commit()
		}
		break
	}
	return t
}

// logEvent appends a committed event.
func (tx *Tx) logEvent(e *event) {
	t := &tx.tail
	if t.len() > 0 && (t.len() == blockEvents || len(t.Data) > blockBytes || t.last()+1 != e.Seq) {
		tx.sealTail()
	}
	if t.len() == 0 {
		t.First = e.Seq
	}
	e.Seq = 0 // its place says it
	t.scratch.Reset()
	api.PackTo(&t.scratch, e)
	t.Data = append(t.Data, t.scratch.Bytes()...)
	t.Marks = binary.LittleEndian.AppendUint32(t.Marks, uint32(len(t.Data)))
	t.Marks = binary.LittleEndian.AppendUint32(t.Marks, hash(e.Subject))
	t.Marks = binary.LittleEndian.AppendUint16(t.Marks, uint16(hash(e.Project)))
	t.Marks = binary.LittleEndian.AppendUint16(t.Marks, uint16(hash(e.Type)))
}

func (tx *Tx) sealTail() {
	open := tx.tail.block
	b := block{First: open.First, Sealed: compress(open.Data), Marks: bytes.Clone(open.Marks), Filter: make([]byte, filterBits/8)}
	for i := range b.len() {
		subject, project, kind := b.mark(i)
		for _, h := range [...]uint32{subject, uint32(project), uint32(kind)} {
			low, high := h%filterBits, h>>16%filterBits
			b.Filter[low/8] |= 1 << (low % 8)
			b.Filter[high/8] |= 1 << (high % 8)
		}
	}
	blocks.Put(tx.DB, b)
	tx.tail.block = block{Data: make([]byte, 0, len(open.Data)+len(open.Data)/8), Marks: make([]byte, 0, len(b.Marks))}
	sealedEvents.Set(tx.DB, sealedEvents.Get(tx.DB)+int64(b.len()))
	for old := range blocks.All(tx.DB, "") {
		rest := sealedEvents.Get(tx.DB) - int64(old.len())
		if rest < tx.settings().EventRetention {
			break
		}
		sealedEvents.Set(tx.DB, rest)
		compactedSeq.Raise(tx.DB, old.last())
		blocks.Delete(tx.DB, old)
	}
}

// hash is FNV-1a. Marks are stored, so it must never change.
func hash(text string) uint32 {
	h := uint32(2166136261)
	for i := range len(text) {
		h = (h ^ uint32(text[i])) * 16777619
	}
	return h
}

func (b *block) mark(i int) (subject uint32, project, kind uint16) {
	m := b.Marks[i*markBytes:]
	return binary.LittleEndian.Uint32(m[4:]), binary.LittleEndian.Uint16(m[8:]), binary.LittleEndian.Uint16(m[10:])
}

// event reads one event of b, which must be a copy: it keeps what it has uncompressed.
func (b *block) event(i int) event {
	if b.Data == nil {
		var err error
		if b.Data, err = b.Sealed.MarshalBinary(); err != nil {
			panic(err)
		}
	}
	start := uint32(0)
	if i > 0 {
		start = binary.LittleEndian.Uint32(b.Marks[(i-1)*markBytes:])
	}
	e := unpacked[event](b.Data[start:binary.LittleEndian.Uint32(b.Marks[i*markBytes:])])
	e.Seq = b.First + int64(i)
	return e
}

// sieve picks events by their marks. An empty list lets all through, and so may
// a collision, so the caller checks the events themselves.
type sieve struct{ subjects, projects, types []uint32 }

func newSieve(subject string, projects, types []string) (s sieve) {
	if subject != "" {
		s.subjects = []uint32{hash(subject)}
	}
	for _, p := range projects {
		s.projects = append(s.projects, uint32(uint16(hash(p))))
	}
	for _, t := range types {
		s.types = append(s.types, uint32(uint16(hash(t))))
	}
	return s
}

func anyOf(hashes []uint32, match func(uint32) bool) bool {
	for _, h := range hashes {
		if match(h) {
			return true
		}
	}
	return len(hashes) == 0
}

func (s sieve) mayHave(b *block) bool {
	has := func(h uint32) bool {
		low, high := h%filterBits, h>>16%filterBits
		return b.Filter[low/8]>>(low%8)&1 == 1 && b.Filter[high/8]>>(high%8)&1 == 1
	}
	return len(b.Filter) == 0 || anyOf(s.subjects, has) && anyOf(s.projects, has) && anyOf(s.types, has)
}

func (s sieve) passes(b *block, i int) bool {
	subject, project, kind := b.mark(i)
	return anyOf(s.subjects, func(h uint32) bool { return h == subject }) &&
		anyOf(s.projects, func(h uint32) bool { return h == uint32(project) }) &&
		anyOf(s.types, func(h uint32) bool { return h == uint32(kind) })
}

// eventsAfter yields the logged events above a seq that pass the sieve, oldest first.
func (tx *Tx) eventsAfter(seq int64, s sieve) iter.Seq[event] {
	return func(yield func(event) bool) {
		scan := func(b block) bool {
			if b.last() <= seq || !s.mayHave(&b) {
				return true
			}
			for i := int(max(0, seq+1-b.First)); i < b.len(); i++ {
				if s.passes(&b, i) && !yield(b.event(i)) {
					return false
				}
			}
			return true
		}
		for _, b := range blocks.From(tx.DB, "", store.N(seq-blockEvents)) {
			if !scan(*b) {
				return
			}
		}
		scan(tx.tail.block)
	}
}

// newestEvents yields the logged events that pass the sieve, newest first.
func (tx *Tx) newestEvents(s sieve) iter.Seq[event] {
	return func(yield func(event) bool) {
		scan := func(b block) bool {
			if !s.mayHave(&b) {
				return true
			}
			for i := b.len() - 1; i >= 0; i-- {
				if s.passes(&b, i) && !yield(b.event(i)) {
					return false
				}
			}
			return true
		}
		if !scan(tx.tail.block) {
			return
		}
		for _, b := range blocks.Backward(tx.DB, "", "") {
			if !scan(*b) {
				return
			}
		}
	}
}
