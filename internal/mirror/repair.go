package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/lookup"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/source"
)

// A tableRepair is the repair of one table that differs.
type tableRepair struct {
	*tableResult
	patch *verify.Patch
}

// repair rewrites the rows that differ, and compares their tables again. A table that cannot be made equal in that way
// gets a re-snapshot, and one more comparison. repair returns the outcome of each table's last comparison.
func (al *alignment) repair(ctx context.Context, differing []*tableResult, report io.Writer) (outcome, error) {
	var repairs []tableRepair
	for _, r := range differing {
		repairs = append(repairs, tableRepair{r, r.comparison.BeginPatch()})
	}
	defer func() {
		for _, r := range repairs {
			r.patch.Close()
		}
	}()
	if err := al.rewriteRows(ctx, repairs); err != nil {
		return outcome{}, err
	}
	var rewritten []*envelope.Table
	for _, r := range unobstructed(repairs) {
		rewritten = append(rewritten, r.table)
		fmt.Fprintf(report, "%s: rows rewritten: %d\n", r.table, r.patch.Len())
	}
	afterRows, err := al.compareAgain(ctx, rewritten, report)
	if err != nil {
		return outcome{}, err
	}
	var stale []*envelope.Table
	resnapshot := func(t *envelope.Table, why string) {
		stale = append(stale, t)
		fmt.Fprintf(report, "%s: taking a new snapshot, since %s\n", t, why)
	}
	for _, r := range repairs {
		if r.patch.Obstacle != nil {
			resnapshot(r.table, al.cfg.redactError(r.patch.Obstacle))
		}
	}
	for _, r := range afterRows.differing {
		resnapshot(r.table, "it still differs")
	}
	last, err := al.resnapshot(ctx, stale, report)
	last.uncompared += afterRows.uncompared
	return last, err
}

func unobstructed(repairs []tableRepair) []tableRepair {
	return slices.DeleteFunc(slices.Clone(repairs), func(r tableRepair) bool { return r.patch.Obstacle != nil })
}

// resnapshot requests a re-snapshot of the given tables, and compares them again.
func (al *alignment) resnapshot(ctx context.Context, tables []*envelope.Table, report io.Writer) (outcome, error) {
	if tables == nil {
		return outcome{}, nil
	}
	state, err := al.readState(ctx)
	if err == nil {
		err = al.markStale(ctx, state, tables)
	}
	if err != nil {
		return outcome{}, err
	}
	return al.compareAgain(ctx, tables, report)
}

func (al *alignment) compareAgain(ctx context.Context, tables []*envelope.Table, report io.Writer) (outcome, error) {
	if tables == nil {
		return outcome{}, nil
	}
	v := &verifier{alignment: al}
	for _, t := range tables {
		v.only = append(v.only, t.ID)
	}
	return v.run(ctx, report)
}

// rewriteRows reads the differing rows on both sides at one position, and stores the source's as one batch at that
// position, all while the mirror stays paused. So they follow every change that they reflect, and precede every other.
// It sets the Obstacle of each patch that it does not store.
func (al *alignment) rewriteRows(ctx context.Context, repairs []tableRepair) error {
	if len(unobstructed(repairs)) == 0 {
		return nil
	}
	readMirror := func(ctx context.Context, snapshot driver.SourceSnapshot, state driver.State, tables driver.TableReader) error {
		for _, r := range unobstructed(repairs) {
			r.patch.Obstacle = al.readMirrorRows(ctx, r, snapshot, state, tables)
		}
		return ctx.Err()
	}
	rewrite := func(ctx context.Context, snapshot driver.SourceSnapshot) error {
		for _, r := range unobstructed(repairs) {
			if err := snapshot.Compare(ctx, r.table, r.comparison); err != nil {
				return fmt.Errorf("read table %s in the source: %w", r.table, err)
			}
		}
		return al.within(ctx, "the target has not stored the rows", func(ctx context.Context) error {
			return al.storePatches(ctx, snapshot, unobstructed(repairs))
		})
	}
	err := al.at(ctx, steps{readMirror: readMirror, whilePaused: rewrite})
	if err != nil {
		for _, r := range unobstructed(repairs) {
			r.patch.Obstacle = fmt.Errorf("its rows could not be rewritten: %w", err)
		}
	}
	return ctx.Err()
}

// readMirrorRows reads the mirror's side of a table's patch.
func (al *alignment) readMirrorRows(ctx context.Context, r tableRepair, snapshot driver.SourceSnapshot, state driver.State, tables driver.TableReader) error {
	now := unchanged(r.table, state.Tables)
	if now == nil || !snapshot.Matches(now) {
		return errAlteredMeanwhile
	}
	r.table = now
	return tables.Read(ctx, now, func(m verify.Mirrored) error {
		keys, err := lookup.Keys(now, m, len(al.cfg.Brokers) > 0)
		if err != nil {
			return err
		}
		return r.patch.ReadMirror(ctx, m, keys)
	})
}

// unchanged returns a table's entry in a later checkpoint, or nil unless it is Following with the same lineage and
// columns.
func unchanged(t *envelope.Table, later []*envelope.Table) *envelope.Table {
	at := slices.IndexFunc(later, func(now *envelope.Table) bool {
		return now.Lineage() == t.Lineage() && now.Status == envelope.Following && sameColumns(now, t)
	})
	if at < 0 {
		return nil
	}
	return later[at]
}

// storePatches runs one session in this process, with the patches in place of the source's log. A paused process has no
// session, and the session's claim on the source keeps it from starting one.
func (al *alignment) storePatches(ctx context.Context, snapshot driver.SourceSnapshot, repairs []tableRepair) error {
	if !slices.ContainsFunc(repairs, func(r tableRepair) bool { return r.patch.Len() > 0 }) {
		return nil
	}
	m, err := NewFor(al.embeddedConfig(), al.target)
	if err == nil {
		m, err = m.withSettings(al.definition.Settings)
	}
	if err != nil {
		return err
	}
	o := spec{Definition: al.definition}
	o.pause.Before = snapshot.Ordinal()
	if o.binding, err = m.loadBinding(ctx, &o.Definition); err != nil {
		return err
	}
	if o.SnapshotDue() {
		return errors.New("the mirror is due a snapshot of every table")
	}
	s := &session{run: newRun(m, o, false, true)}
	s.openWriter()
	if err = s.open(ctx); err == nil {
		s.reading = &patchConn{Conn: s.reading, snapshot: snapshot, repairs: repairs, session: s}
		err = s.serve(ctx)
	}
	s.close()
	return errors.Join(err, s.writer.Close())
}

// A patchConn is a source that delivers patches as one transaction, and stays at its position.
type patchConn struct {
	driver.Conn
	snapshot driver.SourceSnapshot
	repairs  []tableRepair
	session  *session
}

// Confirm does nothing, since the position is one that the source has been told of.
func (*patchConn) Confirm(envelope.Position) {}

func (c *patchConn) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	if !c.snapshot.IsAt(from.Position) {
		return errMirrorMoved
	}

	var seq uint64
	origin := c.snapshot.Origin()
	for _, r := range c.repairs {
		listed := unchanged(r.table, from.Tables)
		if listed == nil {
			return errMirrorMoved
		}
		t, err := c.snapshot.Describe(listed)
		if err != nil {
			return err
		}
		c.session.shaper.SkipFilter(t)
		admit := c.session.shapedAdmit(ctx)(t)
		err = r.patch.Changes(func(change envelope.Change) error {
			change.Table, change.Seq, change.Origin = t, seq, origin
			seq++
			if err := admit(&change); err != nil {
				return err
			}
			return to.Change(ctx, &change)
		})
		if err != nil {
			return err
		}
	}
	return to.Commit(ctx, envelope.Checkpoint{Position: from.Position, Tables: from.Tables})
}
