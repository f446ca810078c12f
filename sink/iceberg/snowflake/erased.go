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

// A form that cannot be rebuilt because of a policy must still lose the values of an excluded column.

// isErased reports whether a column of a form belongs to an erased field.
func isErased(c *iceberg.Changelog, column string) bool {
	hasName := func(f iceberg.Field) bool { return strings.EqualFold(f.Name, column) }
	return slices.ContainsFunc(c.Erased, hasName) && !slices.ContainsFunc(c.Fields, hasName)
}

// clearErased sets the excluded columns of a changelog's table to NULL.
func (r *Refresher) clearErased(ctx context.Context, s script, c *iceberg.Changelog) error {
	if c.Erased == nil {
		return nil
	}
	had, _, err := r.describe(ctx, c.Schema, c.StateName)
	for _, name := range had {
		if isErased(c, name) {
			update := fmt.Sprintf("UPDATE %s SET %s = NULL WHERE %[2]s IS NOT NULL", s.name(c.Schema, c.StateName), snowsql.QuoteExact(name))
			err = errors.Join(err, r.session.Run(ctx, update))
		}
	}
	return err
}

// emptyDynamic removes the rows of a dynamic table that has an excluded column. A dynamic table accepts no UPDATE, so
// it is replaced by an empty one with the same columns, policies and grants.
func (r *Refresher) emptyDynamic(ctx context.Context, s script, c *iceberg.Changelog) error {
	if c.Erased == nil || !s.has(Dynamic) {
		return nil
	}
	names, typeOf, err := r.describe(ctx, c.Schema, c.StateName+"$dynamic")
	if err != nil || !slices.ContainsFunc(names, func(name string) bool { return isErased(c, name) }) {
		return err
	}
	var types []string
	for _, name := range names {
		types = append(types, typeOf[name])
	}
	full := s.name(c.Schema, c.StateName+"$dynamic")
	policies, err := snowflake.ReadPolicies(ctx, r.session.DB, ddlKind("DYNAMIC TABLE"), full)
	var header string
	if err == nil {
		header, err = policies.Header(names, types, nil)
	}
	if err == nil {
		noRows := snowflake.SelectNulls(names, types) + " FROM " + s.iceberg(s.Log) + " WHERE FALSE"
		err = r.session.Run(ctx, s.createDynamic(c, header, noRows), s.suspend(c))
	}
	if err != nil {
		return check.Errorf("%s still holds an excluded column: %w", full, err).
			WithFix("grant the role APPLY on its policies and tags, or drop it")
	}
	return nil
}
