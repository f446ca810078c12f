package pg

import "github.com/jackc/pglogrepl"

// These sizes are in bytes of WAL.
const (
	// A shorter backlog than smallestChunk is not worth a switch.
	smallestChunk, firstChunk, largestChunk = 16 << 20, 32 << 20, 256 << 20
	// sparseWAL is the WAL for each message at which decoding it several times costs more than sending the messages.
	sparseWAL = 1 << 10
	// rereadRatio is how much WAL may have to be decoded again before a chunk, as a multiple of the chunk.
	rereadRatio = 3
)

// A chunk is planned to have plannedChunkBytes of messages, and is given up at maxChunkBytes.
const plannedChunkBytes, maxChunkBytes = 192 << 20, 512 << 20

// A sample is a stretch of the log, and the messages that it gave.
type sample struct {
	from, to        pglogrepl.LSN
	messages, bytes uint64
}

func (s sample) wal() uint64 { return uint64(s.to - s.from) }

func (s sample) isDense() bool { return s.bytes > 0 && s.wal() <= s.messages*sparseWAL }

// nextChunk returns where the chunk after a sample should end, or 0 if the WAL sender is the better way to go on.
// restart is the position from which the slot decodes, and end is that of the log.
//
// A chunk has every transaction that commits in it, so its size is bounded only by the WAL from restart on. A long
// transaction holds restart back, and is thereby left to the WAL sender. Chunks grow by steps, in case the log that
// follows the sample gives far more.
func (s sample) nextChunk(restart, end pglogrepl.LSN) pglogrepl.LSN {
	if !s.isDense() || end <= s.to {
		return 0
	}
	reread := uint64(s.to - min(restart, s.to))
	largest := min(largestChunk, plannedChunkBytes*s.wal()/s.bytes, uint64(end-s.to))
	size := min(max(firstChunk, 4*s.wal(), reread/2), largest)
	if largest < 2*size { // A last short step is not worth decoding this chunk again.
		size = largest
	}
	if size < smallestChunk || reread > rereadRatio*size {
		return 0
	}
	return s.to + pglogrepl.LSN(size)
}
