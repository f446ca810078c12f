package warehouse

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// Session runs the parts of a plan that are the same in every warehouse.
type Session struct {
	Plan
	DB *sql.DB
	// DryRun is set for a warehouse whose objects can have policies. It returns the policies that an Alteration has to
	// carry over, or a PolicyError if they cannot be carried over. It changes no mirrored object.
	DryRun func(context.Context, Alteration) (PolicyClauses, error)
}

// Inventory is what a warehouse holds of a mirror. The zero value is an empty warehouse.
type Inventory struct {
	MirrorID, Stage string
	// Applied is the last batch that the tables reflect.
	Applied int64
	// Generation is the current generation of the registry, and Layout is the layout that it is ready for.
	Layout, Generation int64
	// Unfinished is a migration that was interrupted, or nil. Step is its progress through the statements of Alter.
	Unfinished *Migration
	Step       int

	tables   []*Table
	lastID   int
	existing map[foldedName]bool
	columns  map[foldedName]bool // by schema.table and column; nil if the columns were not listed
	dryRuns  map[int]dryRunResult
	now      time.Time
	// otherSource is set if the layout to come is known to be a snapshot of another source.
	otherSource bool
}

// has reports whether a table's object with some suffix exists. The empty suffix means the table itself.
func (f Inventory) has(t *Table, suffix string) bool {
	return t.created() && f.existing[foldName(t.Schema, t.Name+suffix)]
}

func (f Inventory) hasColumn(t *Table, suffix, column string) bool {
	return f.has(t, suffix) && (f.columns == nil || f.columns[foldName(t.Schema+"."+t.Name+suffix, column)])
}

// missingColumns returns the tags of the columns that someone has dropped from a mirrored table.
func (f Inventory) missingColumns(t *Table) (tags []int) {
	for _, c := range t.Columns {
		if !f.hasColumn(t, "", c.Name) {
			tags = append(tags, c.Tag)
		}
	}
	return tags
}

// isIntact reports whether a mirrored table exists, and has never lacked a column.
func (f Inventory) isIntact(t *Table) bool {
	return f.has(t, "") && (t.Lost == "" || t.Blocked) && f.missingColumns(t) == nil
}

// Run executes statements, each in a transaction of its own.
func (s Session) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.DB.ExecContext(ctx, statement); err != nil {
			return StatementFailed(statement, err)
		}
	}
	return nil
}

// StatementFailed wraps an error with the first line of the statement that caused it.
func StatementFailed(statement string, err error) error {
	opening, _, _ := strings.Cut(statement, "\n")
	return fmt.Errorf("the target refused %.120s: %w", opening, err)
}

// State reads the part of the Inventory that is in the state table's one row.
func (s Session) State(ctx context.Context) (f Inventory, err error) {
	var format int
	var migrating int64
	err = s.DB.QueryRowContext(ctx, "SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "+s.Own("state")).
		Scan(&format, &f.MirrorID, &f.Stage, &f.Applied, &f.Layout, &f.Generation, &migrating, &f.Step)
	switch {
	case err != nil:
		return f, fmt.Errorf("read the mirror's state in the target: %w", err)
	case format > stateFormat:
		return f, check.Errorf("schema %s has format %d, and this release reads format %d", s.Schema(), format, stateFormat).
			WithFix("upgrade Tailrace")
	case migrating > 0:
		f.Unfinished = &Migration{Generation: f.Generation + 1, Layout: migrating}
	}
	return f, nil
}

// Inspect reads the state, the registry, and the names of the database's tables and views.
func (s Session) Inspect(ctx context.Context) (Inventory, error) {
	f, err := s.State(ctx)
	if err != nil {
		return f, err
	}
	err = eachPair(ctx, s.DB, "SELECT generation, definition FROM "+s.Own("owned")+" ORDER BY slot, generation", f.register)
	if err == nil {
		f.existing = map[foldedName]bool{}
		err = eachPair(ctx, s.DB, "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE()",
			func(schema, name string) error {
				f.existing[foldName(schema, name)] = true
				return nil
			})
	}
	if err != nil {
		return f, fmt.Errorf("list the target's tables: %w", err)
	}
	if f.Unfinished != nil {
		f.Unfinished.before = f.tables
	}
	return f, nil
}

func (s Session) listColumns(ctx context.Context) (map[foldedName]bool, error) {
	columns := map[foldedName]bool{}
	err := eachPair(ctx, s.DB, "SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE()",
		func(table, column string) error {
			columns[foldName(table, column)] = true
			return nil
		})
	return columns, err
}

// register adds a row of the registry. The rows must come in order of table ID and generation.
func (f *Inventory) register(generation int64, definition string) error {
	t := new(Table)
	if err := json.Unmarshal([]byte(definition), t); err != nil {
		return err
	}
	if generation > f.Generation {
		if f.Unfinished != nil {
			f.Unfinished.Changed = append(f.Unfinished.Changed, t)
		}
		return nil
	}
	if last := len(f.tables) - 1; last >= 0 && f.tables[last].ID == t.ID {
		f.tables = f.tables[:last]
	}
	f.lastID = t.ID
	if !t.dropped() {
		f.tables = append(f.tables, t)
	}
	return nil
}

func eachPair[A, B any](ctx context.Context, db *sql.DB, query string, visit func(A, B) error) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var a A
		var b B
		if err = rows.Scan(&a, &b); err == nil {
			err = visit(a, b)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// Bind ties the warehouse to a log, whose batch numbers its state counts. A warehouse that has applied batches of
// another log is taken over only if a new snapshot is coming. The statements in onTakeover run before any takeover.
func (s Session) Bind(ctx context.Context, log *stage.Log, resnapshot bool, onTakeover ...string) error {
	state, err := s.State(ctx)
	if err != nil {
		return err
	}
	bind := fmt.Sprintf("UPDATE %s SET mirror_id = %s, mirror_name = %s, stage_url = %s", s.Own("state"), s.Literal(log.ID), s.Literal(s.Mirror), s.Literal(s.Stage))
	if state.MirrorID != log.ID {
		if state.Applied > 0 && !resnapshot {
			return fmt.Errorf("%w: the target was filled from another stage, or from one that has since been emptied", envelope.ErrNeedsSnapshot)
		}
		if state.MirrorID == "" {
			onTakeover = nil
		}
		return s.Run(ctx, append(onTakeover, bind+", applied = 0, frontier = 0, held_since = 0, layout = 0")...)
	}
	latest, err := log.Latest(ctx)
	if err == nil && latest.Batch < state.Applied {
		return check.Errorf("the target has applied batch %d, and the stage ends at %d", state.Applied, latest.Batch).
			WithFix("restore its manifests, or empty the stage and copy again")
	}
	if err == nil && state.Stage != s.Stage {
		return s.Run(ctx, bind)
	}
	return err
}

// Check reports why the tables cannot be mirrored here, if they cannot.
func (s Session) Check(ctx context.Context, tables []*envelope.Table, snapshotComing bool) error {
	found, err := s.Inspect(ctx)
	if err != nil {
		return err
	}
	return found.Check(tables, snapshotComing)
}

// Prepare returns the warehouse's inventory, and the migration to the layout that begins with the manifest first.
func (s Session) Prepare(ctx context.Context, log *stage.Log, first stage.Manifest) (Inventory, Migration, error) {
	tables, err := log.Tables(ctx, first)
	if err != nil {
		return Inventory{}, Migration{}, err
	}
	found, err := s.Inspect(ctx)
	found.now = time.Now()
	if err == nil {
		found.otherSource, err = changesSource(ctx, log, found.Applied, first)
	}
	// Listing every column is slow. So it is done only at a start, for a full snapshot, or if a table receives no rows,
	// since no MERGE would notice damage to that table.
	idle := slices.ContainsFunc(found.tables, func(t *Table) bool { return t.created() && !t.Active() })
	if err == nil && found.tables != nil && (first.Layout == found.Layout || first.Copy == first.Batch || idle) {
		found.columns, err = s.listColumns(ctx)
	}
	if err == nil && s.DryRun != nil {
		var trial Migration
		if trial, err = s.PlanMigration(found.asIfUnblocked(), first, tables); err == nil {
			found.dryRuns, err = s.dryRunAll(ctx, trial)
		}
	}
	if err != nil {
		return Inventory{}, Migration{}, err
	}
	m, err := s.PlanMigration(found, first, tables)
	return found, m, err
}
