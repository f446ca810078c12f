package stage

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A fileSet collects the Contents of one batch after another: files, and counts of the changes in them.
type fileSet struct {
	*fileWriter
	snapshots  snapshotWriter
	activities map[string]*Activity // by lineage
}

func newFileSet(log *Log, infix string) *fileSet {
	data := newFileWriter(log, infix)
	return &fileSet{fileWriter: data, snapshots: snapshotWriter{files: newSnapshotFiles(log, data.run)}, activities: map[string]*Activity{}}
}

// close waits for the work that a failure left under way.
func (l *fileSet) close() {
	_ = l.wait()
	l.snapshots.close()
}

func (l *fileSet) activityOf(t *envelope.Table) *Activity {
	lineage := t.Lineage()
	if l.activities[lineage] == nil {
		l.activities[lineage] = &Activity{Lineage: lineage}
	}
	return l.activities[lineage]
}

func (a *Activity) count(c *envelope.Change) {
	switch stagedOp(c) {
	case Truncated:
		if c.Table.Version == c.Table.Copy {
			a.Begun++
		} else {
			a.Truncates++
		}
	case Copied:
		a.Copied++
	case Created:
		if c.Table.Status == envelope.Incoming && len(c.Table.Key) > 0 { // A resumed snapshot may have read the row.
			a.Changed++
		} else {
			a.Inserted++
		}
	default:
		a.Changed++
		if slices.ContainsFunc(c.After, func(v envelope.Value) bool { return v.State == envelope.Absent }) {
			a.Partial++
		}
	}
}

// end returns the contents of a batch, once all of its files are durable.
func (l *fileSet) end(ctx context.Context, batch int64) (c Contents, err error) {
	for lineage, a := range l.activities {
		if none := (Activity{Lineage: lineage}); *a != none {
			c.Tables, *a = append(c.Tables, *a), none
		}
	}
	slices.SortFunc(c.Tables, func(a, b Activity) int { return cmp.Compare(a.Lineage, b.Lineage) })
	if err := l.endFile(ctx, batch); err != nil { // Its upload runs beside those of the snapshot files.
		return c, err
	}
	if c.Snapshots, err = l.snapshots.endBatch(ctx, batch); err != nil {
		return c, err
	}
	c.Files, err = l.endBatch(ctx, batch)
	return c, err
}
