package snowflake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const (
	// DefaultIntegration is the storage integration used unless another is named.
	DefaultIntegration = "TAILRACE_S3"

	// sweepInterval paces the expiry of changes to tables that have had no more.
	sweepInterval = 24 * time.Hour
)

// Layout is all that the mirror's objects in Snowflake depend on, but its tables.
type Layout struct {
	Use
	Mirror string
	// Stage has the mirror's folder.
	Stage objectstore.Location
	// Interval is the task's schedule.
	Interval time.Duration
	// Retention is how long $changes keeps a change.
	Retention time.Duration
	// ExcludeColumns is the mirror's setting.
	ExcludeColumns []string
}

// script makes the statements that a Layout calls for. It does no I/O.
type script struct {
	warehouse.Plan
	layout Layout
}

func newScript(l Layout) (script, error) {
	if strings.Contains(l.Database, "$$") {
		return script{}, check.Errorf("a task cannot name a database with $$ in its name").WithFix("choose another")
	}
	plan := warehouse.Plan{
		Dialect: dialect{}, Database: snowsql.Identifier(l.Database), Mirror: l.Mirror, Stage: l.Stage.URL(),
		Retention: l.Retention, ExcludeColumns: l.ExcludeColumns, OnReplace: " COPY GRANTS", KeepsSchemas: l.Provided,
	}
	l.QueryTag = cmp.Or(l.QueryTag, "tailrace:"+l.Mirror)
	plan.Due, plan.Unapplied = plan.Own("due"), plan.Own("unapplied")
	return script{Plan: plan, layout: l}, snowsql.CheckSchedule(l.Interval)
}

// ownObjects are the mirror's own objects that a template may name.
var ownObjects = []string{
	"batches", "json_lines", "loader", "staging", "arrivals", "state", "owned", "steps",
	"manifests", "listed", "whole", "ready", "unapplied", "pending", "due", "due_steps",
}

// fill is sqlgen.Fill with a placeholder for the full name of each of ownObjects.
func (s script) fill(template string, pairs ...string) string {
	for _, name := range ownObjects {
		pairs = append(pairs, name, s.Own(name))
	}
	return sqlgen.Fill(template, pairs...)
}

// objects creates all of ours that does not depend on the tables.
func (s script) objects() []string {
	if s.layout.Provided {
		return slices.Concat(s.Setup(), s.views())
	}
	return slices.Concat(s.intake(), s.Setup(), s.views())
}

// start starts the task, on a new stream.
func (s script) start() []string {
	task := snowsql.Task(s.Own("applier"), s.taskWarehouse(), s.layout.Interval, s.Own("arrivals"), s.apply(), "QUERY_TAG = "+s.Literal(s.layout.QueryTag))
	return slices.Concat(s.stream(), task, s.refreshPipe())
}

func (s script) taskWarehouse() string {
	if s.layout.Serverless {
		return ""
	}
	return s.layout.Warehouse
}

// stream replaces it, since one left unread for long goes stale.
func (s script) stream() []string {
	return []string{s.fill(`CREATE OR REPLACE STREAM {arrivals} ON TABLE {staging} APPEND_ONLY = TRUE`), s.ring()}
}

// ring wakes the task, for batches that arrived while it could not take them.
func (s script) ring() string {
	return s.fill(`INSERT INTO {staging} (batch, file) VALUES (0, 'bell')`)
}

// conclude stores the steps of the tables that changed, and ends a migration.
func (s script) conclude(m warehouse.Migration) []string {
	var rows []string
	for _, t := range m.Changed {
		if !t.Active() {
			continue
		}
		for i, step := range s.Steps(t) {
			rows = append(rows, fmt.Sprintf("%d, %s, %d, %d, %d, %s", t.ID, s.Literal(t.Lineage), i+1, step.Any, step.None, s.Literal(step.SQL)))
		}
	}
	return slices.Concat(
		[]string{s.fill(`DELETE FROM {steps} WHERE slot IN (SELECT slot FROM {owned} WHERE generation = {generation})`, "generation", fmt.Sprint(m.Generation))},
		warehouse.Inserts(s.Own("steps"), rows), s.Conclude(m), []string{s.ring()})
}

// Plan returns the statements that a first run sends to set up a mirror of
// the tables, in order.
func Plan(layout Layout, tables []*envelope.Table) ([]string, error) {
	s, err := newScript(layout)
	if err != nil {
		return nil, err
	}
	m, err := s.Arrange(warehouse.Found{}, stage.Manifest{Batch: 1, Copy: 1}, tables)
	if err != nil {
		return nil, err
	}
	statements := slices.Concat(s.objects(), s.start(), s.Intend(m))
	for _, statement := range s.Alter(m) {
		statements = append(statements, statement.SQL)
	}
	return append(statements, s.conclude(m)...), nil
}
