package snowflake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// Forms that a policy keeps from being rebuilt must still lose the values of an excluded column.

// isErased reports whether a column of a form is that of an erased field.
func isErased(c *iceberg.Changelog, column string) bool {
	hasName := func(f iceberg.Field) bool { return strings.EqualFold(f.Name, column) }
	return slices.ContainsFunc(c.Erased, hasName) && !slices.ContainsFunc(c.Fields, hasName)
}

// clearErased sets the excluded columns of a changelog's table to NULL.
func (k *Refresher) clearErased(ctx context.Context, s script, c *iceberg.Changelog) error {
	if c.Erased == nil {
		return nil
	}
	had, _, err := k.describe(ctx, c.Schema, c.State)
	for _, name := range had {
		if isErased(c, name) {
			err = errors.Join(err, k.session.Run(ctx, fmt.Sprintf("UPDATE %s SET %s = NULL WHERE %[2]s IS NOT NULL", s.name(c.Schema, c.State), snowsql.Exactly(name))))
		}
	}
	return err
}

// emptyDynamic removes the rows of a dynamic table that has an excluded column. Such a table takes
// no UPDATE, so it is replaced by one without rows that has the same columns, policies and grants.
func (k *Refresher) emptyDynamic(ctx context.Context, s script, c *iceberg.Changelog) error {
	if c.Erased == nil || !s.has(Dynamic) {
		return nil
	}
	names, typeOf, err := k.describe(ctx, c.Schema, c.State+"$dynamic")
	if err != nil || !slices.ContainsFunc(names, func(name string) bool { return isErased(c, name) }) {
		return err
	}
	var types []string
	for _, name := range names {
		types = append(types, typeOf[name])
	}
	full := s.name(c.Schema, c.State+"$dynamic")
	policies, err := snowflake.ReadPolicies(ctx, k.session.DB, ddlKind("DYNAMIC TABLE"), full)
	var header string
	if err == nil {
		header, err = policies.Header(names, types, nil)
	}
	if err == nil {
		err = k.session.Run(ctx, s.createDynamic(c, header, snowflake.SelectNulls(names, types)+" FROM "+s.iceberg(s.Log)+" WHERE FALSE"), s.suspend(c))
	}
	if err != nil {
		return check.Errorf("%s still holds an excluded column: %w", full, err).
			WithFix("grant the role APPLY on its policies and tags, or drop it")
	}
	return nil
}
