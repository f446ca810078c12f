package snowflake

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Refresher makes a lake's objects in Snowflake, and tells them of each cut, whatever the catalog.
type Refresher struct {
	layout  Layout
	session warehouse.Session
	// shown has the metadata that each table was last given. It is nil before the first cut, and after a failure.
	shown map[iceberg.Name]string
	// defined has a definition for each changelog whose forms are ours, which is empty while they are held.
	defined map[string]string
}

// NewRefresher takes over a connection. Without a Role, the volume has to exist.
func NewRefresher(l Layout, db *sql.DB) *Refresher {
	return &Refresher{layout: l, session: warehouse.Session{DB: db}}
}

// Close disconnects.
func (k *Refresher) Close() error { return k.session.DB.Close() }

// Drop drops the task and its stream, which are all that works without the mirror, but for dynamic tables.
func (k *Refresher) Drop(ctx context.Context) error {
	s := script{Layout: k.layout}
	return k.session.Run(ctx, "DROP TASK IF EXISTS "+s.own("applier"), "DROP STREAM IF EXISTS "+s.own("arrivals"))
}

// Refresh refreshes what has changed, and makes anew the forms of a table that has another shape.
// A table whose forms cannot be made stays held, and the others go on. It may be run again.
func (k *Refresher) Refresh(ctx context.Context, v *iceberg.View) error {
	s, before := script{Layout: k.layout, View: v}, k.shown
	k.shown = nil
	if before == nil {
		if err := k.begin(ctx, s); err != nil {
			return err
		}
	}
	var statements []string
	var outdated []*iceberg.Changelog
	for _, c := range v.Changelogs {
		was, ours := k.defined[c.Name.String()]
		if (c.Owner == "" && !ours) || (c.Owner != "" && was == s.definition(c)) {
			continue
		}
		outdated = append(outdated, c)
		if s.onlyDynamicDiffers(c, was) {
			statements = append(statements, s.suspend(c))
		} else if was != "" {
			statements = append(statements, s.hold(c)...)
			k.defined[c.Name.String()] = ""
		}
	}
	for _, name := range s.tables() {
		if before[name] == "" {
			statements = append(statements, s.attach(name)...)
		}
		if before[name] != v.Metadata[name] {
			statements = append(statements, s.refresh(name)...)
		}
	}
	if len(before) != len(v.Metadata) {
		statements = append(statements, s.readiness()...)
	}
	if err := k.session.Run(ctx, statements...); err != nil {
		return err
	}
	failures := k.redefine(ctx, s, outdated)
	statements = nil
	if before == nil && s.has(Task) {
		statements = s.start()
	}
	if (before == nil || outdated != nil) && s.has(Task) { // so that no table stays behind one that was made anew
		statements = append(statements, s.apply())
	}
	err := k.session.Run(ctx, statements...)
	if err == nil {
		k.shown = v.Metadata
	}
	return errors.Join(failures, err)
}

// redefine makes the retired tables, and then the forms of the outdated changelogs. Forms
// are removed last, since a retired or a renamed table takes its policies from them.
func (k *Refresher) redefine(ctx context.Context, s script, outdated []*iceberg.Changelog) (failures error) {
	failed := map[*iceberg.Changelog]bool{}
	attempt := func(c *iceberg.Changelog, work func(context.Context, script, *iceberg.Changelog) error) {
		if failed[c] {
			return
		}
		if err := work(ctx, s, c); err != nil {
			failed[c], failed[k.formerName(s, c)] = true, true
			failures = errors.Join(failures, fmt.Errorf("the forms of %s.%s stay as they were: %w", c.Schema, c.Table, err))
		}
	}
	for _, c := range s.Changelogs {
		attempt(c, k.retire)
	}
	for _, c := range outdated {
		if c.Owner != "" {
			attempt(c, k.define)
		}
	}
	for _, c := range outdated {
		if c.Owner == "" {
			attempt(c, k.remove)
		}
	}
	for _, c := range s.Changelogs {
		if _, ours := k.defined[c.Name.String()]; ours && failed[c] {
			failures = errors.Join(failures, k.clearErased(ctx, s, c), k.emptyDynamic(ctx, s, c))
		}
	}
	return failures
}

func (k *Refresher) define(ctx context.Context, s script, c *iceberg.Changelog) error {
	was, ours := k.defined[c.Name.String()]
	if !ours {
		present, err := k.present(ctx, c.Schema, s.formNames(c)...)
		if err != nil {
			return err
		}
		if len(present) > 0 {
			return errTaken(s.name(c.Schema, slices.Min(slices.Collect(maps.Keys(present)))))
		}
	}
	headers, err := k.headers(ctx, s, c)
	if err == nil && s.onlyDynamicDiffers(c, was) {
		err = k.session.Run(ctx, s.defineDynamic(c, headers["$dynamic"])...)
	} else if err == nil {
		k.defined[c.Name.String()] = ""
		err = k.session.Run(ctx, s.define(c, headers)...)
	}
	if err != nil {
		return err
	}
	k.defined[c.Name.String()] = s.definition(c)
	return nil
}

func (k *Refresher) remove(ctx context.Context, s script, c *iceberg.Changelog) error {
	err := k.session.Run(ctx, s.remove(c)...)
	if err == nil {
		delete(k.defined, c.Name.String())
	}
	return err
}

// CatchUp is Show, and then runs the task's body rather than wait for its schedule.
func (k *Refresher) CatchUp(ctx context.Context, v *iceberg.View) error {
	s := script{Layout: k.layout, View: v}
	err := k.Refresh(ctx, v)
	if k.shown == nil || !s.has(Task) {
		return err
	}
	return errors.Join(err, k.session.Run(ctx, s.apply()))
}

func (k *Refresher) begin(ctx context.Context, s script) error {
	statements := append([]string{s.integration()}, s.setup()...)
	if s.Role != "" {
		statements = append(statements, s.volume())
	}
	if err := k.session.Run(ctx, statements...); err != nil {
		return fmt.Errorf("%w; the role needs CREATE SCHEMA on database %s, and CREATE INTEGRATION and CREATE EXTERNAL VOLUME on the account", err, s.Database)
	}
	var changelog, definition string
	var found, newest int
	k.defined = map[string]string{}
	err := k.query(ctx, s.fill(`SELECT changelog, COALESCE(definition, ''), format_version FROM {progress}`), []any{&changelog, &definition, &found}, func() {
		k.defined[changelog], newest = definition, max(newest, found)
	})
	if err == nil && newest > format {
		return check.Errorf("schema %s has format %d, and this release reads format %d", s.ownSchema(), newest, format).
			WithFix("upgrade Tailrace")
	}
	return err
}

// query scans each row into some variables, and then calls a function.
func (k *Refresher) query(ctx context.Context, query string, into []any, each func()) error {
	rows, err := k.session.DB.QueryContext(ctx, query)
	if err != nil {
		return warehouse.StatementFailed(query, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		each()
	}
	return rows.Err()
}

// present returns those of some tables and views that a schema has.
func (k *Refresher) present(ctx context.Context, schema string, names ...string) (map[string]bool, error) {
	var literals []string
	for _, name := range names {
		literals = append(literals, snowsql.Literal(strings.ToUpper(name)))
	}
	query := fmt.Sprintf("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = %s AND table_name IN (%s)",
		snowsql.Literal(strings.ToUpper(schema)), strings.Join(literals, ", "))
	var found string
	present := map[string]bool{}
	err := k.query(ctx, query, []any{&found}, func() {
		for _, name := range names {
			if strings.ToUpper(name) == found {
				present[name] = true
			}
		}
	})
	return present, err
}

func errTaken(name string) error {
	return check.Errorf("%s exists already, and this mirror did not make it", name).
		WithFix("drop or rename it, or use another database")
}
