package driver

import (
	"context"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// FreshnessRecorder is a Session whose target shows up to what time its tables are complete.
type FreshnessRecorder interface {
	// RecordFreshness says that the sink has stored all that the source had committed at a time. It is called between
	// two calls of the sink, and does not block.
	RecordFreshness(completeUntil time.Time)
}

// Cataloger is a Storage that can describe its tables to other tools.
type Cataloger interface {
	// Catalog takes the comments from the given source tables, which may be nil. It changes nothing.
	Catalog(ctx context.Context, sources []*envelope.Table) (Catalog, error)
}

// Catalog is a mirror as the users of its target see it.
type Catalog struct {
	Mirror    string
	Relations []Relation
	// StatusLag is about the most that a Relation's Freshness is behind while the mirror works.
	StatusLag time.Duration
}

// Relation is a table or a view by which users query a mirror.
type Relation struct {
	// Database is quoted.
	Database      string
	Schema, Table Identifier
	Comment       string
	Columns       []RelationColumn
	// Freshness is a query of one value: the time up to which the relation is complete.
	Freshness string
}

// RelationColumn is a column of a Relation.
type RelationColumn struct {
	Identifier
	Type, Comment string
}

// Identifier is a name as a person knows it, and as the target's SQL needs it: in double quotes, and in the stored case.
type Identifier struct{ Name, Quoted string }
