// This file joins a mirror to the settings that shape its tables: it parses their rules, and checks them against the
// source's tables before anything is made or stored.

package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/internal/mirror/rename"
	"github.com/tailrace-cdc/tailrace/internal/mirror/shape"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// withDefinition returns the same mirror with the settings of a definition, and the defaults that it was made with.
func (m *Mirror) withDefinition(d metastore.Definition) (*Mirror, error) {
	defined := *m
	defined.given.firstDefaults = d.Identity.HasFirstDefaults()
	return defined.withSettings(d.Settings)
}

// computesGenerated reports whether the source is to compute the generated columns that its log lacks.
func (c Config) computesGenerated() bool {
	return c.GeneratedColumns == computeGenerated || (c.GeneratedColumns == "" && !c.firstDefaults)
}

// parseRules parses the settings that shape the mirror's tables. It needs the mirror's layout.
func (m *Mirror) parseRules() (err error) {
	c := m.cfg
	if c.UnboundedNumeric == asNumber && c.Target != "" && !m.layout.WidensDecimals {
		return check.Errorf("--unbounded-numeric number needs a target that can change a column's scale, and Iceberg cannot").
			WithFix("give each such column its digits, as in --column-types 'public.orders.amount=numeric(18,4)'")
	}
	infersNumbers := m.layout.WidensDecimals && (c.UnboundedNumeric == asNumber || (c.UnboundedNumeric == "" && !c.firstDefaults))
	m.rules, err = shape.ParseRules(c.RowFilters, c.ColumnTypes, infersNumbers)
	_, badRenames := rename.Parse(c.Shape.Rename)
	return errors.Join(err, badRenames)
}

// checkRules fails for each rule that matches none of the source's tables, or cannot apply to one. It skips the rules
// that the accepted settings have too, because DDL in the source must not keep a mirror from starting.
func (m *Mirror) checkRules(tables []*envelope.Table, accepted properties.Set) error {
	was, err := m.given.with(accepted)
	if err != nil {
		return err
	}
	now := m.cfg.Shape
	renames, err := rename.Parse(added(was.Shape.Rename, now.Rename))
	return errors.Join(err,
		m.rules.Check(tables, slices.Concat(was.RowFilters, was.ColumnTypes)),
		renames.CheckMatches(tables),
		checkTableNames("--history", added(was.Shape.History, now.History), tables),
		checkTableNames("--adopt-tables", added(was.Shape.Adopt, now.Adopt), tables),
	)
}

func added(was, now []string) []string {
	return slices.DeleteFunc(slices.Clone(now), func(item string) bool { return slices.Contains(was, item) })
}

func checkTableNames(flag string, names []string, tables []*envelope.Table) (err error) {
	for _, name := range names {
		if !slices.ContainsFunc(tables, func(t *envelope.Table) bool { return pattern.Match(name, t.Schema, t.Name) }) {
			err = errors.Join(err, check.Errorf("%s matches no mirrored table", name).WithFix("correct the name in %s", flag))
		}
	}
	return err
}

// shaped returns a source's tables as a new mirror would store them, before it has seen their values.
func (m *Mirror) shaped(tables []*envelope.Table) []*envelope.Table {
	return shape.NewShaper(m.rules, m.cfg.Logger).Preview(tables)
}

// checkNames fails if a part of a target says that the tables cannot have the names that the mirror would give them.
func checkNames(ctx context.Context, part any, tables []*envelope.Table) error {
	if names, checks := part.(driver.NameChecker); checks {
		return names.CheckNames(ctx, tables)
	}
	return nil
}

// checkNewRules checks the rules that the next settings add against the source's tables.
func (lm *loadedMirror) checkNewRules(ctx context.Context, next *Mirror) error {
	rules := func(c Config) []string {
		return slices.Concat(c.RowFilters, c.ColumnTypes, c.Shape.Rename, c.Shape.History, c.Shape.Adopt)
	}
	if len(added(rules(lm.cfg), rules(next.cfg))) == 0 {
		return nil
	}
	if next.source == nil {
		return errNoSource("so that the rules can be checked")
	}
	tables, err := lm.tablesUnder(ctx, next)
	if err == nil {
		err = next.checkRules(tables, lm.definition.Settings)
	}
	if err != nil {
		return err
	}
	return checkNames(ctx, next.storage, next.shaped(tables))
}

// tablesUnder returns the source's tables that the mirror would have under the next settings.
func (lm *loadedMirror) tablesUnder(ctx context.Context, next *Mirror) ([]*envelope.Table, error) {
	state, err := lm.readState(ctx)
	if err != nil {
		return nil, err
	}
	stored := shape.Strip(state.Tables)
	if next.replays() && len(stored) > 0 {
		return stored, nil
	}
	opts := next.commandOptions()
	opts.Resolved = lm.definition.Resolved
	conn, err := next.source.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := conn.Identity(ctx); err != nil { // The source learns whether the stored tables are its own.
		return nil, err
	}
	return conn.Tables(ctx, envelope.Checkpoint{Tables: stored})
}
