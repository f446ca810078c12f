package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/source"
)

// verifyRounds bounds the positions that are tried. A table takes one or two, and more only after DDL.
const verifyRounds = 8

// A verifier compares a mirror's tables with their source.
type verifier struct {
	*alignment
	// only are the IDs of the tables to compare, or nil for all.
	only    []string
	results map[string]*tableResult // by ID
}

// A tableResult is the progress of one table's comparison.
type tableResult struct {
	table      *envelope.Table
	comparison *verify.Comparison // nil while the table is skipped
	// skipReason says why the table is not compared. Unless final is set, the next round tries again.
	skipReason string
	final      bool
}

func (r *tableResult) settled() bool { return r.final || (r.comparison != nil && r.comparison.Done) }
func (r *tableResult) differs() bool {
	return r.comparison != nil && r.comparison.Done && len(r.comparison.Differences) > 0
}

func (r *tableResult) skip(reason string, final bool) {
	if r.comparison != nil {
		r.comparison.Close()
	}
	r.comparison, r.skipReason, r.final = nil, reason, final
}

// Verification says how to verify.
type Verification struct {
	// Wait bounds each wait for the mirror or the source.
	Wait time.Duration
	// Repair takes a new snapshot of each table that differs, and compares the table once more.
	Repair bool
}

// Verify compares every table with its source at one position, while writes continue. It fails unless all tables are
// equal.
func (a *Admin) Verify(ctx context.Context, how Verification, report io.Writer) error {
	lm, err := a.find(ctx)
	switch {
	case err != nil:
		return err
	case lm.replays():
		return errors.New("verify takes a database as its source, since topics have no current state to compare")
	}
	al, err := lm.align(ctx, how.Wait)
	if err != nil {
		return err
	}
	defer al.lease.Release(ctx)
	differing, uncompared, err := (&verifier{alignment: al}).run(ctx, report)
	if err == nil && how.Repair && differing != nil {
		var again int
		differing, again, err = al.repair(ctx, differing, report)
		uncompared += again
	}
	switch {
	case err != nil:
		return err
	case differing != nil && how.Repair:
		return check.Errorf("tables not equal even after a new snapshot: %d", len(differing)).WithFix("check what else writes to them")
	case differing != nil:
		return check.Errorf("tables not equal: %d", len(differing)).WithFix("--repair takes a new snapshot of them")
	case uncompared > 0:
		return fmt.Errorf("tables that could not be compared: %d", uncompared)
	}
	return nil
}

// repair requests a re-snapshot of the given tables, and compares them again.
func (al *alignment) repair(ctx context.Context, tables []*envelope.Table, report io.Writer) ([]*envelope.Table, int, error) {
	v := &verifier{alignment: al}
	for _, t := range tables {
		v.only = append(v.only, t.ID)
		fmt.Fprintf(report, "%s: taking a new snapshot\n", t)
	}
	state, err := al.readState(ctx)
	if err == nil {
		err = al.markStale(ctx, state, tables)
	}
	if err != nil {
		return nil, 0, err
	}
	return v.run(ctx, report)
}

// run compares the tables in rounds, each at a new position, and prints the result of each table.
func (v *verifier) run(ctx context.Context, report io.Writer) (differing []*envelope.Table, uncompared int, err error) {
	v.results = map[string]*tableResult{}
	defer func() {
		for _, r := range v.results {
			r.skip("", true)
		}
	}()
	for round, open := 1, true; open && round <= verifyRounds; round++ {
		if err := v.at(ctx, v.readMirror, v.readSource); err != nil {
			return nil, 0, err
		}
		open = slices.ContainsFunc(slices.Collect(maps.Values(v.results)), func(r *tableResult) bool { return !r.settled() })
	}
	if len(v.results) == 0 {
		return nil, 0, errors.New("the mirror's selection has no table to compare")
	}
	var fetched int64
	for _, r := range slices.SortedFunc(maps.Values(v.results), func(a, b *tableResult) int { return strings.Compare(a.table.String(), b.table.String()) }) {
		if r.comparison == nil || !r.comparison.Done {
			uncompared++
			fmt.Fprintf(report, "%s: NOT compared: %s\n", r.table, r.skipReason)
			continue
		}
		fmt.Fprintf(report, "%s: %s\n", r.table, r.comparison)
		if r.differs() {
			differing = append(differing, r.table)
		}
		fetched += r.comparison.Fetched
	}
	fmt.Fprintf(report, "tables: %d, rows fetched: %d\n", len(v.results), fetched)
	return differing, uncompared, nil
}

const definitionKeepsChanging = "its definition keeps changing; verify again"

// readMirror reads the mirror's side of a step, for each table that can be compared at this position.
func (v *verifier) readMirror(ctx context.Context, snapshot driver.SourceSnapshot, state driver.State, mirrored driver.TableReader) error {
	selected := map[string]bool{}
	for _, now := range snapshot.Tables(state.Tables) {
		if v.only != nil && !slices.Contains(v.only, now.ID) {
			continue
		}
		selected[now.ID] = true
		if v.results[now.ID] == nil {
			v.results[now.ID] = &tableResult{table: now}
		}
		r, at := v.results[now.ID], slices.IndexFunc(state.Tables, func(t *envelope.Table) bool { return t.ID == now.ID })
		switch {
		case r.settled():
		case at < 0:
			r.skip("the mirror does not have it yet; verify again", false)
		case state.Tables[at].Status != envelope.Following:
			r.skip(fmt.Sprintf("it is %s: %s", state.Tables[at].Status, state.Tables[at].Reason), state.Tables[at].Status == envelope.Quarantined)
		case !snapshot.Matches(state.Tables[at]):
			r.skip(definitionKeepsChanging, false)
		default:
			if err := r.readMirror(ctx, state.Tables[at], mirrored); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				r.skip("the target cannot be read: "+err.Error(), true)
			}
		}
	}
	for id, r := range v.results {
		if !selected[id] && !r.settled() {
			r.skip("", true)
			delete(v.results, id)
		}
	}
	return nil
}

func (r *tableResult) readMirror(ctx context.Context, t *envelope.Table, mirrored driver.TableReader) error {
	if r.comparison == nil || t.Lineage() != r.table.Lineage() || !reflect.DeepEqual(t.Columns, r.table.Columns) || !slices.Equal(t.Key, r.table.Key) {
		r.skip(definitionKeepsChanging, false)
		r.comparison = verify.New(t)
	}
	r.table = t
	return mirrored.Read(ctx, t, func(m verify.Mirrored) error { return r.comparison.ReadMirror(ctx, m) })
}

// readSource reads the source's side of the same step.
func (v *verifier) readSource(ctx context.Context, snapshot driver.SourceSnapshot) error {
	for _, r := range v.results {
		if r.comparison == nil || r.comparison.Done {
			continue
		}
		err := snapshot.Compare(ctx, r.table, r.comparison)
		if errors.Is(err, source.ErrInterrupted) {
			r.skip(err.Error(), false)
		} else if err != nil {
			return fmt.Errorf("read table %s in the source: %w", r.table, err)
		}
	}
	return nil
}
