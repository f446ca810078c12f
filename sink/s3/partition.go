package s3

import (
	"fmt"
	"io"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
)

// A segment is a stretch of a partition, whose files are closed together.
type segment struct {
	first, end int64 // offsets; end is set when it is closed
	gaps       int64 // the partition's, at end
	files      map[lane]*file
	records    int
	bytes      int64

	opened, deadline time.Time
	// base is the first record's time, and folder the latest one's, with a time partitioner.
	base   time.Time
	folder string
}

func (s *segment) release() {
	for _, f := range s.files {
		f.tape.Release()
	}
}

// partition is what a writer has of one.
type partition struct {
	id plugin.Partition
	// next is the offset after the last that was taken, or -1.
	next, gaps int64

	open   *segment // or nil
	closed []*segment
	// waiting is closed, but has rows of an object that reaches further than it does. It joins the next one.
	waiting *segment

	pledge    pledge
	committed plugin.Progress
}

// A pledge is a reading of the wall clock that names the folders of all files before an offset.
type pledge struct {
	wall time.Time
	end  int64
}

const pledgeForm = "tailrace-1 wall=%d end=%d"

// parsePledge returns the zero one for any other consumer's note.
func parsePledge(note string) (p pledge) {
	var millis int64
	if _, err := fmt.Sscanf(note, pledgeForm, &millis, &p.end); err != nil {
		return pledge{}
	}
	p.wall = time.UnixMilli(millis)
	return p
}

func (p *partition) reach(offset int64) {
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

// segments returns all that have rows, in order.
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

// progress returns how far all is stored.
func (p *partition) progress() plugin.Progress {
	at := plugin.Progress{Offset: p.next}
	if segments := p.segments(); segments != nil {
		at.Offset = segments[0].first
	}
	if at.Offset < p.pledge.end {
		at.Note = fmt.Sprintf(pledgeForm, p.pledge.wall.UnixMilli(), p.pledge.end)
	}
	return at
}

// prepare makes the first closed segment ready to be stored.
func (p *partition) prepare(byWallClock bool) error {
	s := p.closed[0]
	if p.waiting != nil {
		for in, earlier := range p.waiting.files {
			later := s.files[in]
			if later != nil && !later.shape.equal(earlier.shape) { // so no one object has rows of both
				earlier.tape.Release()
				continue
			}
			s.files[in] = earlier
			if later != nil {
				_, err := io.Copy(earlier.tape, later.tape.Section(0, later.tape.Size()))
				later.tape.Release()
				if err != nil {
					return err
				}
			}
		}
		s.first, p.waiting = p.waiting.first, nil
	}
	if byWallClock {
		if s.first >= p.pledge.end {
			p.pledge.wall = s.opened
		}
		p.pledge.end = max(p.pledge.end, s.end)
	}
	return nil
}

// conclude lets go of what has been stored of the first closed segment.
func (p *partition) conclude() {
	s := p.closed[0]
	p.closed = p.closed[1:]
	for in, f := range s.files {
		if f.empty() {
			f.tape.Release()
			delete(s.files, in)
		} else {
			p.waiting = s
		}
	}
}
