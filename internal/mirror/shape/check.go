package shape

import (
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
)

// Check fails for each rule that matches none of the tables, or cannot apply where it matches. It skips the accepted
// rules, which a mirror has already: DDL in the source must not keep a mirror from starting.
func (r Rules) Check(tables []*envelope.Table, accepted []string) error {
	var problems []error
	for _, rule := range r.filters {
		if !slices.Contains(accepted, rule.text) {
			problems = append(problems, rule.checkAll(tables))
		}
	}
	for _, rule := range r.types {
		if !slices.Contains(accepted, rule.text) {
			problems = append(problems, rule.checkAll(tables))
		}
	}
	return errors.Join(problems...)
}

func (r filterRule) checkAll(tables []*envelope.Table) error {
	if !slices.ContainsFunc(tables, r.matches) {
		return check.Errorf("the row filter's table %s matches no mirrored table", r.table).WithFix("correct the name in --row-filter")
	}
	for _, t := range tables {
		if r.matches(t) {
			if _, err := compileFilter(t, []filterRule{r}, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAll accepts a rule with a wildcard if it applies to any of its columns, since it leaves the others as they are.
func (r typeRule) checkAll(tables []*envelope.Table) error {
	var applies bool
	var problem error
	for _, t := range tables {
		for i, column := range t.Columns {
			if !r.matches(t, column.Name) {
				continue
			}
			if err := r.check(t, i); err != nil {
				problem = check.Errorf("column %s.%s cannot get another type: %w", t, column.Name, err).WithFix("correct %s in --column-types", r.text)
			} else {
				applies = true
			}
		}
	}
	switch {
	case !applies && problem == nil:
		return check.Errorf("%s matches no mirrored column", r.column).WithFix("correct the name in --column-types")
	case applies && pattern.IsWild(r.column):
		return nil
	}
	return problem
}
