package envelope

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// postgresName is the name of Debezium's connector for Postgres, which a Table stores as an empty Connector.
const postgresName = "postgresql"

// connectors holds every Debezium connector whose records an Encoder can write, by Table.ConnectorName.
// A new database adds an entry here for its source block, and one to formats for each of its own Formats.
var connectors = map[string]connector{
	postgresName: postgresConnector,
	"mysql":      mysqlConnector,
	"mariadb":    mysqlConnector,
}

// A connector describes what differs from one database to another, which is mostly a part of the source block.
type connector struct {
	// sourceFields returns the fields that follow the ones which every connector has.
	sourceFields func(Release) []schemas.Field
	// newOriginWriter returns the writer of those fields for one table.
	newOriginWriter func(*Table, Release) originWriter
	// ignoresColumnCase is set if the database takes a column's name in any letter case.
	ignoresColumnCase bool
}

// IgnoresColumnCase reports whether the table's database takes a column's name in any letter case.
func (t *Table) IgnoresColumnCase() bool { return connectors[t.ConnectorName()].ignoresColumnCase }

// An originWriter writes a database's own part of the source block. It is called for each row, and must not allocate.
type originWriter interface {
	// appendSequence appends the JSON value of the "sequence" field.
	appendSequence(dst []byte, o *Origin) []byte
	// appendFields appends a member for each of the connector's sourceFields, each after a comma.
	appendFields(dst []byte, o *Origin) []byte
}

// connectorOf returns the entry for a table's connector, or an error if there is none.
func connectorOf(t *Table) (connector, error) {
	c, known := connectors[t.ConnectorName()]
	if !known {
		return c, check.Errorf("table %s is from connector %q, whose records this release cannot write", t, t.Connector).
			WithFix("use a release that supports it, since this one has only %s", strings.Join(slices.Sorted(maps.Keys(connectors)), ", "))
	}
	return c, nil
}
