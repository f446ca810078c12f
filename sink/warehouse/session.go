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
	// DryRun is set where objects can have policies. It returns those that a change
	// has to carry over, or an ObstacleError if it cannot. It changes no mirrored object.
	DryRun func(context.Context, Reshaping) (Carried, error)
}

// Found is what a warehouse holds of a mirror. The zero value is an empty warehouse.
type Found struct {
	MirrorID, Stage string
	// Applied is the last batch that the tables reflect.
	Applied int64
	// Layout is what the Generation of the registry is ready for.
	Layout, Generation int64
	// Unfinished is a migration that was cut short at Step of its Alter, or nil.
	Unfinished *Migration
	Step       int

	targets  []*Table
	lastSlot int
	existing map[place]bool
	columns  map[place]bool // by schema.table and name, or nil if they were not listed
	verdicts map[int]verdict
	now      time.Time
	// otherSource is set if the layout to come is known to be a snapshot of another source.
	otherSource bool
}

// has reports whether the object of a target with a suffix exists.
func (f Found) has(t *Table, suffix string) bool {
	return t.made() && f.existing[fold(t.Schema, t.Name+suffix)]
}

func (f Found) hasColumn(t *Table, suffix, column string) bool {
	return f.has(t, suffix) && (f.columns == nil || f.columns[fold(t.Schema+"."+t.Name+suffix, column)])
}

// missingColumns returns the tags of those that someone has dropped from a target's table.
func (f Found) missingColumns(t *Table) (tags []int) {
	for _, c := range t.Columns {
		if !f.hasColumn(t, "", c.Name) {
			tags = append(tags, c.Tag)
		}
	}
	return tags
}

// isWhole reports whether a target's table is there, and has never lacked a column.
func (f Found) isWhole(t *Table) bool {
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

// StatementFailed names the statement that an error is about.
func StatementFailed(statement string, err error) error {
	opening, _, _ := strings.Cut(statement, "\n")
	return fmt.Errorf("the target refused %.120s: %w", opening, err)
}

// State reads the part of Found that is in the state row.
func (s Session) State(ctx context.Context) (f Found, err error) {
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

// Inspect reads all of Found.
func (s Session) Inspect(ctx context.Context) (Found, error) {
	f, err := s.State(ctx)
	if err != nil {
		return f, err
	}
	err = eachPair(ctx, s.DB, "SELECT generation, definition FROM "+s.Own("owned")+" ORDER BY slot, generation", f.register)
	if err == nil {
		f.existing = map[place]bool{}
		err = eachPair(ctx, s.DB, "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE()",
			func(schema, name string) error {
				f.existing[fold(schema, name)] = true
				return nil
			})
	}
	if err != nil {
		return f, fmt.Errorf("list the target's tables: %w", err)
	}
	if f.Unfinished != nil {
		f.Unfinished.before = f.targets
	}
	return f, nil
}

func (s Session) listColumns(ctx context.Context) (map[place]bool, error) {
	columns := map[place]bool{}
	err := eachPair(ctx, s.DB, "SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE()",
		func(table, column string) error {
			columns[fold(table, column)] = true
			return nil
		})
	return columns, err
}

// register takes the registry's rows in order of slot and generation.
func (f *Found) register(generation int64, definition string) error {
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
	if last := len(f.targets) - 1; last >= 0 && f.targets[last].ID == t.ID {
		f.targets = f.targets[:last]
	}
	f.lastSlot = t.ID
	if !t.dropped() {
		f.targets = append(f.targets, t)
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

// Bind ties the warehouse to a log, whose batch numbers its state counts. One
// that is tied to another log is taken over only if a copy is coming, and
// then onTakeover runs first.
func (s Session) Bind(ctx context.Context, log *stage.Log, recopy bool, onTakeover ...string) error {
	state, err := s.State(ctx)
	if err != nil {
		return err
	}
	tie := fmt.Sprintf("UPDATE %s SET mirror_id = %s, mirror_name = %s, stage_url = %s", s.Own("state"), s.Literal(log.ID), s.Literal(s.Mirror), s.Literal(s.Stage))
	if state.MirrorID != log.ID {
		if state.Applied > 0 && !recopy {
			return fmt.Errorf("%w: the target was filled from another stage, or from one that has since been emptied", envelope.ErrNeedsSnapshot)
		}
		if state.MirrorID == "" {
			onTakeover = nil
		}
		return s.Run(ctx, append(onTakeover, tie+", applied = 0, frontier = 0, held_since = 0, layout = 0")...)
	}
	latest, err := log.Latest(ctx)
	if err == nil && latest.Batch < state.Applied {
		return check.Errorf("the target has applied batch %d, and the stage ends at %d", state.Applied, latest.Batch).
			WithFix("restore its manifests, or empty the stage and copy again")
	}
	if err == nil && state.Stage != s.Stage {
		return s.Run(ctx, tie)
	}
	return err
}

// Check reports why the tables cannot be mirrored here, if they cannot.
func (s Session) Check(ctx context.Context, tables []*envelope.Table, copying bool) error {
	found, err := s.Inspect(ctx)
	if err != nil {
		return err
	}
	return found.Check(tables, copying)
}

// Prepare returns what was found, and the migration to the layout that a manifest is the first of.
func (s Session) Prepare(ctx context.Context, log *stage.Log, first stage.Manifest) (Found, Migration, error) {
	tables, err := log.Tables(ctx, first)
	if err != nil {
		return Found{}, Migration{}, err
	}
	found, err := s.Inspect(ctx)
	found.now = time.Now()
	if err == nil {
		found.otherSource, err = changesSource(ctx, log, found.Applied, first)
	}
	// Listing every column is slow, so it is left to a start, a copy, and a table that no merge would find damaged.
	idle := slices.ContainsFunc(found.targets, func(t *Table) bool { return t.made() && !t.Active() })
	if err == nil && found.targets != nil && (first.Layout == found.Layout || first.Copy == first.Batch || idle) {
		found.columns, err = s.listColumns(ctx)
	}
	if err == nil && s.DryRun != nil {
		var trial Migration
		if trial, err = s.Arrange(found.asIfUnblocked(), first, tables); err == nil {
			found.verdicts, err = s.rehearse(ctx, trial)
		}
	}
	if err != nil {
		return Found{}, Migration{}, err
	}
	m, err := s.Arrange(found, first, tables)
	return found, m, err
}
