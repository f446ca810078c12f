package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// format is the version of the table properties, of State, and of the columns that Tailrace adds.
const format = 2

// These are the table properties that Tailrace sets. Every table has the first two, and the checkpoint and the source
// position of its last rows. Only the meta log has the rest.
const (
	formatProperty = "tailrace.format"
	// mirrorProperty is the mirror's name in the meta log, and the meta log's UUID in a changelog.
	mirrorProperty     = "tailrace.mirror"
	checkpointProperty = "tailrace.cut"
	sourceProperty     = "tailrace.source"
	positionProperty   = "tailrace.position"
	slotProperty       = "tailrace.slot"
	writerProperty     = "tailrace.writer"
	// stateProperty is the State of the last complete checkpoint. intentProperty is that of the next checkpoint from its
	// first step to its last, and is otherwise empty.
	intentProperty = "tailrace.intent"
	stateProperty  = "tailrace.state"
	// partialSnapshotProperty is the last snapshot checkpoint, or empty.
	partialSnapshotProperty = "tailrace.draft"
)

// redactionsProperty counts how many of a changelog's Redactions have been carried out.
const redactionsProperty = "tailrace.redactions"

// LogTable is the meta log's name in its namespace.
const LogTable = "cuts"

// logSchema is the schema of the meta log, which has a row for each changelog that a checkpoint has touched.
var logSchema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "changelog", Type: iceberg.PrimitiveTypes.String, Required: true},
	iceberg.NestedField{ID: 2, Name: "cut", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	iceberg.NestedField{ID: 3, Name: "position", Type: iceberg.PrimitiveTypes.Int64, Required: true, Doc: "The table's state at the cut is that of its rows up to this"},
	iceberg.NestedField{ID: 4, Name: "row_count", Type: iceberg.PrimitiveTypes.Int64, Required: true, Doc: "The changelog has the cut once it has so many rows"},
	iceberg.NestedField{ID: 5, Name: "commit_time", Type: iceberg.PrimitiveTypes.TimestampTz, Required: true, Doc: "That of the cut's last change"},
)

// LogFields returns the fields of the meta log.
func LogFields() []Field { return fieldsOf(logSchema.Fields()) }

// State describes a mirror as of one checkpoint. It is stored in a property of the meta log.
type State struct {
	Format     int   `json:"format"`
	Checkpoint int64 `json:"cut"`
	// StoredAt is when the checkpoint was made.
	StoredAt time.Time `json:"stored_at,omitzero"`
	// NextPosition is greater than the position of every row so far.
	NextPosition int64 `json:"next_position"`
	// CommitMicros is the commit time of the last change.
	CommitMicros int64             `json:"commit_micros"`
	Position     envelope.Position `json:"position"`
	Tables       []*envelope.Table `json:"tables"`
	Changelogs   []*Changelog      `json:"changelogs"`
	// Added has the new files of each changelog that the checkpoint touches, by name. An entry may have no files.
	Added map[string][]dataFile `json:"added"`
	// Incoming has the re-snapshots that can be resumed, and Pending has their files. Both are by lineage.
	Incoming map[string]incomingLineage `json:"incoming,omitempty"`
	Pending  map[string][]dataFile      `json:"held,omitempty"`
}

func (t Target) logName() Name { return Name{t.Log, LogTable} }

func checkFormat(name Name, v *version) error {
	switch n, err := strconv.Atoi(v.Properties()[formatProperty]); {
	case err != nil:
		return check.Errorf("the target already has a table %s that Tailrace did not make", name).WithFix("drop or rename it")
	case n > format:
		return check.Errorf("table %s has format %d, and this release reads format %d", name, n, format).WithFix("upgrade Tailrace")
	default:
		return nil
	}
}

// readState decodes the value of intentProperty or stateProperty.
func readState(ctx context.Context, f *files, property string) (*State, error) {
	s := &State{NextPosition: 1}
	if property != "" {
		if err := decodeProperty(ctx, f, property, s); err != nil {
			return nil, check.Errorf("read the mirror's state: %w", err).
				WithFix("if it is lost, restore it, or start a new mirror in another location")
		}
	}
	s.Format = format
	for _, c := range s.Changelogs {
		c.forgetErasedDefaults() // Format 1 kept them.
	}
	return s, nil
}

func positionOf(v *version) envelope.Position {
	return envelope.Position{Source: v.Properties()[sourceProperty], Token: v.Properties()[positionProperty]}
}

func checkpointOf(v *version) int64 {
	n, _ := strconv.ParseInt(v.Properties()[checkpointProperty], 10, 64)
	return n
}

var errDropped = errors.New("was dropped from the catalog, or rolled back")

func droppedError(name Name) error {
	return fmt.Errorf("%w: table %s %w", envelope.ErrNeedsSnapshot, name, errDropped)
}
