package envelope

import (
	"bytes"
	"fmt"
	"strings"
)

// Op says what a change does. The values are Debezium's letters.
type Op byte

// The operations.
const (
	Read     Op = 'r' // a row that a snapshot has read
	Create   Op = 'c'
	Update   Op = 'u'
	Delete   Op = 'd'
	Truncate Op = 't' // every earlier row of the table is gone
)

// State says whether a Value holds anything.
type State byte

// The states of a Value.
const (
	Null State = iota
	Present
	// Absent is a value that the source did not send. In a new row, it is a value that the update left unchanged, and
	// that value is never NULL. In an old row, it is unknown.
	Absent
)

// Value is one column of one row.
type Value struct {
	State State
	// Text holds a Present value, in the text form of its column's Kind.
	Text []byte
}

// Row has one Value for each column of its table.
type Row []Value

// Change is one operation on one table. Its rows borrow the source's buffers, so a receiver that keeps them after the
// call must copy them.
type Change struct {
	Table *Table
	Op    Op
	// Seq orders the changes of one run of a source, from 0. Between two
	// commits, changes may arrive in any order; only Seq tells which came first.
	Seq uint64
	// Before is the old row of a Delete, and of an Update if the source knows it. It holds at least the key. It is
	// never nil if the key has changed, or if the table has no key.
	Before Row
	// After is the new row of a Read, Create or Update. Its key is never Absent.
	After  Row
	Origin Origin
}

// Origin places a change in the source's log, for Debezium's source block and for the changelogs. Changes are put in
// order by their Seq, and never by their Origin.
type Origin struct {
	// LSN is an ordinal that the source assigns to the change's own place in its log. Only that source can interpret
	// the number. Postgres uses its WAL position, MySQL the binlog file's number above 40 bits of position in the
	// file, and a source of topics the record's offset. A log whose positions do not fit 64 bits needs a field of its
	// own beside the ordinal, as Binlog is.
	LSN uint64 `json:"lsn"`
	// CommitLSN is the ordinal that the source assigns to the change's transaction, on the same scale as LSN. It is
	// the same for all the changes of one transaction, and tells them from those of the transactions around it.
	CommitLSN uint64 `json:"commit_lsn"`
	// PriorLSN is the ordinal at which the transaction before this one ended, or 0 if that is not known.
	PriorLSN uint64 `json:"prior_lsn"`
	TxID     uint64 `json:"tx_id"`
	// TimeMicros is the time of the commit or of the snapshot, in microseconds since 1970.
	TimeMicros int64        `json:"time_micros"`
	Snapshot   SnapshotMark `json:"snapshot"`

	// Xmin is the oldest transaction that Postgres retains for the slot, or 0 if that is not known.
	Xmin uint64 `json:"xmin,omitempty"`
	// Upstream names the server from which Postgres itself replicated the change, if there is one. UpstreamLSN is
	// where the change committed on that server.
	Upstream    string `json:"upstream,omitempty"`
	UpstreamLSN uint64 `json:"upstream_lsn,omitempty"`
	// Binlog is set only by MySQL and MariaDB, and a Decoder does not restore it. It is borrowed, as rows are.
	Binlog *BinlogOrigin `json:"-"`
}

// SnapshotMark says where in a snapshot a Read stands.
type SnapshotMark byte

// The snapshot marks. Every change that is not a Read has the mark Streamed.
const (
	Streamed SnapshotMark = iota
	InSnapshot
	FirstInSnapshot
	FirstInTable
	LastInTable
	LastInSnapshot
	Incremental // read in a chunk of an incremental snapshot, while streaming continued
)

// KeyChanged reports whether the change is an Update that moves a row to
// another key.
func (c *Change) KeyChanged() bool {
	if c.Op != Update || c.Before == nil {
		return false
	}
	for _, i := range c.Table.Key {
		if !bytes.Equal(c.Before[i].Text, c.After[i].Text) {
			return true
		}
	}
	return false
}

// String names the table and the row's key, for messages.
func (c *Change) String() string {
	row := c.After
	if row == nil {
		row = c.Before
	}
	if row == nil || len(c.Table.Key) == 0 {
		return "table " + c.Table.String()
	}
	parts := make([]string, len(c.Table.Key))
	for n, i := range c.Table.Key {
		parts[n] = fmt.Sprintf("%s=%.80s", c.Table.Columns[i].Name, row[i].Text)
	}
	return fmt.Sprintf("table %s, key %s", c.Table, strings.Join(parts, " "))
}
