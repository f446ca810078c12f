package connector

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A snapshot that streaming follows stores its progress as if it had just yielded to DDL: the offset has the snapshot's
// position, and the tables that are left as unread. So after a crash, the connector streams from that position, and then
// reads the rest in another snapshot.

const (
	// progressInterval is the time between two snapshot checkpoints, unless the worker asks for a shorter one.
	progressInterval = time.Second
	// maxUnread is the most tables that a snapshot checkpoint lists, since an offset has to fit into a Kafka record.
	maxUnread = 4000
)

// A partialTable is an unread table whose rows have been sent up to a cursor.
type partialTable struct {
	ddl.Name
	binlog.Cursor
}

// partialTables are stored in an offset as JSON in a string, like unreadTables.
type partialTables []partialTable

func (p partialTables) encode() string {
	if len(p) == 0 {
		return ""
	}
	text, _ := json.Marshal(p) // The value has no type that can fail to marshal.
	return string(text)
}

func parsePartial(text string) (p partialTables, err error) {
	if text != "" && json.Unmarshal([]byte(text), &p) != nil {
		return nil, check.Errorf("the stored offset's tailrace_partial is damaged").WithFix("remove it, to read its tables from their start")
	}
	return p, nil
}

func (p partialTables) has(name ddl.Name) bool {
	return slices.ContainsFunc(p, func(t partialTable) bool { return t.Name == name })
}

// cursor returns how far a table has been sent.
func (p partialTables) cursor(name ddl.Name) binlog.Cursor {
	if i := slices.IndexFunc(p, func(t partialTable) bool { return t.Name == name }); i >= 0 {
		return p[i].Clone()
	}
	return binlog.Cursor{}
}

// set notes how far a table has been sent. With a zero cursor, the table is no longer partial.
func (p *partialTables) set(name ddl.Name, cursor binlog.Cursor) {
	*p = slices.DeleteFunc(*p, func(t partialTable) bool { return t.Name == name })
	if !cursor.IsZero() {
		*p = append(*p, partialTable{name, cursor.Clone()})
	}
}

// follow forgets the cursors of the tables whose rows a statement may have changed or replaced.
func (p *partialTables) follow(effects []ddl.Effect) {
	for _, e := range effects {
		if e.Kind != ddl.Altered || e.Table == nil || e.Rewrite != "" {
			*p = slices.DeleteFunc(*p, func(t partialTable) bool { return e.Touches(t.Name) })
		}
	}
}

// tableProgress stores snapshot checkpoints while a table is being read.
type tableProgress struct {
	task *task
	name ddl.Name
	scan *binlog.Scan
	// marks is false for a table whose rows wait in a spool, or whose key must not be stored.
	marks bool
	// atRowBefore is set if the partial tables cover exactly the rows before the latest, which the marker holds back.
	atRowBefore bool
}

// trackProgress has a table's scan begin after the rows that have been sent, if their order still holds.
func (t *task) trackProgress(ctx context.Context, name ddl.Name, table *table, scan *binlog.Scan) *tableProgress {
	switch cursor := t.partial.cursor(name); {
	case cursor.IsZero():
	case scan.Resume(&cursor):
		t.Logger.InfoContext(ctx, "resuming the snapshot", "table", name.String())
	default:
		t.Logger.WarnContext(ctx, "the table's key has changed since its snapshot was interrupted, so it is read from its start", "table", name.String())
		t.partial.set(name, binlog.Cursor{})
	}
	d := t.schema.Tables[name]
	hidden := slices.ContainsFunc(d.Key, func(column string) bool {
		return t.hidden.Hiding(name.SQL(), 0, d.Columns[d.Find(column)].Name) != debezium.Hiding{}
	})
	return &tableProgress{task: t, name: name, scan: scan, marks: len(table.Key) > 0 && !hidden, atRowBefore: true}
}

// mark notes that the table has been sent up to the scan's latest row.
func (p *tableProgress) mark() {
	if cursor := p.task.partial.cursor(p.name); p.marks {
		p.scan.Mark(&cursor)
		p.task.partial.set(p.name, cursor)
	}
}

// rowTaken is called once the marker has taken a row, and stores a snapshot checkpoint if one is due.
func (p *tableProgress) rowTaken(ctx context.Context) error {
	t := p.task
	switch {
	case !t.Settings().Snapshot.Stream || len(t.unread) > maxUnread || time.Since(t.StoredAt) < min(progressInterval, t.StoreInterval):
		p.atRowBefore = false
	case p.atRowBefore:
		p.atRowBefore, t.Busy = false, true
		return t.StoreInSnapshot(ctx, t.Offset())
	default:
		p.mark()
		p.atRowBefore = t.partial.has(p.name)
	}
	return nil
}

func selectionDigest(v properties.Values, queries map[debezium.TableName]string) string {
	text := fmt.Append(nil, queries)
	for _, name := range []string{"database.include.list", "database.exclude.list", "table.include.list", "table.exclude.list", "snapshot.include.collection.list"} {
		text = strconv.AppendQuote(text, v.Text(name))
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// mustStartOver reports whether the stored offset is that of an unfinished snapshot that cannot go on.
func (t *task) mustStartOver(ctx context.Context) (bool, error) {
	var because string
	switch plan := &t.Settings().Snapshot; {
	case t.Stored.Unread == "" || !plan.First:
		return false, nil
	case !plan.Stream:
		because = "the connector no longer streams"
	case t.Stored.Selection != "" && t.Stored.Selection != t.selection:
		because = "other tables or rows are selected"
	default:
		stream, err := t.server.Follow(ctx, t.Stored.position(), binlog.StreamOptions{})
		if err == nil {
			stream.Close()
		}
		if !binlog.IsGap(err) {
			return false, err
		}
		because = err.Error()
	}
	t.Logger.WarnContext(ctx, "the interrupted snapshot starts over; rows that were deleted meanwhile get no record", "because", because)
	return true, nil
}
