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

// Refresher creates the Snowflake objects that read an Iceberg target, and points them at each new checkpoint, whatever
// the catalog.
type Refresher struct {
	layout  Layout
	session warehouse.Session
	// refreshed has the metadata file that each table was last given. It is nil before the first checkpoint, and after
	// a failure.
	refreshed map[iceberg.Name]string
	// defined has the definition of each changelog whose forms belong to this mirror. The definition is empty while the
	// forms are paused.
	defined map[string]string
}

// NewRefresher returns a Refresher that owns a connection. If the Layout has no Role, the external volume must exist.
func NewRefresher(l Layout, db *sql.DB) *Refresher {
	return &Refresher{layout: l, session: warehouse.Session{DB: db}}
}

// Close closes the connection.
func (r *Refresher) Close() error { return r.session.DB.Close() }

// Drop drops the Snowflake task and its Snowflake stream. Apart from dynamic tables, nothing else keeps running without
// the mirror.
func (r *Refresher) Drop(ctx context.Context) error {
	s := script{Layout: r.layout}
	return r.session.Run(ctx, "DROP TASK IF EXISTS "+s.own("applier"), "DROP STREAM IF EXISTS "+s.own("arrivals"))
}

// Refresh refreshes the Iceberg tables that have changed, and recreates the forms of each table whose definition has
// changed. A table whose forms cannot be created stays paused, and the others continue. It is safe to repeat.
func (r *Refresher) Refresh(ctx context.Context, v *iceberg.View) error {
	s, before := script{Layout: r.layout, View: v}, r.refreshed
	r.refreshed = nil
	if before == nil {
		if err := r.begin(ctx, s); err != nil {
			return err
		}
	}
	var statements []string
	var outdated []*iceberg.Changelog
	for _, c := range v.Changelogs {
		was, ours := r.defined[c.Name.String()]
		if (c.Owner == "" && !ours) || (c.Owner != "" && was == s.definition(c)) {
			continue
		}
		outdated = append(outdated, c)
		if s.onlyDynamicDiffers(c, was) {
			statements = append(statements, s.suspend(c))
		} else if was != "" {
			statements = append(statements, s.pause(c)...)
			r.defined[c.Name.String()] = ""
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
	if err := r.session.Run(ctx, statements...); err != nil {
		return err
	}
	failures := errors.Join(r.redefine(ctx, s, outdated), r.combine(ctx, s))
	statements = nil
	if before == nil && s.has(Task) {
		statements = s.start()
	}
	// Apply at once, so that no table stays behind a table that was just rebuilt.
	if (before == nil || outdated != nil) && s.has(Task) {
		statements = append(statements, s.apply())
	}
	err := r.session.Run(ctx, statements...)
	if err == nil {
		r.refreshed = v.Metadata
	}
	return errors.Join(failures, err)
}

// redefine creates the dropped tables, and then the forms of the outdated changelogs. Forms are removed last, since a
// dropped or a renamed table takes its policies from them.
func (r *Refresher) redefine(ctx context.Context, s script, outdated []*iceberg.Changelog) (failures error) {
	failed := map[*iceberg.Changelog]bool{}
	attempt := func(c *iceberg.Changelog, work func(context.Context, script, *iceberg.Changelog) error) {
		if failed[c] {
			return
		}
		if err := work(ctx, s, c); err != nil {
			failed[c], failed[r.formerChangelog(s, c)] = true, true
			failures = errors.Join(failures, fmt.Errorf("the forms of %s.%s stay as they were: %w", c.Schema, c.Table, err))
		}
	}
	for _, c := range s.Changelogs {
		attempt(c, r.keepDroppedTables)
	}
	for _, c := range outdated {
		if c.Owner != "" {
			attempt(c, r.define)
		}
	}
	for _, c := range outdated {
		if c.Owner == "" {
			attempt(c, r.remove)
		}
	}
	for _, c := range s.Changelogs {
		if _, ours := r.defined[c.Name.String()]; ours && failed[c] {
			failures = errors.Join(failures, r.clearErased(ctx, s, c.Name.String(), c), r.emptyDynamic(ctx, s, c))
		}
	}
	return failures
}

func (r *Refresher) define(ctx context.Context, s script, c *iceberg.Changelog) error {
	was, ours := r.defined[c.Name.String()]
	if !ours {
		present, err := r.existing(ctx, c.StateSchema(), s.formNames(c)...)
		if err != nil {
			return err
		}
		if len(present) > 0 {
			return errTaken(s.name(c.Schema, slices.Min(slices.Collect(maps.Keys(present)))))
		}
	}
	headers, err := r.headers(ctx, s, c)
	if err == nil && s.onlyDynamicDiffers(c, was) {
		err = r.session.Run(ctx, s.defineDynamic(c, headers["$dynamic"])...)
	} else if err == nil {
		r.defined[c.Name.String()] = ""
		err = r.session.Run(ctx, s.define(c, headers)...)
	}
	if err != nil {
		return err
	}
	r.defined[c.Name.String()] = s.definition(c)
	return nil
}

func (r *Refresher) remove(ctx context.Context, s script, c *iceberg.Changelog) error {
	err := r.session.Run(ctx, s.remove(c)...)
	if err == nil {
		delete(r.defined, c.Name.String())
	}
	return err
}

// CatchUp calls Refresh, and then runs the body of the Snowflake task without waiting for its schedule.
func (r *Refresher) CatchUp(ctx context.Context, v *iceberg.View) error {
	s := script{Layout: r.layout, View: v}
	err := r.Refresh(ctx, v)
	if r.refreshed == nil || !s.has(Task) {
		return err
	}
	return errors.Join(err, r.session.Run(ctx, s.apply()))
}

// begin creates the objects that all tables share, and reads which forms exist already.
func (r *Refresher) begin(ctx context.Context, s script) error {
	statements := append([]string{s.integration()}, s.setup()...)
	if s.Role != "" {
		statements = append(statements, s.volume())
	}
	if err := r.session.Run(ctx, statements...); err != nil {
		return check.WithFix(err,
			"the role needs CREATE SCHEMA on database %s, and CREATE INTEGRATION and CREATE EXTERNAL VOLUME on the account", s.Database)
	}
	var changelog, definition string
	var found, newest int
	r.defined = map[string]string{}
	query := s.fill(`SELECT changelog, COALESCE(definition, ''), format_version FROM {progress}`)
	err := r.query(ctx, query, []any{&changelog, &definition, &found}, func() {
		r.defined[changelog], newest = definition, max(newest, found)
	})
	if err == nil && newest > format {
		return check.Errorf("schema %s has format %d, and this release reads format %d", s.ownSchema(), newest, format).
			WithFix("upgrade Tailrace")
	}
	return err
}

// query runs a query, scans each row into the variables of into, and calls each after every row.
func (r *Refresher) query(ctx context.Context, query string, into []any, each func()) error {
	rows, err := r.session.DB.QueryContext(ctx, query)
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

// existing reports which of the named tables and views a schema has.
func (r *Refresher) existing(ctx context.Context, schema string, names ...string) (map[string]bool, error) {
	var literals []string
	for _, name := range names {
		literals = append(literals, snowsql.Literal(strings.ToUpper(name)))
	}
	query := fmt.Sprintf("SELECT table_name FROM information_schema.tables "+
		"WHERE table_catalog = CURRENT_DATABASE() AND table_schema = %s AND table_name IN (%s)",
		snowsql.Literal(strings.ToUpper(schema)), strings.Join(literals, ", "))
	var found string
	present := map[string]bool{}
	err := r.query(ctx, query, []any{&found}, func() {
		for _, name := range names {
			if strings.ToUpper(name) == found {
				present[name] = true
			}
		}
	})
	return present, err
}

// CheckNames fails if the database has an object under a name that the forms of a view's changelogs need. It checks
// nothing once the mirror has made forms, since a Refresh then tells its own from others.
func (r *Refresher) CheckNames(ctx context.Context, v *iceberg.View) (failures error) {
	s := script{Layout: r.layout, View: v}
	if own, err := r.existing(ctx, s.ownSchemaName(), "progress"); err != nil || len(own) > 0 {
		return err
	}
	needed := map[string][]string{}
	for _, c := range v.Changelogs {
		needed[c.StateSchema()] = append(needed[c.StateSchema()], s.formNames(c)...)
	}
	for _, u := range s.allUnionViews() {
		needed[u.name.Namespace] = append(needed[u.name.Namespace], u.name.Table)
	}
	for _, schema := range slices.Sorted(maps.Keys(needed)) {
		present, err := r.existing(ctx, schema, needed[schema]...)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(present)) {
			failures = errors.Join(failures, errTaken(s.name(schema, name)))
		}
	}
	return failures
}

func errTaken(name string) error {
	return check.Errorf("%s exists already, and this mirror did not make it", name).
		WithFix("drop or rename it, give the table another name with --rename, or use another database")
}
