package connector

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A snapshot yields to DDL, after which it may be unable to read the altered table. Streaming starts all the same, so
// that the rows which were sent get their updates and deletes. Once the connector has caught up, it pauses at the
// position of another snapshot, and reads the rest of the table from that one.

// unreadTables are the tables that a snapshot has yet to read. An offset has them as JSON in a string, since Connect
// allows no nesting.
type unreadTables []ddl.Name

func (u unreadTables) encode() string {
	if len(u) == 0 {
		return ""
	}
	text, _ := json.Marshal(u) // The value has no type that can fail to marshal.
	return string(text)
}

func parseUnread(text string) (u unreadTables, err error) {
	if text != "" && json.Unmarshal([]byte(text), &u) != nil {
		return nil, check.Errorf("the stored offset's tailrace_unread is damaged").WithFix("restore it, or remove it for a new snapshot")
	}
	return u, nil
}

func (u unreadTables) has(name ddl.Name) bool { return slices.Contains(u, name) }

func (u *unreadTables) add(name ddl.Name) {
	if !u.has(name) {
		*u = append(*u, name)
	}
}

// replace takes the tables of a snapshot out, and puts in those of them that the snapshot is going to read.
func (u *unreadTables) replace(all, toRead []binlog.Listed) {
	*u = slices.DeleteFunc(*u, func(name ddl.Name) bool {
		_, found := slices.BinarySearchFunc(all, name, binlog.Listed.Compare)
		return found
	})
	for _, l := range toRead {
		*u = append(*u, l.Name)
	}
}

func (u *unreadTables) remove(name ddl.Name) {
	*u = slices.DeleteFunc(*u, func(other ddl.Name) bool { return other == name })
}

// markRead notes that a table has no rows left to send.
func (t *task) markRead(name ddl.Name) {
	t.unread.remove(name)
	t.partial.set(name, binlog.Cursor{})
}

// resnapshot is one attempt to read the unread tables.
type resnapshot struct {
	notBefore time.Time
	// binlogEnd is where the binlog ended when the attempt began. The snapshot is only opened once the connector has
	// got there, so that it is not held for long.
	binlogEnd uint64
	snap      *binlog.Snapshot
}

// retryIn ends the attempt, and allows the next one after a pause.
func (r *resnapshot) retryIn(pause time.Duration) {
	if r.snap != nil {
		r.snap.Close()
	}
	*r = resnapshot{notBefore: time.Now().Add(pause)}
}

// followUnread applies renames to the unread tables. The old name stays listed, since another table may take it.
func (st *streamer) followUnread(effects []ddl.Effect) {
	st.partial.follow(effects)
	for _, e := range effects {
		if e.Kind == ddl.Renamed && st.unread.has(e.From) && st.captures(e.Name) {
			st.unread.add(e.Name)
		}
	}
}

// stepResnapshot is called between two transactions, and takes the next step towards reading the unread tables.
func (st *streamer) stepResnapshot(ctx context.Context) (err error) {
	r, reached := &st.resnapshot, st.stream.Reached()
	if len(st.unread) == 0 || time.Now().Before(r.notBefore) || st.earlier.Events > 0 {
		return nil
	}
	if r.binlogEnd == 0 {
		end, err := st.server.End(ctx)
		if err != nil {
			return err
		}
		r.binlogEnd = end.LSN()
	}
	if r.snap == nil && reached >= r.binlogEnd {
		r.snap, err = st.server.Snapshot(st.Stop, func(name ddl.Name) bool { return st.unread.has(name) && st.captures(name) }, st.Settings().Snapshot.Connections)
		if errors.Is(err, binlog.ErrBusy) {
			st.Logger.WarnContext(ctx, "the snapshot waits", "because", err, "retry_in", busyPause)
			r.retryIn(busyPause)
			return nil
		}
	}
	if err != nil || r.snap == nil || reached < r.snap.At.LSN() {
		return err
	}
	defer r.retryIn(restartPause)
	if reached > r.snap.At.LSN() { // MariaDB streams a transaction before a snapshot can see it.
		return nil
	}
	return st.readUnread(ctx, r.snap)
}

// readUnread reads the unread tables from a snapshot whose position the connector has just reached.
func (st *streamer) readUnread(ctx context.Context, snap *binlog.Snapshot) error {
	if err := snap.Advance(ctx); err != nil {
		return err
	}
	for _, name := range slices.Clone(st.unread) {
		listed := slices.ContainsFunc(snap.Tables, func(t binlog.Listed) bool { return t.Name == name })
		switch {
		case snap.Saw(name):
		case !listed:
			st.markRead(name)
		case st.schema.Tables[name] == nil:
			if err := st.schema.recover(ctx, name, snap.At, snap.DDLLookahead); err != nil && !snap.Saw(name) {
				return err
			}
		}
	}
	snap.Tables = slices.DeleteFunc(snap.Tables, func(t binlog.Listed) bool { return snap.Saw(t.Name) })
	if err := st.StoreInSnapshot(ctx, st.Offset()); err != nil {
		return err
	}
	if err := st.readAll(ctx, snap, false); err != nil {
		return err
	}
	return st.endSnapshot(ctx, st.now())
}
