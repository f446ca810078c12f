package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/shape"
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

func (r *tableResult) closeComparison() {
	if r.comparison != nil {
		r.comparison.Close()
	}
}

func (r *tableResult) skip(reason string, final bool) {
	r.closeComparison()
	r.comparison, r.skipReason, r.final = nil, reason, final
}

// Verification says how to verify.
type Verification struct {
	// Wait bounds each wait for the mirror or the source.
	Wait time.Duration
	// Repair rewrites the rows that differ, and compares their tables once more.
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
	found, err := (&verifier{alignment: al}).run(ctx, report)
	if uncompared := found.uncompared; err == nil && how.Repair && found.differing != nil {
		found, err = al.repair(ctx, found.differing, report)
		found.uncompared += uncompared
	}
	switch {
	case err != nil:
		return err
	case found.differing != nil && how.Repair:
		return check.Errorf("tables not equal even after a new snapshot: %d", len(found.differing)).WithFix("check what else writes to them")
	case found.differing != nil:
		return check.Errorf("tables not equal: %d", len(found.differing)).WithFix("--repair rewrites the rows that differ")
	case found.uncompared > 0:
		return fmt.Errorf("tables that could not be compared: %d", found.uncompared)
	}
	return nil
}

// An outcome has the tables that differ, and the number of those that could not be compared.
type outcome struct {
	differing  []*tableResult
	uncompared int
}

// run compares the tables in rounds, each at a new position, and prints the result of each table.
func (v *verifier) run(ctx context.Context, report io.Writer) (found outcome, err error) {
	v.results = map[string]*tableResult{}
	defer func() {
		for _, r := range v.results {
			r.closeComparison()
		}
	}()
	for round, open := 1, true; open && round <= verifyRounds; round++ {
		if err := v.at(ctx, steps{readMirror: v.readMirror, afterwards: v.readSource}); err != nil {
			return found, err
		}
		open = slices.ContainsFunc(slices.Collect(maps.Values(v.results)), func(r *tableResult) bool { return !r.settled() })
	}
	if len(v.results) == 0 {
		return found, errors.New("the mirror's selection has no table to compare")
	}
	var fetched int64
	for _, r := range slices.SortedFunc(maps.Values(v.results), func(a, b *tableResult) int { return strings.Compare(a.table.String(), b.table.String()) }) {
		if r.comparison == nil || !r.comparison.Done {
			found.uncompared++
			fmt.Fprintf(report, "%s: NOT compared: %s\n", r.table, r.skipReason)
			continue
		}
		fmt.Fprintf(report, "%s: %s\n", r.table, r.comparison)
		if r.differs() {
			found.differing = append(found.differing, r)
		}
		fetched += r.comparison.Fetched
	}
	fmt.Fprintf(report, "tables: %d, rows fetched: %d\n", len(v.results), fetched)
	return found, nil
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
		case v.hashedWithAnotherKey(state.Tables[at]):
			r.skip("its columns were hashed with another key than the one in "+v.cfg.HashKeyFile, true)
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

// hashedWithAnotherKey reports whether the key that this process has read is not the one of a table's hashes.
func (v *verifier) hashedWithAnotherKey(t *envelope.Table) bool {
	return v.hashKey != nil && slices.ContainsFunc(t.Columns, func(c envelope.Column) bool {
		return c.Type.IsHashed() && c.Type.HashKey != v.hashKey.Column(c).Type.HashKey
	})
}

func (r *tableResult) readMirror(ctx context.Context, t *envelope.Table, mirrored driver.TableReader) error {
	if r.comparison == nil || t.Lineage() != r.table.Lineage() || !sameColumns(t, r.table) {
		r.skip(definitionKeepsChanging, false)
		keep, err := shape.RowFilter(t)
		if err != nil {
			return err
		}
		r.comparison = verify.New(t, keep)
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
