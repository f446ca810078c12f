package diff

import (
	"crypto/sha256"
	"encoding/binary"
)

// A digest is a hash of a list of strings.
type digest [16]byte

func digestOf(parts ...string) digest {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return digest(sum[:len(digest{})])
}

const recentDigests = 200_000

// recent is a bounded map. It holds at least the last recentDigests entries that were put, and at most twice as many.
// The zero value is empty.
type recent[V any] struct{ young, old map[digest]V }

func (r *recent[V]) get(d digest) (V, bool) {
	value, ok := r.young[d]
	if !ok {
		value, ok = r.old[d]
	}
	return value, ok
}

func (r *recent[V]) put(d digest, value V) {
	if r.young == nil || len(r.young) == recentDigests {
		r.young, r.old = map[digest]V{}, r.young
	}
	r.young[d] = value
}
