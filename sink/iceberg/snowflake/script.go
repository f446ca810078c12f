// Package snowflake has Snowflake read a lake in place, and keep each table's current state from it.
package snowflake

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

// The forms of a table's current state.
const (
	View    = "view"
	Dynamic = "dynamic"
	Task    = "task"
)

// AllForms returns them.
func AllForms() []string { return []string{View, Dynamic, Task} }

// Layout is all that the objects in Snowflake depend on, but the lake's tables.
type Layout struct {
	Target iceberg.Target
	Mirror string
	// Database, Warehouse and Volume are read as SQL reads them.
	Database, Warehouse, Volume string
	// Role is the ARN of the one that Snowflake assumes in AWS.
	Role     string
	Forms    []string
	Interval time.Duration
}

// CheckForms reports one that does not exist, if there is one.
func CheckForms(forms []string) error {
	for _, form := range forms {
		if !slices.Contains(AllForms(), form) {
			return fmt.Errorf("there is no form %q; --forms takes %s", form, strings.Join(AllForms(), ", "))
		}
	}
	return nil
}

// Check reports what Snowflake could not do.
func (l Layout) Check() error {
	if l.Target.Root.Bucket == "" && l.Target.Root.Path != "" {
		return check.Errorf("a lake that Snowflake reads must be in S3").WithFix("use iceberg+s3://BUCKET/PREFIX, or a catalog")
	}
	if strings.Contains(l.Database, "$$") {
		return check.Errorf("a task cannot name a database with $$ in its name").WithFix("choose another")
	}
	return snowsql.CheckSchedule(l.Interval)
}

// script makes the statements that a Layout calls for, as of one cut. It does no I/O.
type script struct {
	Layout
	*iceberg.View
	// linked has Snowflake follow the catalog by itself. Otherwise it is told each metadata file.
	linked bool
	// printed is set if a user runs the statements, and no Keeper looks after the objects.
	printed bool
}

func (script) Quote(name string) string { return snowsql.Quote(name) }

func (script) LastKnown(value string) string { return "LAST_VALUE(" + value + ") IGNORE NULLS" }

func (s script) schema(name string) string {
	return snowsql.Identifier(s.Database) + "." + snowsql.Quote(name)
}

func (s script) name(schema, table string) string {
	return s.schema(schema) + "." + snowsql.Quote(table)
}

func (s script) iceberg(n iceberg.Name) string { return s.name(n.Namespace, n.Table) }

func (s script) ownSchema() string { return s.schema("_tailrace_" + s.Layout.Mirror + "_lake") }

func (s script) own(name string) string { return s.ownSchema() + "." + name }

var ownName = regexp.MustCompile(`\{\w+\}`)

// fill puts the full name of the meta log for {cuts}, and of one of the mirror's objects for any other {name}.
// The arguments go in afterwards, so that braces in them mean nothing.
func (s script) fill(template string, args ...any) string {
	return fmt.Sprintf(ownName.ReplaceAllStringFunc(strings.TrimSpace(template), func(name string) string {
		full := s.own(strings.Trim(name, "{}"))
		if name == "{cuts}" {
			full = s.iceberg(s.Log)
		}
		return strings.ReplaceAll(full, "%", "%%")
	}), args...)
}

func (s script) has(form string) bool { return slices.Contains(s.Forms, form) }

// Plan returns the statements that set up a lake's tables. They may be run again.
func Plan(l Layout, v *iceberg.View) []string {
	s := script{Layout: l, View: v, linked: l.Target.Kind != iceberg.Folder, printed: true}
	statements := slices.Concat([]string{s.volume(), s.integration()}, s.setup())
	for _, name := range s.tables() {
		statements = append(append(statements, s.attach(name)...), s.refresh(name)...)
	}
	statements = slices.Concat(statements, s.readiness(), s.guard())
	for _, c := range v.Changelogs {
		if c.Owner != "" {
			statements = slices.Concat(statements, s.hold(c), s.define(c, nil))
		}
	}
	if s.has(Task) {
		statements = append(append(statements, s.start()...), s.apply())
	}
	return statements
}
