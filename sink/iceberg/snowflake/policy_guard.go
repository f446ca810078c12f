package snowflake

import (
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

// policyGuard returns the statements that stop a printed plan before it replaces a form that has a policy or a tag.
// They use GET_DDL, which also shows the policies and tags that the role may not see.
func (s script) policyGuard() (statements []string) {
	// A name that contains $$ must not end the block.
	literal := func(text string) string { return strings.ReplaceAll(snowsql.Literal(text), "$$", `$\x24`) }
	for _, c := range s.Changelogs {
		var checks strings.Builder
		for i, o := range objects {
			if c.Owner == "" || !s.has(o.form) {
				continue
			}
			listing := snowsql.Identifier(s.Database) + ".information_schema.tables"
			if o.kind == "VIEW" {
				listing = snowsql.Identifier(s.Database) + ".information_schema.views"
			}
			fmt.Fprintf(&checks, `
  LET missing%[1]d INTEGER := (SELECT 1 - COUNT(*) FROM %[2]s WHERE table_schema = %[3]s AND table_name = %[4]s);
  IF (missing%[1]d = 0) THEN
    LET attached%[1]d INTEGER := (SELECT REGEXP_COUNT(GET_DDL('%[5]s', %[6]s), 'WITH ([A-Z ]+ POLICY|TAG) '));
    IF (attached%[1]d > 0) THEN RAISE governed; END IF;
  END IF;`, i, listing, literal(strings.ToUpper(c.Schema)), literal(strings.ToUpper(c.StateName+o.suffix)),
				ddlKind(o.kind), literal(s.name(c.Schema, c.StateName+o.suffix)))
		}
		if checks.Len() > 0 {
			statements = append(statements, `EXECUTE IMMEDIATE $$
DECLARE
  governed EXCEPTION (-20001, 'A table or view that this plan replaces has a policy or a tag, which it would lose. Use tailrace mirror run --snowflake, which keeps them.');
BEGIN`+checks.String()+"\nEND;\n$$")
		}
	}
	return statements
}
