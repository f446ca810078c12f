package target

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Describe implements driver.Contents.
func (c *contents) Describe(ctx context.Context, report *driver.Report) {
	if c.log == nil {
		report.Stages = append(report.Stages, driver.Stage{Name: "stage", Problem: "it was deleted or emptied; restore it, or use tailrace mirror resync"})
	} else if c.last.Batch > 0 {
		written := c.last.CreatedAt.UTC().Format(time.RFC3339)
		report.Stages = append(report.Stages, driver.Stage{Name: "stage", Detail: fmt.Sprintf("batch %d was written at %s", c.last.Batch, written)})
	}
	report.Measure(ctx, "merge", func(ctx context.Context, merge *driver.Stage) error { return c.describeMerge(ctx, merge, report) })
}

// describeMerge fills in the merge's pipeline stage. It also adds the load before the merge, if the warehouse loads by
// itself.
func (c *contents) describeMerge(ctx context.Context, merge *driver.Stage, report *driver.Report) error {
	r, err := c.openRegistry(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	describeTables(report, r.tables, r.applied < c.last.Copy)
	if merge.Lag, err = c.lagAfter(ctx, r.applied); err != nil {
		return err
	}
	scheduled, isScheduled := c.warehouse.(Scheduled)
	if !isScheduled || c.last.Batch == 0 {
		return nil
	}
	health, err := scheduled.Health(ctx, r.reader)
	if err != nil {
		return err
	}
	lag, err := c.lagAfter(ctx, max(r.applied, health.Loaded))
	report.Stages = append(report.Stages, driver.Stage{Name: "load", Lag: lag, Detail: health.LoadDetail})
	merge.Detail = health.MergeDetail
	return errors.Join(err, health.Problem)
}

// lagAfter returns the lag of a pipeline stage whose last batch is taken.
func (c *contents) lagAfter(ctx context.Context, taken int64) (*driver.Lag, error) {
	taken = max(taken, c.last.Copy-1)
	if taken >= c.last.Batch {
		return &driver.Lag{Unit: "batches"}, nil
	}
	lag := &driver.Lag{Count: uint64(c.last.Batch - taken), Unit: "batches"}
	oldest, err := c.log.Manifest(ctx, taken+1)
	if errors.Is(err, fs.ErrNotExist) { // The batch has been purged, so the last batch's age is the only bound.
		oldest, err = c.last, nil
	}
	if err != nil {
		return nil, err
	}
	lag.Seconds = max(0, time.Since(oldest.CreatedAt).Round(time.Second)).Seconds()
	return lag, nil
}

// describeTables adds what only the warehouse knows of the tables.
func describeTables(report *driver.Report, tables []*warehouse.Table, snapshotUnapplied bool) {
	for i := range report.Tables {
		t := &report.Tables[i]
		at := slices.IndexFunc(tables, func(table *warehouse.Table) bool { return table.SourceID == t.ID })
		switch {
		case t.State != driver.Following:
		case at >= 0 && tables[at].Lost == t.Lineage:
			t.State, t.Reason = tables[at].Status, tables[at].Reason
		case at < 0 || snapshotUnapplied || tables[at].Lineage != t.Lineage:
			t.State, t.Reason = "loading", "its snapshot is staged, and not applied yet"
		}
	}
	for _, table := range tables {
		if name := sourceName(table); table.Left() && !report.HasTable(name) {
			report.Tables = append(report.Tables, driver.TableState{Name: name, State: table.Status, Reason: table.Reason})
		}
	}
}
