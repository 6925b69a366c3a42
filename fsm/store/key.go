package store

import (
	"encoding/binary"
	"math"
)

// Key orders records. It is built from parts, and sorts by the first part, then
// the second, and so on. A key is a prefix of every key that extends it.
type Key string

// K starts a key from texts, none of which may hold a NUL.
func K(texts ...string) Key {
	key := make([]byte, 0, 96)
	for _, text := range texts {
		key = append(append(key, text...), 0)
	}
	return Key(key)
}

// N starts a key from a number.
func N(n int64) Key {
	return Key(appendInt(make([]byte, 0, 8), n))
}

func appendInt(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
}

// Text adds a text, which may not hold a NUL.
func (k Key) Text(text string) Key { return k + Key(text) + "\x00" }

// Int adds a number.
func (k Key) Int(n int64) Key { return Key(appendInt(append(make([]byte, 0, 96), k...), n)) }

// Float adds a number that may have a fraction. Both zeros are the same part.
func (k Key) Float(f float64) Key {
	if f < 0 {
		return k.Int(int64(^math.Float64bits(f) ^ 1<<63))
	}
	return k.Int(int64(math.Float64bits(math.Abs(f))))
}

// End returns the first key that sorts after k and all that extends it, or the
// empty key if there is none.
func (k Key) End() Key {
	for i := len(k) - 1; i >= 0; i-- {
		if k[i] != math.MaxUint8 {
			return k[:i] + Key([]byte{k[i] + 1})
		}
	}
	return ""
}
