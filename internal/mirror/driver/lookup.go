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
// delivers them, and a row is valid only during its call. A row has a value for each of the Lookup's Columns, in their
// order. ErrNoLookup comes before the first row or not at all, and each may deliver changes and commit them.
//
// It is safe for concurrent use. If the source commits during the call, the rows may be those of that checkpoint.
// The mirror has only the rows that pass the table's row filter, and only the hashes of a hashed column.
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
	// In, unless it is nil, is the list. A NULL in it matches NULL. Text is compared byte by byte, whatever its
	// collation in the source. A list should have at most 10,000 rows.
	In []envelope.Row
	// Loose widens In for a caller that compares text under a collation. The list's texts are then printable ASCII in
	// lower case. A text also meets it if it is in the list once in lower case and without trailing spaces, or if it has
	// any other character than printable ASCII.
	Loose bool
	// The range starts at From, and ends before To. A nil row is no bound, and a row with a NULL is in no range. A
	// bound may have values for the first columns only, and then stands before every row that begins with them.
	From, To envelope.Row
}
