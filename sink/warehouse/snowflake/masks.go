package snowflake

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// A tag masks only the types that it has a policy for. So when a column gets another type, it is not enough to carry
// its tags over. The change is tried on a probe object, whose masked columns are then compared with the masked columns
// of the real object.

// An Object is a TABLE or a VIEW. Name is its full name. Database and Name are written as in SQL.
type Object struct{ Database, Kind, Name string }

// MaskedColumns returns the columns that have a masking policy, directly or through a tag.
func (o Object) MaskedColumns(ctx context.Context, db *sql.DB) (columns []string, err error) {
	query := fmt.Sprintf(`SELECT ref_column_name FROM TABLE(%s.information_schema.policy_references(REF_ENTITY_NAME => %s, REF_ENTITY_DOMAIN => %s))
WHERE policy_kind = 'MASKING_POLICY'`, o.Database, snowsql.Literal(o.Name), snowsql.Literal(o.Kind))
	var result records
	if err := runQuery(ctx, db, query, &result); err != nil {
		return nil, warehouse.StatementFailed(query, err)
	}
	for _, row := range result.rows {
		columns = append(columns, row["ref_column_name"])
	}
	return columns, nil
}

// Masked returns the chosen columns that are masked in o, the object that the policies were read from. If the role may
// not list policies, Masked returns no columns, or ErrUnknownPolicy if a tag may mask a chosen column.
func (p Policies) Masked(ctx context.Context, db *sql.DB, o Object, chosen func(column string) bool) (masked []string, err error) {
	columns, err := o.MaskedColumns(ctx, db)
	if _, permanent := asPermanentError(err); permanent {
		tagged := slices.ContainsFunc(p.object, clause.isTag)
		for column, clauses := range p.columns {
			tagged = tagged || (chosen(column) && slices.ContainsFunc(clauses, clause.isTag))
		}
		if tagged {
			return nil, ErrUnknownPolicy
		}
		return nil, nil
	}
	for _, column := range columns {
		if chosen(column) {
			masked = append(masked, column)
		}
	}
	return masked, err
}

// ViewProbe returns the statement that creates a view with a Header and no data.
func ViewProbe(fullName, header string, columns, types []string) string {
	return "CREATE OR REPLACE VIEW " + fullName + header + " AS\n" + SelectNulls(columns, types)
}

// SelectNulls returns a query whose columns have the given names and types, and no values.
func SelectNulls(columns, types []string) string {
	nulls := make([]string, len(columns))
	for i, name := range columns {
		nulls[i] = "NULL::" + types[i] + " AS " + snowsql.QuoteExact(name)
	}
	return "SELECT " + strings.Join(nulls, ", ")
}
