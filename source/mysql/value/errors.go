package value

import (
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// valueError is the error for a value that cannot be represented as text. Its message follows the name of the column.
type valueError struct{ error }

// UnrepresentableError is the error for a row with a value that cannot be represented.
type UnrepresentableError struct {
	Column string
	cause  error
}

func (u *UnrepresentableError) Error() string {
	return fmt.Sprintf("column %s %v", u.Column, u.cause)
}

// IsUnrepresentable reports whether an error is, or wraps, an *UnrepresentableError.
func IsUnrepresentable(err error) bool {
	_, is := errors.AsType[*UnrepresentableError](err)
	return is
}

// firstError returns the first error of a row. A row is read to its end in spite of an error, so that its key is known.
func firstError(first error, c *ddl.Column, err error) error {
	if first != nil {
		return first
	}
	if _, isValue := errors.AsType[valueError](err); isValue {
		return check.WithFix(&UnrepresentableError{c.Name, err}, "change that value, or exclude the column")
	}
	return err
}
