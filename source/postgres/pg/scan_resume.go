package pg

import (
	"fmt"
	"hash/maphash"
)

var lineSeed = maphash.MakeSeed()

// chunkProgress lets a chunk's query run again, in the same snapshot, and go on after the lines that were taken.
// The new run repeats some of them, and their hashes prove that it has reached the same place.
type chunkProgress struct {
	taken int
	// last is the hash of the last line taken, and sum is the sum of the hashes of all of them.
	last, sum uint64

	// repeats counts the lines that the new run has yet to repeat, and expected adds up their hashes.
	repeats  int
	expected uint64
}

// resume returns the query to run next. Rows that come in the order of their pages are skipped by the server,
// all but the last. A user's query may have any order, so all its lines are repeated.
func (p *chunkProgress) resume(query string, anyOrder bool) string {
	if anyOrder || p.taken == 0 {
		p.repeats, p.expected = p.taken, p.sum
		return query
	}
	p.repeats, p.expected = 1, p.last
	return fmt.Sprintf("%s OFFSET %d", query, p.taken-1)
}

// isNew records a line, and reports whether the reader should take it.
func (p *chunkProgress) isNew(line []byte) bool {
	hash := maphash.Bytes(lineSeed, line)
	if p.repeats > 0 {
		p.repeats--
		p.expected -= hash
		return false
	}
	if p.diverged() {
		return false
	}
	p.taken, p.last, p.sum = p.taken+1, hash, p.sum+hash
	return true
}

// diverged reports whether the run has failed to repeat the lines that it should have.
func (p *chunkProgress) diverged() bool { return p.repeats > 0 || p.expected != 0 }
