package connector

import (
	"encoding/json"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

const offsetFormat = 1

// offset is what Connect stores for the connector. Ours are a case of Debezium's.
type offset struct {
	File     string `json:"file"`
	Pos      uint64 `json:"pos"`
	GTIDs    string `json:"gtids,omitempty"`
	ServerID uint32 `json:"server_id,omitempty"`
	Seconds  int64  `json:"ts_sec,omitempty"`
	// Events of the first transaction after that have been sent, counted from its BEGIN, and so many Rows of the next.
	Events int `json:"event,omitempty"`
	Rows   int `json:"row,omitempty"`
	// Snapshot is true, or the snapshot's kind, until that is whole.
	Snapshot  any  `json:"snapshot,omitempty"`
	Completed bool `json:"snapshot_completed,omitempty"`

	// Format is 0 in Debezium's offsets.
	Format int    `json:"tailrace,omitempty"`
	Server string `json:"tailrace_server,omitempty"`
	Born   uint32 `json:"tailrace_born,omitempty"`
	// Queries says that Events has counted those with a statement's text, which MariaDB sends only if it is asked.
	Queries bool `json:"tailrace_queries,omitempty"`
	// Hidden is the state of connector.HiddenColumns.
	Hidden string `json:"tailrace_hidden,omitempty"`
	// Unread has the unreadTables. Snapshot is then set too, so that Debezium would take a new one.
	Unread string `json:"tailrace_unread,omitempty"`
}

func offsetAt(p binlog.Position) offset {
	return offset{File: p.File, Pos: p.Pos, GTIDs: p.GTIDs, Format: offsetFormat, Server: p.Server, Born: p.FileCreatedAt}
}

// parseOffset returns the zero offset for nil.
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

// CheckOffset implements connector.Connector.
func (*config) CheckOffset(given []byte) error {
	if o, err := parseOffset(given); err != nil || !o.exists() {
		return errors.New(`it must have the shape of a stored one, such as {"file": "binlog.000007", "pos": 1207}, with its position as a whole number`)
	}
	return nil
}

func (o offset) exists() bool { return o.File != "" }

func (o offset) position() binlog.Position {
	return binlog.Position{File: o.File, Pos: o.Pos, GTIDs: o.GTIDs, Server: o.Server, FileCreatedAt: o.Born}
}

// inSnapshot reports whether it is that of a snapshot's records, and midSnapshot whether the first one was begun and has to start over.
func (o offset) inSnapshot() bool { return o.Snapshot != nil && o.Snapshot != false }
func (o offset) midSnapshot() bool {
	return (o.Snapshot == true || o.Snapshot == "INITIAL") && !o.Completed && o.Unread == ""
}

// countsAlike reports whether its Events are those of a stream. Another server splits the same rows in other ways. Debezium's does not tell.
func (o offset) countsAlike(server string, queries bool) bool {
	return o.Format == 0 || o.Events == 0 || (o.Server == server && o.Queries == queries)
}

// covers reports whether a row of the first transaction's event has been sent.
func (o offset) covers(event, row int) bool {
	return event < o.Events || (event == o.Events && row < o.Rows)
}

func (o offset) encode() []byte {
	text, _ := json.Marshal(o) // nothing in it can fail
	return text
}
