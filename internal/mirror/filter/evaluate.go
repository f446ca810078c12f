package filter

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A Truth is a value of SQL's three-valued logic. AND takes the least of its operands, and OR the greatest.
type Truth int8

// The truth values.
const (
	False   Truth = -1
	Unknown Truth = 0
	True    Truth = 1
)

func truthOf(is bool) Truth {
	if is {
		return True
	}
	return False
}

// A Predicate evaluates a condition on a row. The columns that the condition tests must not be Absent.
type Predicate func(envelope.Row) Truth

// Compile returns the condition's Predicate for rows with the given columns. indexes has the index of each of the
// condition's Columns.
func (c *Condition) Compile(columns []envelope.Column, indexes map[Name]int) (Predicate, error) {
	if c.operands == nil {
		return c.compileTest(columns[indexes[c.column]], indexes[c.column])
	}
	operands := make([]Predicate, len(c.operands))
	for i, operand := range c.operands {
		var err error
		if operands[i], err = operand.Compile(columns, indexes); err != nil {
			return nil, err
		}
	}
	return func(row envelope.Row) Truth {
		result := operands[0](row)
		if c.op == not {
			return -result
		}
		for _, operand := range operands[1:] {
			if c.op == and {
				result = min(result, operand(row))
			} else {
				result = max(result, operand(row))
			}
		}
		return result
	}, nil
}

func (c *Condition) compileTest(column envelope.Column, index int) (Predicate, error) {
	if c.op == isNull {
		return func(row envelope.Row) Truth { return truthOf(row[index].State == envelope.Null) }, nil
	}
	for _, literal := range c.literals {
		if labels := column.Hints.Labels; c.op != like && column.Hints.Format == envelope.Enum && labels != nil && !slices.Contains(labels, literal) {
			return nil, fmt.Errorf("the enum of column %s has no label %.40q", column.Name, literal)
		}
	}
	test, err := c.valueTest(column.Type)
	if err != nil {
		return nil, fmt.Errorf("column %s has the type %s, %w", column.Name, column.Type.Native, err)
	}
	return func(row envelope.Row) Truth {
		if row[index].State == envelope.Null {
			return Unknown
		}
		return truthOf(test(row[index].Text))
	}, nil
}
