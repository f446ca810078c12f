package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// Resync requests a re-snapshot of the named tables, while the other tables keep streaming. With no names, it requests
// a snapshot of every table, from a new slot.
func (a *Admin) Resync(ctx context.Context, names []string) (lines []string, err error) {
	lm, err := a.find(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		lines = []string{"every table will get a new snapshot"}
		err = lm.update(ctx, func(d *metastore.Definition) error {
			d.SnapshotsRequested++
			return nil
		})
	} else {
		lines, err = lm.resyncNamed(ctx, names)
	}
	if err != nil {
		return nil, err
	}
	status, err := lm.store.Status(ctx)
	if !status.Alive() {
		lines = append(lines, noProcess)
	}
	return lines, err
}

// resyncNamed matches each name exactly, or else in any case, or else without its schema.
func (lm *loadedMirror) resyncNamed(ctx context.Context, names []string) (lines []string, err error) {
	state, err := lm.readState(ctx)
	if err != nil {
		return nil, err
	}
	var tables []*envelope.Table
	for _, name := range names {
		bare := strings.ReplaceAll(name, `"`, "")
		at := slices.IndexFunc(state.Tables, func(t *envelope.Table) bool { return t.String() == name || t.String() == bare })
		if at < 0 {
			at = slices.IndexFunc(state.Tables, func(t *envelope.Table) bool { return strings.EqualFold(t.String(), bare) })
		}
		if named := func(t *envelope.Table) bool { return strings.EqualFold(t.Name, bare) }; at < 0 {
			if at = slices.IndexFunc(state.Tables, named); slices.ContainsFunc(state.Tables[at+1:], named) {
				return nil, check.Errorf("the mirror has several tables %s", name).WithFix("write SCHEMA.TABLE")
			}
		}
		switch {
		case at < 0:
			return nil, check.Errorf("the mirror has no table %s", name).WithFix("tailrace mirror describe lists its tables")
		case state.Tables[at].Replays && state.Tables[at].Status != envelope.Quarantined:
			return nil, errors.New("a mirror of topics reads some of them again through recopy= in its source's URL, and all with no --table; " +
				"--table takes only a quarantined table")
		}
		tables, lines = append(tables, state.Tables[at]), append(lines, fmt.Sprintf("table %s will get a new snapshot", state.Tables[at]))
	}
	return lines, lm.markStale(ctx, state, tables)
}

// markStale requests a re-snapshot of the given tables. It also forgets the stale lineages that have been replaced.
func (lm *loadedMirror) markStale(ctx context.Context, state driver.State, tables []*envelope.Table) error {
	return lm.update(ctx, func(d *metastore.Definition) error {
		d.Stale = slices.DeleteFunc(slices.Clone(d.Stale), func(lineage string) bool {
			return !slices.ContainsFunc(state.Tables, func(t *envelope.Table) bool { return t.Lineage() == lineage })
		})
		for _, t := range tables {
			d.MarkStale(t.Lineage())
		}
		return nil
	})
}
