package pg

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Access is what a role may do with a table. RowSecurity is set if row-level security applies to the role.
type Access struct {
	Schema, Name                        string
	SchemaUsable, Readable, RowSecurity bool
}

// ReadAccess returns the Access of the connection's role to the given tables. A grant on some columns counts as
// Readable.
func ReadAccess(ctx context.Context, conn *pgx.Conn, tables []uint32) ([]Access, error) {
	found, err := Collect[Access](ctx, conn, `
		SELECT nspname, relname, has_schema_privilege(n.oid, 'USAGE'), has_any_column_privilege(c.oid, 'SELECT'), row_security_active(c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY($1) ORDER BY 1, 2`, tables)
	if err != nil {
		return nil, fmt.Errorf("read the role's privileges: %w", err)
	}
	return found, nil
}

// Problems returns every reason why the role cannot take a snapshot of the table.
func (a Access) Problems(role string) (problems []error) {
	table, grantee := a.Schema+"."+a.Name, pgx.Identifier{role}.Sanitize()
	if !a.SchemaUsable {
		problems = append(problems, ErrorWithSQL(fmt.Sprintf("role %s may not use the schema of table %s", role, table), check.RunStatement,
			fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s", pgx.Identifier{a.Schema}.Sanitize(), grantee)))
	}
	if !a.Readable {
		problems = append(problems, ErrorWithSQL(fmt.Sprintf("role %s may not read table %s", role, table), check.RunStatement,
			fmt.Sprintf("GRANT SELECT ON %s TO %s", pgx.Identifier{a.Schema, a.Name}.Sanitize(), grantee)))
	}
	if a.RowSecurity {
		problems = append(problems, ErrorWithSQL(fmt.Sprintf("row-level security would hide rows of table %s from the snapshot", table), check.RunStatement,
			"ALTER ROLE "+grantee+" BYPASSRLS"))
	}
	return problems
}

// Publishing is a statement that creates or alters a publication.
type Publishing struct {
	Publication, Statement string
	// Tables are the tables that the statement names. All is set if it is FOR ALL TABLES instead.
	Tables []uint32
	All    bool
}

// publisherQuery allows for managed services, which have no superuser and let their administrators publish all tables.
const publisherQuery = `
SELECT EXISTS (SELECT FROM pg_roles WHERE rolsuper AND rolname = current_user
                  OR rolname IN ('rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin') AND pg_has_role(oid, 'USAGE')),
       has_database_privilege(current_database(), 'CREATE'),
       (SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $1),
       ARRAY(SELECT oid::regclass::text FROM pg_class WHERE oid = ANY($2) AND NOT pg_has_role(relowner, 'USAGE') ORDER BY 1)`

// ForPrimary returns the error for a standby, which cannot run the statement.
func (p Publishing) ForPrimary() error {
	return ErrorWithSQL(fmt.Sprintf("the source is a standby, which cannot set up publication %s", p.Publication),
		"once the tables are in order, have their owner or a superuser run this on the primary: %s", p.Statement)
}

// Check returns the reasons why the connection's role could not run the statement, if any. It only reads the catalog.
func (p Publishing) Check(ctx context.Context, conn *pgx.Conn, s Server) error {
	if s.Standby {
		return p.ForPrimary()
	}
	var administers, creates bool
	var ownsPublication *bool // nil if there is none
	var notOwned, reasons []string
	if err := conn.QueryRow(ctx, publisherQuery, p.Publication, p.Tables).Scan(&administers, &creates, &ownsPublication, &notOwned); err != nil {
		return fmt.Errorf("read who may publish the tables: %w", err)
	}
	if p.All && !administers {
		reasons = append(reasons, "is no superuser, which a publication for all tables requires")
	}
	if ownsPublication != nil && !*ownsPublication {
		reasons = append(reasons, "does not own the publication")
	}
	if len(notOwned) > 0 {
		reasons = append(reasons, fmt.Sprintf("does not own %.300s", strings.Join(notOwned, ", ")))
	}
	fix, statement := "once the tables are in order, have their owner or a superuser run %s", p.Statement
	if ownsPublication == nil && !creates {
		reasons = append(reasons, "lacks CREATE on the database")
		if len(reasons) == 1 {
			fix, statement = check.RunStatement, fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s", pgx.Identifier{s.Database}.Sanitize(), pgx.Identifier{s.Role}.Sanitize())
		}
	}
	if reasons == nil {
		return nil
	}
	return ErrorWithSQL(fmt.Sprintf("role %s cannot set up publication %s: it %s", s.Role, p.Publication, strings.Join(reasons, ", and ")), fix, statement)
}
