package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// format is the version of the marks, of State, and of the tables' own columns.
const format = 1

// The marks. Every table has the first two, and the cut and position of its last rows. The rest are the meta log's.
const (
	formatMark = "tailrace.format"
	// mirrorMark is the mirror's name in the meta log, and that table's UUID in a changelog.
	mirrorMark = "tailrace.mirror"
	cutMark    = "tailrace.cut"
	sourceMark = "tailrace.source"
	tokenMark  = "tailrace.position"
	slotMark   = "tailrace.slot"
	writerMark = "tailrace.writer"
	// intentMark is the file of the last cut's State, and stateMark that of the last which is whole.
	intentMark = "tailrace.intent"
	stateMark  = "tailrace.state"
	// draftMark is the file of the last draft.
	draftMark = "tailrace.draft"
)

// redactionsMark is the count of a changelog's Redactions that have been carried out.
const redactionsMark = "tailrace.redactions"

// LogTable is the meta log's name in its namespace.
const LogTable = "cuts"

// logSchema has a row for each changelog that a cut has touched.
var logSchema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "changelog", Type: iceberg.PrimitiveTypes.String, Required: true},
	iceberg.NestedField{ID: 2, Name: "cut", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	iceberg.NestedField{ID: 3, Name: "position", Type: iceberg.PrimitiveTypes.Int64, Required: true, Doc: "The table's state at the cut is that of its rows up to this"},
	iceberg.NestedField{ID: 4, Name: "row_count", Type: iceberg.PrimitiveTypes.Int64, Required: true, Doc: "The changelog has the cut once it has so many rows"},
	iceberg.NestedField{ID: 5, Name: "commit_time", Type: iceberg.PrimitiveTypes.TimestampTz, Required: true, Doc: "That of the cut's last change"},
)

// LogFields returns the meta log's.
func LogFields() []Field { return fieldsOf(logSchema.Fields()) }

// State is a mirror as of one cut.
type State struct {
	Format int   `json:"format"`
	Cut    int64 `json:"cut"`
	// StoredAt is when the cut was made.
	StoredAt time.Time `json:"stored_at,omitzero"`
	// NextPosition is above that of every row so far.
	NextPosition int64 `json:"next_position"`
	// CommitMicros is the time of the last change.
	CommitMicros int64             `json:"commit_micros"`
	Position     envelope.Position `json:"position"`
	Tables       []*envelope.Table `json:"tables"`
	Changelogs   []*Changelog      `json:"changelogs"`
	// Added has an entry for each changelog that the cut touches, by name.
	Added map[string][]dataFile `json:"added"`
}

func (t Target) logName() Name { return Name{t.Log, LogTable} }

func checkFormat(name Name, v *version) error {
	switch n, err := strconv.Atoi(v.Properties()[formatMark]); {
	case err != nil:
		return check.Errorf("the target already has a table %s that Tailrace did not make", name).WithFix("drop or rename it")
	case n > format:
		return check.Errorf("table %s has format %d, and this release reads format %d", name, n, format).WithFix("upgrade Tailrace")
	default:
		return nil
	}
}

func readState(ctx context.Context, f *files, path string) (*State, error) {
	s := &State{Format: format, NextPosition: 1}
	if path == "" {
		return s, nil
	}
	encoded, err := f.read(ctx, path)
	if err == nil {
		err = json.Unmarshal(encoded, s)
	}
	if err != nil {
		return nil, check.Errorf("read the mirror's state: %w", err).
			WithFix("if that file is lost, restore it, or start a new mirror in another place")
	}
	return s, nil
}

func positionOf(v *version) envelope.Position {
	return envelope.Position{Source: v.Properties()[sourceMark], Token: v.Properties()[tokenMark]}
}

func cutOf(v *version) int64 {
	n, _ := strconv.ParseInt(v.Properties()[cutMark], 10, 64)
	return n
}

var errDropped = errors.New("was dropped from the catalog, or rolled back")

func dropped(name Name) error {
	return fmt.Errorf("%w: table %s %w", envelope.ErrNeedsSnapshot, name, errDropped)
}
