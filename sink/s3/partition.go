package s3

import (
	"fmt"
	"io"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
)

// A segment is a range of a partition's offsets, whose files are closed together.
type segment struct {
	first, end int64 // offsets; end is set when the segment is closed
	gaps       int64 // the partition's count of gaps, as of end
	files      map[partitionPath]*file
	records    int
	bytes      int64

	opened, deadline time.Time
	// With a time partitioner, base is the first record's time, and folder is the latest record's folder.
	base   time.Time
	folder string
}

func (s *segment) release() {
	for _, f := range s.files {
		f.buffer.Release()
	}
}

// partition is a writer's state for one Kafka partition.
type partition struct {
	id plugin.Partition
	// next is the offset after the last that was received, or -1. gaps counts the gaps in the offsets so far.
	next, gaps int64

	open   *segment // or nil
	closed []*segment
	// waiting is a closed segment that has rows of an existing object which reaches past the segment's end. It is
	// merged into the next segment.
	waiting *segment

	pinned    pinnedClock
	committed plugin.Progress
}

// A pinnedClock is a reading of the wall clock that chooses the folders of all files before an offset. It is committed
// with the offset, so that a task which takes over chooses the same folders.
type pinnedClock struct {
	wall time.Time
	end  int64
}

const pinnedClockForm = "tailrace-1 wall=%d end=%d"

// parsePinnedClock parses the note of a committed offset. It returns the zero value for any other consumer's note.
func parsePinnedClock(note string) (p pinnedClock) {
	var millis int64
	if _, err := fmt.Sscanf(note, pinnedClockForm, &millis, &p.end); err != nil {
		return pinnedClock{}
	}
	p.wall = time.UnixMilli(millis)
	return p
}

// advance records that an offset has been received.
func (p *partition) advance(offset int64) {
	if p.next >= 0 && offset != p.next {
		p.gaps++
	}
	p.next = offset + 1
}

func (p *partition) close() {
	if p.open != nil {
		p.open.end, p.open.gaps = p.next, p.gaps
		p.closed, p.open = append(p.closed, p.open), nil
	}
}

// segments returns all segments that have rows, in order.
func (p *partition) segments() (all []*segment) {
	if p.waiting != nil {
		all = append(all, p.waiting)
	}
	all = append(all, p.closed...)
	if p.open != nil {
		all = append(all, p.open)
	}
	return all
}

// progress returns the offset before which every record is stored.
func (p *partition) progress() plugin.Progress {
	at := plugin.Progress{Offset: p.next}
	if segments := p.segments(); segments != nil {
		at.Offset = segments[0].first
	}
	if at.Offset < p.pinned.end {
		at.Note = fmt.Sprintf(pinnedClockForm, p.pinned.wall.UnixMilli(), p.pinned.end)
	}
	return at
}

// prepare makes the first closed segment ready to be stored.
func (p *partition) prepare(byWallClock bool) error {
	s := p.closed[0]
	if p.waiting != nil {
		for path, earlier := range p.waiting.files {
			later := s.files[path]
			if later != nil && !later.schema.equal(earlier.schema) { // No single object has rows of both schemas.
				earlier.buffer.Release()
				continue
			}
			s.files[path] = earlier
			if later != nil {
				_, err := io.Copy(earlier.buffer, later.buffer.Section(0, later.buffer.Size()))
				later.buffer.Release()
				if err != nil {
					return err
				}
			}
		}
		s.first, p.waiting = p.waiting.first, nil
	}
	if byWallClock {
		if s.first >= p.pinned.end {
			p.pinned.wall = s.opened
		}
		p.pinned.end = max(p.pinned.end, s.end)
	}
	return nil
}

// releaseStored releases the files of the first closed segment that have been stored.
func (p *partition) releaseStored() {
	s := p.closed[0]
	p.closed = p.closed[1:]
	for path, f := range s.files {
		if f.empty() {
			f.buffer.Release()
			delete(s.files, path)
		} else {
			p.waiting = s
		}
	}
}
