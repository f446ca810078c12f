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
type comparison struct {
	*alignment
	// only are the IDs of the tables to compare, or nil for all.
	only    []string
	results map[string]*result // by ID
}

// A tableResult is the progress of one table's comparison.
type result struct {
	table *envelope.Table
	check *verify.Check // nil while the table is skipped
	// skipReason says why the table is not compared. Unless final is set, the next round tries again.
	obstacle string
	final    bool
}

func (r *result) settled() bool { return r.final || (r.check != nil && r.check.Done) }
func (r *result) differs() bool {
	return r.check != nil && r.check.Done && len(r.check.Differences) > 0
}

func (r *result) block(obstacle string, final bool) {
	if r.check != nil {
		r.check.Close()
	}
	r.check, r.obstacle, r.final = nil, obstacle, final
}

// Verification says how to verify.
type Verification struct {
	// Wait bounds each wait for the mirror or the source.
	Wait time.Duration
	// Repair takes a new snapshot of each table that differs, and compares the table once more.
	Repair bool
}

// Verify compares every table with its source at one position, while writes go on, and fails unless all are equal.
func (a *Admin) Verify(ctx context.Context, how Verification, report io.Writer) error {
	k, err := a.find(ctx)
	switch {
	case err != nil:
		return err
	case k.replays():
		return errors.New("verify takes a database as its source, since topics have no current state to compare")
	}
	al, err := k.align(ctx, how.Wait)
	if err != nil {
		return err
	}
	defer al.hold.Release(ctx)
	differing, uncompared, err := (&comparison{alignment: al}).run(ctx, report)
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

// repair requests a re-snapshot of some tables, and compares them again.
func (al *alignment) repair(ctx context.Context, tables []*envelope.Table, report io.Writer) ([]*envelope.Table, int, error) {
	v := &comparison{alignment: al}
	for _, t := range tables {
		v.only = append(v.only, t.ID)
		fmt.Fprintf(report, "%s: taking a new snapshot\n", t)
	}
	h, err := al.readState(ctx)
	if err == nil {
		err = al.spoil(ctx, h, tables)
	}
	if err != nil {
		return nil, 0, err
	}
	return v.run(ctx, report)
}

// run compares the tables in rounds, each at a new position, and prints the result of each table.
func (v *comparison) run(ctx context.Context, report io.Writer) (differing []*envelope.Table, uncompared int, err error) {
	v.results = map[string]*result{}
	defer func() {
		for _, r := range v.results {
			r.block("", true)
		}
	}()
	for round, open := 1, true; open && round <= verifyRounds; round++ {
		if err := v.at(ctx, v.readMirror, v.readSource); err != nil {
			return nil, 0, err
		}
		open = slices.ContainsFunc(slices.Collect(maps.Values(v.results)), func(r *result) bool { return !r.settled() })
	}
	if len(v.results) == 0 {
		return nil, 0, errors.New("the mirror's selection has no table to compare")
	}
	var fetched int64
	for _, r := range slices.SortedFunc(maps.Values(v.results), func(a, b *result) int { return strings.Compare(a.table.String(), b.table.String()) }) {
		if r.check == nil || !r.check.Done {
			uncompared++
			fmt.Fprintf(report, "%s: NOT compared: %s\n", r.table, r.obstacle)
			continue
		}
		fmt.Fprintf(report, "%s: %s\n", r.table, r.check)
		if r.differs() {
			differing = append(differing, r.table)
		}
		fetched += r.check.Fetched
	}
	fmt.Fprintf(report, "tables: %d, rows fetched: %d\n", len(v.results), fetched)
	return differing, uncompared, nil
}

const unsteady = "its definition keeps changing; verify again"

// readMirror reads the mirror's side of a step, for each table that can be compared at this position.
func (v *comparison) readMirror(ctx context.Context, frozen driver.SourceSnapshot, h driver.State, mirrored driver.TableReader) error {
	selected := map[string]bool{}
	for _, now := range frozen.Tables(h.Tables) {
		if v.only != nil && !slices.Contains(v.only, now.ID) {
			continue
		}
		selected[now.ID] = true
		if v.results[now.ID] == nil {
			v.results[now.ID] = &result{table: now}
		}
		r, at := v.results[now.ID], slices.IndexFunc(h.Tables, func(t *envelope.Table) bool { return t.ID == now.ID })
		switch {
		case r.settled():
		case at < 0:
			r.block("the mirror does not have it yet; verify again", false)
		case h.Tables[at].Status != envelope.Following:
			r.block(fmt.Sprintf("it is %s: %s", h.Tables[at].Status, h.Tables[at].Reason), h.Tables[at].Status == envelope.Quarantined)
		case !frozen.Matches(h.Tables[at]):
			r.block(unsteady, false)
		default:
			if err := r.readMirror(ctx, h.Tables[at], mirrored); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				r.block("the target cannot be read: "+err.Error(), true)
			}
		}
	}
	for id, r := range v.results {
		if !selected[id] && !r.settled() {
			r.block("", true)
			delete(v.results, id)
		}
	}
	return nil
}

func (r *result) readMirror(ctx context.Context, t *envelope.Table, mirrored driver.TableReader) error {
	if r.check == nil || t.Lineage() != r.table.Lineage() || !reflect.DeepEqual(t.Columns, r.table.Columns) || !slices.Equal(t.Key, r.table.Key) {
		r.block(unsteady, false)
		r.check = verify.New(t)
	}
	r.table = t
	return mirrored.Read(ctx, t, func(m verify.Mirrored) error { return r.check.ReadMirror(ctx, m) })
}

// readSource reads the source's side of the same step.
func (v *comparison) readSource(ctx context.Context, frozen driver.SourceSnapshot) error {
	for _, r := range v.results {
		if r.check == nil || r.check.Done {
			continue
		}
		err := frozen.Compare(ctx, r.table, r.check)
		if errors.Is(err, source.ErrInterrupted) {
			r.block(err.Error(), false)
		} else if err != nil {
			return fmt.Errorf("read table %s in the source: %w", r.table, err)
		}
	}
	return nil
}
