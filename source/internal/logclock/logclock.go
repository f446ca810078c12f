// Package logclock tells up to what time a source has read its log, whether or not the log holds any change for it.
package logclock

import "time"

const (
	// interval is the least time between two looks at the log's end.
	interval = 2 * time.Second
	// maxMarks bounds the memory of a reader that has fallen far behind.
	maxMarks = 4096
)

// An EndFunc finds the present end of a log, and returns a function that reports whether the reader has reached it.
type EndFunc func() (reached func() bool, err error)

// A Clock notes from time to time where a log ends. Once the reader is there, it has all that was committed before the
// note was taken. The zero Clock is ready to use.
type Clock struct {
	marks           []mark // oldest first
	markedAt, until time.Time
}

type mark struct {
	at      time.Time
	reached func() bool
}

// Mark notes where the log ends, unless it has just done so. If that fails, the clock stands still for a while: what is
// wrong with the source is for its reader to report.
func (c *Clock) Mark(end EndFunc) {
	if time.Since(c.markedAt) < interval || len(c.marks) == maxMarks {
		return
	}
	c.markedAt = time.Now()
	if reached, err := end(); err == nil {
		c.marks = append(c.marks, mark{c.markedAt, reached})
	}
}

// CompleteUntil calls Mark, and returns the time of the last mark that the reader has reached, or zero if there is none.
func (c *Clock) CompleteUntil(end EndFunc) time.Time {
	c.Mark(end)
	for len(c.marks) > 0 && c.marks[0].reached() {
		c.until, c.marks = c.marks[0].at, c.marks[1:]
	}
	return c.until
}
