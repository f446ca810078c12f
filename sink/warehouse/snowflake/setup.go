package snowflake

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

// defaultRole is the role that Setup creates for a target that names no role.
const defaultRole = "TAILRACE"

// Setup returns what an administrator runs once, to give a Config's user all that the mirror needs and no more.
func Setup(cfg Config, l Layout, tables []*envelope.Table, known driver.CloudIDs) ([]string, error) {
	s, err := newScript(l)
	if err != nil {
		return nil, err
	}
	statements, _ := s.adminStatements(snowsql.Identifier(cmp.Or(cfg.role, defaultRole)), snowsql.Identifier(cfg.user), tables, known)
	return statements, nil
}

// A grant is a comma-separated list of privileges on an object. The object is written as its kind and then its name.
type grant struct{ privileges, object string }

func (g grant) to(role string) string {
	return fmt.Sprintf("GRANT %s ON %s TO ROLE %s", g.privileges, g.object, role)
}

// adminStatements returns the statements of Setup, and the grants among them.
func (s script) adminStatements(role, user string, tables []*envelope.Table, known driver.CloudIDs) (statements []string, grants []grant) {
	l := s.layout
	statements = []string{
		"CREATE ROLE IF NOT EXISTS " + role,
		"CREATE USER IF NOT EXISTS " + user + " TYPE = SERVICE DEFAULT_ROLE = " + role,
		"GRANT ROLE " + role + " TO USER " + user,
	}
	grant := func(privileges, object string) {
		g := grant{privileges, object}
		statements, grants = append(statements, g.to(role)), append(grants, g)
	}
	grant("EXECUTE TASK", "ACCOUNT")
	if s.taskWarehouse() == "" {
		grant("EXECUTE MANAGED TASK", "ACCOUNT")
	}
	if l.Warehouse != "" {
		grant("USAGE", "WAREHOUSE "+snowsql.Identifier(l.Warehouse))
	}
	if integration := snowsql.Identifier(l.Integration); s.usesSnowpipe() {
		statements = append(statements, fmt.Sprintf(`CREATE STORAGE INTEGRATION IF NOT EXISTS %s
  TYPE = EXTERNAL_STAGE STORAGE_PROVIDER = 'S3' STORAGE_AWS_ROLE_ARN = %s
  ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = (%s)`, integration, s.Literal(cmp.Or(known.ReaderRole, "<ROLE ARN>")), s.Literal(strings.TrimSuffix(l.Stage.String(), "/")+"/")))
		if !l.Provided {
			grant("USAGE", "INTEGRATION "+integration)
		}
	}
	grant("USAGE", "DATABASE "+s.Database)
	if !l.Provided {
		grant("CREATE SCHEMA", "DATABASE "+s.Database)
	}
	for _, name := range s.TargetSchemas(tables) {
		schema := s.Database + "." + s.Quote(name)
		statements = append(statements, "CREATE SCHEMA IF NOT EXISTS "+schema)
		grant("USAGE, CREATE TABLE, CREATE VIEW", "SCHEMA "+schema)
	}
	if !l.Provided {
		return statements, grants
	}
	statements = append(statements, s.ingestObjects()...)
	grant("USAGE, CREATE TABLE, CREATE VIEW, CREATE STREAM, CREATE TASK", "SCHEMA "+s.Schema())
	grant("USAGE", "FILE FORMAT "+s.Own("json_lines"))
	grant("SELECT, INSERT, DELETE", "TABLE "+s.Own("staging"))
	if s.usesSnowpipe() {
		grant("USAGE", "STAGE "+s.Own("batches"))
		grant("MONITOR", "PIPE "+s.Own("loader"))
	} else {
		grant("READ, WRITE", "STAGE "+s.Own("batches"))
	}
	return statements, grants
}
