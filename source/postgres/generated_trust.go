package postgres

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// untrustedCodeQuery lists what a superuser's evaluation of some generated columns would run, although a lesser role
// can redefine it: functions, and the types that may hold a domain's constraints. Before Postgres 15 an expression's
// dependencies are recorded for its column.
const untrustedCodeQuery = `
WITH RECURSIVE used (class, id, sub) AS (
  SELECT 'pg_class'::regclass::oid, $1::oid, unnest($2::int2[])::int
  UNION
  SELECT 'pg_attrdef'::regclass::oid, oid, 0 FROM pg_attrdef WHERE adrelid = $1 AND adnum = ANY($2)
  UNION
  SELECT refclassid, refobjid, refobjsubid FROM used JOIN pg_depend ON (classid, objid, objsubid) = (class, id, sub)
  WHERE class <> 'pg_class'::regclass OR sub > 0
)
SELECT pg_describe_object(class, id, 0) AS name, rolname::text AS owner
FROM used
LEFT JOIN pg_proc p ON class = 'pg_proc'::regclass AND p.oid = id
LEFT JOIN pg_type t ON class = 'pg_type'::regclass AND t.oid = id AND typtype IN ('d', 'c')
JOIN pg_roles r ON r.oid = coalesce(proowner, typowner)
WHERE current_setting('is_superuser') = 'on' AND NOT rolsuper
ORDER BY 1`

// checkTrusted fails if computing a table's generated columns would run another role's code as a superuser. A read-only
// transaction does not keep such code from reading files or running programs.
func (s *Source) checkTrusted(ctx context.Context, t *table) error {
	var nums []int16
	for _, a := range t.computedAttributes() {
		nums = append(nums, a.Num)
	}
	untrusted, err := pg.Collect[struct{ Name, Owner string }](ctx, s.conn, untrustedCodeQuery, t.OID, nums)
	if err == nil && len(untrusted) > 0 {
		return fmt.Errorf("the mirror's role is a superuser, and the expression uses %s, which role %s can redefine", untrusted[0].Name, untrusted[0].Owner)
	}
	return err
}
