package pg

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

const (
	progressInterval = 10 * time.Second
	// clockRows is the most that pass between two looks at the clock.
	clockRows = 256
)

// A progressLogger counts a scan's rows, holds them to their limit, and tells how far they have come.
type progressLogger struct {
	logger       *slog.Logger
	table        string
	limit, every int
	total        Extent

	rows          int
	pages         int64
	start, toldAt time.Time
	// due is the soonest that the rows so far may have passed.
	due time.Time
}

func newProgressLogger(s *Scanner, scan Scan, extent Extent) *progressLogger {
	now := time.Now()
	g := &progressLogger{logger: s.Logger, table: scan.Table.String(), limit: s.RowsPerSecond, every: clockRows, total: extent, start: now, toldAt: now, due: now}
	g.total.Pages -= scan.From
	if g.limit > 0 {
		g.every = min(clockRows, 1+g.limit/100)
	}
	return g
}

func (g *progressLogger) count(ctx context.Context) error {
	if g.rows++; g.rows%g.every != 0 {
		return nil
	}
	now := time.Now()
	if now.Sub(g.toldAt) >= progressInterval {
		g.toldAt = now
		g.logger.InfoContext(ctx, "copying", g.progress(now)...)
	}
	if g.limit == 0 {
		return nil
	}
	// A stall earns no burst of more than a moment's rows.
	if earliest := now.Add(-100 * time.Millisecond); g.due.Before(earliest) {
		g.due = earliest
	}
	g.due = g.due.Add(time.Duration(g.every) * time.Second / time.Duration(g.limit))
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(g.due.Sub(now)):
		return nil
	}
}

// progress goes by pages once a chunk is done, and else by the estimate of the rows, if there is one.
func (g *progressLogger) progress(now time.Time) []any {
	told, share := []any{"table", g.table, "rows", g.rows}, float64(g.rows)/g.total.Rows
	if g.pages > 0 {
		share = float64(g.pages) / float64(g.total.Pages)
	}
	if share >= 1 {
		return told
	}
	left := time.Duration(float64(now.Sub(g.start)) * (1 - share) / share)
	return append(told, "done", fmt.Sprintf("%.0f%%", 100*share), "time_left", left.Round(time.Second))
}
