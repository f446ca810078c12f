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

// A snapshot gives way to DDL, after which it may be unable to read the altered table. The stream starts all the same,
// so that the rows which were sent get their updates and deletes. Once it has caught up, it stops at the position of
// another snapshot, and the table is read from that one.

// unreadTables are those that a snapshot has yet to read. In an offset they are JSON in a string, since Connect allows no nesting.
type unreadTables []ddl.Name

func (u unreadTables) encode() string {
	if len(u) == 0 {
		return ""
	}
	text, _ := json.Marshal(u) // nothing in it can fail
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

func (u *unreadTables) remove(name ddl.Name) {
	*u = slices.DeleteFunc(*u, func(other ddl.Name) bool { return other == name })
}

// A resnapshot is one attempt at the unread tables.
type resnapshot struct {
	notBefore time.Time
	// mark is where the binlog ended when the attempt began. The snapshot waits for the stream to get there, so that it is not held for long.
	mark uint64
	snap *binlog.Snapshot
}

func (r *resnapshot) retryIn(pause time.Duration) {
	if r.snap != nil {
		r.snap.Close()
	}
	*r = resnapshot{notBefore: time.Now().Add(pause)}
}

// followUnread has the unread tables follow their renames. The old name stays, since another table may take it.
func (st *streamer) followUnread(effects []ddl.Effect) {
	for _, e := range effects {
		if e.Kind == ddl.Renamed && st.unread.has(e.From) && st.captures(e.Name) {
			st.unread.add(e.Name)
		}
	}
}

// stepResnapshot takes the step that is due between two transactions, if any is.
func (st *streamer) stepResnapshot(ctx context.Context) (err error) {
	r, reached := &st.resnapshot, st.stream.Reached()
	if len(st.unread) == 0 || time.Now().Before(r.notBefore) || st.earlier.Events > 0 {
		return nil
	}
	if r.mark == 0 {
		end, err := st.server.End(ctx)
		if err != nil {
			return err
		}
		r.mark = end.LSN()
	}
	if r.snap == nil && reached >= r.mark {
		r.snap, err = st.server.Snapshot(st.Stop, func(name ddl.Name) bool { return st.unread.has(name) && st.captures(name) })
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

// readUnread reads from a snapshot at whose position the stream stands.
func (st *streamer) readUnread(ctx context.Context, snap *binlog.Snapshot) error {
	if err := snap.Advance(ctx); err != nil {
		return err
	}
	for _, name := range slices.Clone(st.unread) {
		listed := slices.ContainsFunc(snap.Tables, func(t binlog.Listed) bool { return t.Name == name })
		switch {
		case snap.Saw(name):
		case !listed:
			st.unread.remove(name)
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
	if err := st.readAll(ctx, snap); err != nil {
		return err
	}
	return st.endSnapshot(ctx, st.now())
}
