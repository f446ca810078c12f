package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// rehearse makes a change on a probe with the same policies: an empty clone of
// a table, or a view without rows. So Snowflake itself judges the privileges, the
// types of the policies, and the columns that they depend on.
func (w *Warehouse) rehearse(ctx context.Context, r warehouse.Reshaping) (warehouse.Carried, error) {
	carried, err := w.tryOnProbe(ctx, r)
	if refusal, refused := asRefusal(err); refused {
		err = obstacle(r, errors.New(strings.Join(strings.Fields(refusal.Message), " ")))
	}
	return carried, err
}

func obstacle(r warehouse.Reshaping, cause error) error {
	fix := "detach that policy, or mask the column through a tag that has a policy for both types"
	if errors.Is(cause, ErrUnknownPolicy) {
		fix = "grant the role APPLY MASKING POLICY, APPLY ROW ACCESS POLICY and APPLY TAG on the account, or detach them"
	}
	return warehouse.ObstacleError(fmt.Sprintf("%s %s.%s cannot change and keep its policies: %v; %s", strings.ToLower(r.Kind), r.Name.Schema, r.Name.Table, cause, fix))
}

// transientStates are the classes of SQLSTATE for a lost connection, a rollback, a cancellation and an internal error.
var transientStates = []string{"08", "40", "57", "XX"}

// asRefusal returns an error with which Snowflake would answer the same statement again.
func asRefusal(err error) (*gosnowflake.SnowflakeError, bool) {
	refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	return refusal, ok && len(refusal.SQLState) == 5 && !slices.Contains(transientStates, refusal.SQLState[:2])
}

func (w *Warehouse) tryOnProbe(ctx context.Context, r warehouse.Reshaping) (carried warehouse.Carried, err error) {
	policies, err := ReadPolicies(ctx, w.session.DB, r.Kind, r.Name.In(w.script))
	if err != nil {
		return nil, err
	}
	masked, err := w.maskedSuccessors(ctx, r, policies)
	if err != nil || (policies.Empty() && masked == nil) {
		return nil, err
	}
	carried, statements, err := w.script.probe(r, policies)
	if err != nil {
		return nil, obstacle(r, err)
	}
	defer func() {
		err = cmp.Or(w.session.Run(ctx, "DROP "+r.Kind+" IF EXISTS "+r.Probe.In(w.script)), err)
	}()
	if err := w.session.Run(ctx, statements...); err != nil || masked == nil {
		return carried, err
	}
	after, err := w.script.object(r.Kind, r.Probe).MaskedColumns(ctx, w.session.DB)
	for _, c := range masked {
		if err == nil && !slices.Contains(after, strings.ToUpper(c.Name)) {
			err = obstacle(r, fmt.Errorf("no tag of column %s has a masking policy for %s", c.Was, w.script.SQLType(c.Type)))
		}
	}
	return carried, err
}

func (s script) object(kind string, name warehouse.Name) Object {
	return Object{Database: s.Database, Kind: kind, Name: name.In(s)}
}

// maskedSuccessors returns the new columns that replace masked ones.
func (w *Warehouse) maskedSuccessors(ctx context.Context, r warehouse.Reshaping, policies Policies) (masked []warehouse.Successor, err error) {
	successors := map[string]warehouse.Successor{}
	for _, c := range r.Columns {
		if c.New && c.Was != "" {
			successors[strings.ToUpper(c.Was)] = c
		}
	}
	if len(successors) == 0 {
		return nil, nil
	}
	names, err := policies.Masked(ctx, w.session.DB, w.script.object(r.Kind, r.Name), func(column string) bool { return successors[column].New })
	if errors.Is(err, ErrUnknownPolicy) {
		return nil, obstacle(r, err)
	}
	for _, name := range names {
		masked = append(masked, successors[name])
	}
	return masked, err
}

// probe returns the policies that a change carries over, and the statements that try it on the probe.
func (s script) probe(r warehouse.Reshaping, policies Policies) (carried warehouse.Carried, statements []string, err error) {
	var names, types []string
	renamed := map[string]string{}
	for _, name := range r.Ended {
		renamed[strings.ToUpper(name)] = ""
	}
	for _, c := range r.Columns {
		names, types = append(names, strings.ToUpper(c.Name)), append(types, s.SQLType(c.Type))
		renamed[strings.ToUpper(c.Was)] = strings.ToUpper(c.Name)
	}
	probe := r.Probe.In(s)
	if r.Kind == "VIEW" {
		header, err := policies.Header(names, nil, renamed)
		return warehouse.Carried{"": header}, []string{ViewProbe(probe, header, names, types)}, err
	}
	carried = warehouse.Carried{}
	statements = []string{"CREATE OR REPLACE TABLE " + probe + " CLONE " + r.Name.In(s) + " COPY GRANTS", "TRUNCATE TABLE " + probe}
	for _, c := range r.Columns {
		if !c.New {
			continue
		}
		if carried[c.Name], err = spellClauses(policies.columns[strings.ToUpper(c.Was)], names, renamed); err != nil {
			return nil, nil, err
		}
		statements = append(statements, "ALTER TABLE "+probe+" ADD COLUMN IF NOT EXISTS "+s.Quote(c.Name)+" "+s.ColumnType(c.Type)+carried[c.Name])
	}
	// $changes keeps these, but a policy that depends on one would see only NULL from now on.
	for _, name := range r.Ended {
		statements = append(statements, "ALTER TABLE "+probe+" DROP COLUMN IF EXISTS "+s.Quote(name))
	}
	return carried, statements, nil
}
