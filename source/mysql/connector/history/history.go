// Package history keeps a connector's DDL where Debezium keeps it, and in its format, so that either can take over from the other.
package history

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Record is one statement.
type Record struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	// Position is an offset: that after the statement, or that of a snapshot.
	Position json.RawMessage `json:"position"`
	Millis   int64           `json:"ts_ms"`
	Database string          `json:"databaseName,omitempty"`
	DDL      string          `json:"ddl"`
	// Changes are Debezium's. It reads the DDL in their place.
	Changes []json.RawMessage `json:"tableChanges"`

	// These are ours, for what the statement's text does not tell.
	SQLMode uint64 `json:"tailrace_sql_mode,omitempty"`
	Charset string `json:"tailrace_charset,omitempty"`
}

// A Store holds records in order.
type Store interface {
	// Read calls each with the JSON of all that are there.
	Read(ctx context.Context, each func([]byte) error) error
	// Append returns once they are durable.
	Append(ctx context.Context, records [][]byte) error
	Close()
}

// History is that of one connector, in a store that others may share.
type History struct {
	Store
	// Server is the connector's topic.prefix.
	Server string
}

// Replay calls each with its records.
func (h History) Replay(ctx context.Context, each func(Record) error) error {
	return h.Read(ctx, func(text []byte) error {
		var r Record
		if err := json.Unmarshal(text, &r); err != nil {
			return check.Errorf("the schema history has a record that is none of Debezium's: %w", err).
				WithFix("give the connector a topic or a file of its own")
		}
		if r.Source.Server != h.Server || r.DDL == "" {
			return nil
		}
		return each(r)
	})
}

// Add fills in the records' Source and time.
func (h History) Add(ctx context.Context, records ...Record) (err error) {
	texts := make([][]byte, len(records))
	for i, r := range records {
		r.Source.Server, r.Millis, r.Changes = h.Server, time.Now().UnixMilli(), []json.RawMessage{}
		if texts[i], err = json.Marshal(r); err != nil {
			return err
		}
	}
	return h.Append(ctx, texts)
}
