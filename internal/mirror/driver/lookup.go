package driver

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A LookupFunc calls each for the rows of a mirrored table that a Lookup selects, as the last checkpoint has them. A
// source uses it to learn which rows are gone where its log does not say, as after a cascade or a dropped partition.
//
// It waits until the target has that checkpoint. The values are in the text form of their columns' kinds, as a source
// delivers them, and a row is valid only during its call.
type LookupFunc func(ctx context.Context, lookup Lookup, each func(envelope.Row) error) error

// ErrNoLookup means that the target cannot answer a Lookup, or not in time. The source then takes a re-snapshot.
var ErrNoLookup = errors.New("the target cannot say which rows it has")

// A Lookup selects some rows and columns of a mirrored table.
type Lookup struct {
	// Table identifies the table by its lineage. Columns are the IDs of the columns to return.
	Table   *envelope.Table
	Columns []int
	// A row is selected if it meets every condition in Where, and no condition in Except.
	Where, Except []Condition
}

// A Condition is met by the rows whose values in some columns are in a list, or else in a range.
type Condition struct {
	// Columns are the columns' IDs. Each row below has a value for each of them.
	Columns []int
	// In, unless it is nil, is the list. A NULL in it matches NULL.
	In []envelope.Row
	// The range starts at From, and ends before To. A nil row is no bound, and a row with a NULL is in no range.
	From, To envelope.Row
}
