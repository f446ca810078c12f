// Package history keeps a connector's schema history, which is the DDL of its tables. It uses Debezium's topic or file
// and Debezium's format, so that either can take over from the other. Its Go API is not promised.
package history

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Record is one DDL statement in the history.
type Record struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	// Position is the offset after the statement, or the offset of the snapshot that made the record.
	Position json.RawMessage `json:"position"`
	Millis   int64           `json:"ts_ms"`
	Database string          `json:"databaseName,omitempty"`
	DDL      string          `json:"ddl"`
	// Changes is left empty. Debezium then parses the DDL instead.
	Changes []json.RawMessage `json:"tableChanges"`

	// SQLMode and Charset are Tailrace's own. They hold the session's state, which the statement's text does not show.
	SQLMode uint64 `json:"tailrace_sql_mode,omitempty"`
	Charset string `json:"tailrace_charset,omitempty"`
}

// Store holds the history's records in order.
type Store interface {
	// Read calls each with the JSON of every record.
	Read(ctx context.Context, each func([]byte) error) error
	// Append adds records, and returns once they are durable.
	Append(ctx context.Context, records [][]byte) error
	Close()
}

// History is one connector's schema history, in a store that other connectors may share.
type History struct {
	Store
	// Server is the connector's topic.prefix.
	Server string
}

// Replay calls each with every record of this connector, in order.
func (h History) Replay(ctx context.Context, each func(Record) error) error {
	return h.Read(ctx, func(text []byte) error {
		var r Record
		if err := json.Unmarshal(text, &r); err != nil {
			return check.Errorf("the schema history has a record that is not in Debezium's format: %w", err).
				WithFix("give the connector a topic or a file of its own")
		}
		if r.Source.Server != h.Server || r.DDL == "" {
			return nil
		}
		return each(r)
	})
}

// Add appends records, after filling in their Source and time.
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
