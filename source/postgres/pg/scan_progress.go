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

	rows            int
	pages           int64
	start, loggedAt time.Time
}

func newProgressLogger(s *Scanner, scan Scan, extent Extent) *progressLogger {
	now := time.Now()
	p := &progressLogger{logger: s.Logger, table: scan.Table.String(), every: clockRows, total: extent, start: now, loggedAt: now}
	p.total.Pages -= scan.From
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

// progress returns the attributes of a log line. The share that is done goes by pages once a chunk is finished, and
// until then by the planner's estimate of the rows, if there is one.
func (p *progressLogger) progress(now time.Time) []any {
	attributes, share := []any{"table", p.table, "rows", p.rows}, float64(p.rows)/p.total.Rows
	if p.pages > 0 {
		share = float64(p.pages) / float64(p.total.Pages)
	}
	if share >= 1 {
		return attributes
	}
	left := time.Duration(float64(now.Sub(p.start)) * (1 - share) / share)
	return append(attributes, "done", fmt.Sprintf("%.0f%%", 100*share), "time_left", left.Round(time.Second))
}
