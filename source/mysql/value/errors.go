package value

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/check"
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
func (r *Reader) firstError(first error, column int, err error) error {
	if first != nil {
		return first
	}
	if _, isValue := errors.AsType[valueError](err); isValue {
		if slices.Contains(r.opts.Hashed, r.rowIndexes[column]) {
			err = errors.New("holds a value that is not valid for its type")
		}
		return check.WithFix(&UnrepresentableError{r.table.Columns[column].Name, err}, "change that value, or exclude the column")
	}
	return err
}
