package snowflake

import (
	"cmp"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const defaultAnalystRole = "TAILRACE_READER"

// analystGrants returns the SQL that lets a role read the mirror's present and future tables and views. Of the mirror's
// own schema, which holds the staged rows, the role gets two views and nothing else.
func analystGrants(l Layout, tables []*envelope.Table, role string) (driver.Document, error) {
	s, err := newScript(l)
	if err != nil {
		return driver.Document{}, err
	}
	grants := []grant{{"USAGE", "DATABASE " + s.Database}}
	for _, name := range s.TargetSchemas(tables) {
		schema := "SCHEMA " + s.Database + "." + s.Quote(name)
		grants = append(grants, grant{"USAGE", schema})
		// The future objects come first, so that one which is created in between is not missed.
		for _, objects := range []string{"FUTURE TABLES", "FUTURE VIEWS", "ALL TABLES", "ALL VIEWS"} {
			grants = append(grants, grant{"SELECT", objects + " IN " + schema})
		}
	}
	grants = append(grants, grant{"USAGE", "SCHEMA " + s.Schema()},
		grant{"SELECT", "VIEW " + s.Own(warehouse.StatusView)}, grant{"SELECT", "VIEW " + s.Own(warehouse.SchemaChangesView)})

	role = snowsql.Identifier(cmp.Or(role, defaultAnalystRole))
	statements := []string{"CREATE ROLE IF NOT EXISTS " + role}
	for _, g := range grants {
		statements = append(statements, g.to(role))
	}
	return driver.Document{
		Name: "analyst-grants", Purpose: "A role that reads the mirror. Run this once the mirror has been created or has run.",
		Text: strings.Join(statements, ";\n") + ";",
	}, nil
}
