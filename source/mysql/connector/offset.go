package connector

import (
	"encoding/json"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

const offsetFormat = 1

// offset is what Connect stores for the connector. Each of Tailrace's offsets is also a valid offset for Debezium.
type offset struct {
	File     string `json:"file"`
	Pos      uint64 `json:"pos"`
	GTIDs    string `json:"gtids,omitempty"`
	ServerID uint32 `json:"server_id,omitempty"`
	Seconds  int64  `json:"ts_sec,omitempty"`
	// Events is how many events of the first transaction after the position have been sent, counted from its BEGIN.
	// Rows is how many rows of the next event have been sent.
	Events int `json:"event,omitempty"`
	Rows   int `json:"row,omitempty"`
	// Snapshot is true, or the snapshot's kind, until the snapshot is complete.
	Snapshot  any  `json:"snapshot,omitempty"`
	Completed bool `json:"snapshot_completed,omitempty"`

	// Format is 0 in Debezium's offsets.
	Format        int    `json:"tailrace,omitempty"`
	Server        string `json:"tailrace_server,omitempty"`
	FileCreatedAt uint32 `json:"tailrace_born,omitempty"`
	// Queries is set if Events includes the events with a statement's text, which MariaDB sends only on request.
	Queries bool `json:"tailrace_queries,omitempty"`
	// Hidden is the encoded state of debezium.HiddenColumns.
	Hidden string `json:"tailrace_hidden,omitempty"`
	// Unread has the encoded unreadTables. Snapshot is then set too, so that Debezium would take a new snapshot.
	Unread string `json:"tailrace_unread,omitempty"`
	// Partial has the encoded partialTables.
	Partial string `json:"tailrace_partial,omitempty"`
	// Selection is set along with Unread, to the config's selection digest.
	Selection string `json:"tailrace_selection,omitempty"`
}

func offsetAt(p binlog.Position) offset {
	return offset{File: p.File, Pos: p.Pos, GTIDs: p.GTIDs, Format: offsetFormat, Server: p.Server, FileCreatedAt: p.FileCreatedAt}
}

// parseOffset reads a stored offset. For nil, it returns the zero offset.
func parseOffset(stored []byte) (o offset, err error) {
	if stored != nil {
		err = json.Unmarshal(stored, &o)
	}
	switch _, isText := o.Snapshot.(string); {
	case err != nil || (stored != nil && !o.exists()) || (!isText && o.Snapshot != nil && o.Snapshot != true && o.Snapshot != false):
		return offset{}, check.Errorf("the stored offset is damaged, or another class's").
			WithFix("restore it, or start afresh under another connector name")
	case o.Format > offsetFormat:
		return o, check.Errorf("the stored offset has format %d, from a newer Tailrace", o.Format).WithFix("upgrade")
	default:
		return o, nil
	}
}

// CheckOffset implements plugin.Connector.
func (*config) CheckOffset(given []byte) error {
	if o, err := parseOffset(given); err != nil || !o.exists() {
		return errors.New(`it must have the shape of a stored one, such as {"file": "binlog.000007", "pos": 1207}, with its position as a whole number`)
	}
	return nil
}

func (o offset) exists() bool { return o.File != "" }

func (o offset) position() binlog.Position {
	return binlog.Position{File: o.File, Pos: o.Pos, GTIDs: o.GTIDs, Server: o.Server, FileCreatedAt: o.FileCreatedAt}
}

// inSnapshot reports whether the offset belongs to a snapshot's records.
func (o offset) inSnapshot() bool { return o.Snapshot != nil && o.Snapshot != false }

// midSnapshot reports whether the initial snapshot was begun and has to start over.
func (o offset) midSnapshot() bool {
	return (o.Snapshot == true || o.Snapshot == "INITIAL") && !o.Completed && o.Unread == ""
}

// countsAlike reports whether the offset's Events count the same events as a new replication stream would. Another
// server splits the same rows into other events. Debezium's offsets do not record how they count, and are trusted.
func (o offset) countsAlike(server string, queries bool) bool {
	return o.Format == 0 || o.Events == 0 || (o.Server == server && o.Queries == queries)
}

// covers reports whether a row of one of the first transaction's events has been sent.
func (o offset) covers(event, row int) bool {
	return event < o.Events || (event == o.Events && row < o.Rows)
}

func (o offset) encode() []byte {
	text, _ := json.Marshal(o) // The value has no type that can fail to marshal.
	return text
}
