package mysql

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/cascade"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// cascades is what the replication stream keeps, from one checkpoint to the next, to apply the cascades that the binlog
// lacks. Package cascade works out their rows. Where that cannot be exact, a table gets a re-snapshot.
type cascades struct {
	journal cascade.Journal
	// children, keys and steps are those of the journal.
	children map[*tableState]*cascade.Child
	keys     map[*foreignKey]*cascade.Key
	steps    map[firing]*cascade.Step
	// flushed holds the tables that have had changes since the last checkpoint which the journal no longer has.
	flushed map[*tableState]bool
	// notBefore puts off a checkpoint that has to look up rows for as long as the last one took. A slow target then
	// leaves the replication stream half of the time.
	notBefore time.Time
}

func (st *streamer) newCascades() cascades {
	return cascades{
		journal:  cascade.Journal{Lookup: st.lookup, Weigh: st.server.Weigh, Deliver: st.out.Change},
		children: map[*tableState]*cascade.Child{}, keys: map[*foreignKey]*cascade.Key{}, steps: map[firing]*cascade.Step{},
		flushed: map[*tableState]bool{},
	}
}

// putOff reports whether a checkpoint that the receiver asks for should wait.
func (cs *cascades) putOff() bool { return cs.journal.HasCascades() && time.Now().Before(cs.notBefore) }

// childOf returns a table's part in the journal, or nil if its changes are not journalled.
func (st *streamer) childOf(t *tableState) *cascade.Child {
	child := st.cascades.children[t]
	if child != nil || t.meta.CascadeParents == nil || st.cascades.flushed[t] || t.Current.Status != envelope.Following || st.lookup == nil {
		return child
	}
	if t.mapper == nil {
		t.mapper = t.newMapper(t.Current)
	}
	child = &cascade.Child{Stored: t.Current, Table: t.mapper.change.Table, Admit: t.mapper.admit}
	st.cascades.children[t] = child
	return child
}

// cascadesOf returns the cascades of an event's rows, in the order of the rows. It requests a re-snapshot of the tables
// whose cascades cannot be worked out.
func (st *streamer) cascadesOf(ctx context.Context, e *binlog.Event) (found []cascade.Cascade) {
	acting := slices.DeleteFunc(slices.Clone(st.referrersOf(e.Table.Name)), func(r referrer) bool { return !r.actsOn(e.Op) })
	if len(acting) == 0 || e.SkipsForeignKeys {
		return nil
	}
	if st.CheckpointNow { // A table on a known path may have stopped.
		clear(st.cascades.steps)
	}
	reader, places, err := st.parentReader(e, acting)
	if err == nil {
		err = st.stream.Changes(reader, new(envelope.Change), func(c *envelope.Change) error {
			for i, r := range acting {
				before, after := cascade.Pick(c.Before, places[i]), cascade.Pick(c.After, places[i])
				if places[i] != nil && !cascade.Fires(before, after) {
					continue
				}
				if step := st.trace(ctx, firing{r, e.Op}); step != nil {
					found = append(found, cascade.NewCascade(step, r.asDelivered(before), r.asDelivered(after), c.Origin))
				}
			}
			return nil
		})
	}
	if err != nil {
		for _, r := range acting {
			st.giveUp(ctx, r, errParentUnread)
		}
		return nil
	}
	return found
}

var errParentUnread = errors.New("the parent's rows in the binlog cannot be read")

// parentReader returns a reader of the columns that some keys refer to, and the places in its rows of each key's
// columns. Those are nil for a key whose columns are not known.
func (st *streamer) parentReader(e *binlog.Event, keys []referrer) (_ *value.Reader, places [][]int, err error) {
	parent := st.definitionOf(e.Table.Name)
	if parent == nil {
		return nil, nil, errParentUnread
	}
	opts, places := value.Options{Charsets: st.server.Charsets}, make([][]int, len(keys))
	for n, key := range keys {
		var referenced []string
		if key.Own != nil {
			referenced = key.Own.Referenced
		} else if e.Op == envelope.Update {
			referenced = key.OnUpdate
		}
		for _, name := range referenced {
			i := parent.Find(name)
			if i < 0 {
				return nil, nil, errParentUnread
			}
			if !slices.Contains(opts.Columns, i) {
				opts.Columns = append(opts.Columns, i)
			}
			places[n] = append(places[n], slices.Index(opts.Columns, i))
		}
	}
	reader := value.NewReader(parent, opts)
	return reader, places, reader.Bind(e.Table.Types, e.Table.Metadata)
}

// asDelivered hashes, in place, those of a parent's values whose columns are hashed in the child.
func (r referrer) asDelivered(values envelope.Row) envelope.Row {
	if key := r.table.source.cfg.HashKey; key != nil {
		var columns []envelope.Column
		for _, i := range r.table.indexesOf(r.Own.Columns) {
			columns = append(columns, r.table.Current.Columns[i])
		}
		key.Row(columns, values)
	}
	return values
}

// addCascades puts the cascades of an event's rows before a given one into the journal, and returns the others.
func (st *streamer) addCascades(pending []cascade.Cascade, row int) []cascade.Cascade {
	for ; len(pending) > 0 && pending[0].Row() < row; pending = pending[1:] {
		st.cascades.journal.Add(pending[0])
	}
	return pending
}

// flushCascades delivers all that the journal holds back. The tables in it can take no further cascade until the next
// checkpoint, which it asks for.
func (st *streamer) flushCascades(ctx context.Context) error {
	cs, began := &st.cascades, time.Now()
	looksUp := cs.journal.HasCascades()
	if err := cs.journal.Flush(ctx, slices.Collect(maps.Values(cs.children))); err != nil {
		return err
	}
	if looksUp {
		cs.notBefore = time.Now().Add(time.Since(began))
	}
	for t, child := range cs.children {
		cs.flushed[t], st.CheckpointNow = true, true
		if child.Err != nil {
			st.RequestResnapshot(ctx, t, "a foreign key may have cascaded to it, and "+child.Err.Error(), child.Since)
			t.Revise(func(e *envelope.Table) { e.StoppedIn = child.Since }) // The table may have stopped since.
		}
	}
	clear(cs.children)
	clear(cs.keys)
	clear(cs.steps)
	return nil
}
