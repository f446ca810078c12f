package pg

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

const (
	progressInterval = 10 * time.Second
	// clockRows is how many rows pass between two readings of the clock.
	clockRows = 256
)

// A progressLogger counts a scan's rows, and logs now and then how far the scan has come.
type progressLogger struct {
	logger *slog.Logger
	table  string
	// every is the number of rows between two readings of the clock.
	every int
	total Extent
	// from is the page at which the scan has started. The chunks that it has finished have pages and rowsInPages.
	from, pages int64
	rowsInPages int

	rows            int
	start, loggedAt time.Time
}

func newProgressLogger(s *Scanner, scan Scan, extent Extent) *progressLogger {
	now := time.Now()
	p := &progressLogger{logger: s.Logger, table: scan.Table.String(), every: clockRows, total: extent, from: scan.From, start: now, loggedAt: now}
	if s.RowsPerSecond > 0 { // Under a low limit, clockRows could take minutes.
		p.every = min(clockRows, s.RowsPerSecond)
	}
	return p
}

func (p *progressLogger) count(ctx context.Context) {
	p.rows++
	if p.rows%p.every != 0 {
		return
	}
	if now := time.Now(); now.Sub(p.loggedAt) >= progressInterval {
		p.loggedAt = now
		p.logger.InfoContext(ctx, "copying", p.progress(now)...)
	}
}

// progress returns the attributes of a log line. The share that is done goes by the rows on a page once a chunk is
// finished, and until then by the planner's estimate of the rows, if there is one. It includes the pages before a resumed
// scan's first.
func (p *progressLogger) progress(now time.Time) []any {
	attributes, read := []any{"table", p.table, "rows", p.rows}, float64(p.rows)/p.total.Rows
	if p.rowsInPages > 0 {
		read = float64(p.pages) / float64(p.total.Pages) * float64(p.rows) / float64(p.rowsInPages)
	}
	done := read + float64(p.from)/float64(max(p.total.Pages, 1))
	if done >= 1 {
		return attributes
	}
	left := time.Duration(float64(now.Sub(p.start)) * (1 - done) / read)
	return append(attributes, "done", fmt.Sprintf("%.0f%%", 100*done), "time_left", left.Round(time.Second))
}
