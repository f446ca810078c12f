package connector

import (
	"encoding/json"
	"errors"
	"math"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
)

const offsetFormat = 1

// offset is what Connect stores for the connector. Each of Tailrace's offsets is also a valid offset for Debezium: lsn
// is always between two transactions, and there is no lsn_proc. Debezium then starts at lsn, and does not search the
// log for its last change.
type offset struct {
	LSN        uint64 `json:"lsn"`
	LastCommit uint64 `json:"lsn_commit,omitempty"`
	TimeMicros int64  `json:"ts_usec,omitempty"`
	// Snapshot is true, or the snapshot's kind, from the snapshot's start until the next change.
	Snapshot  any  `json:"snapshot,omitempty"`
	LastRow   bool `json:"last_snapshot_record,omitempty"`
	Completed bool `json:"snapshot_completed,omitempty"`

	// Debezium can stop at any change. These fields say at which one, and in which transaction.
	Processed   uint64 `json:"lsn_proc,omitempty"`
	AtProcessed int    `json:"lsn_events_processed,omitempty"`
	TxID        uint64 `json:"txId,omitempty"`
	MessageType string `json:"messageType,omitempty"`
	// Collections are the tables of an incremental snapshot that Debezium has yet to finish.
	Collections string `json:"incremental_snapshot_collections,omitempty"`

	// Format is 0 in Debezium's offsets.
	Format int    `json:"tailrace,omitempty"`
	Source string `json:"tailrace_source,omitempty"`
	// Timeline is 0 for a standby, which may be promoted while the connector reads it.
	Timeline int32 `json:"tailrace_timeline,omitempty"`
	// Requested has the pendingSnapshots as JSON in a string, since Connect allows no nesting in an offset.
	Requested string `json:"tailrace_snapshots,omitempty"`
	// Commit is an encoded lastCommit, and Hidden is the encoded state of debezium.HiddenColumns.
	Commit string `json:"tailrace_commit,omitempty"`
	Hidden string `json:"tailrace_hidden,omitempty"`
	// These fields say how much has been sent of the first transaction after LSN.
	PartTxID   uint64 `json:"tailrace_txid,omitempty"`
	PartLSN    uint64 `json:"tailrace_lsn,omitempty"`
	PartAtLast int    `json:"tailrace_lsn_changes,omitempty"`
}

// pendingSnapshots are the snapshots that are not done yet.
type pendingSnapshots struct {
	// Progress is that of the initial snapshot, or else of the first in Blocking.
	Progress    *snapshotProgress    `json:"first,omitempty"`
	Blocking    []debezium.Signal    `json:"blocking,omitempty"`
	Incremental *incrementalProgress `json:"incremental,omitempty"`
	// Backfills are the OIDs of tables that get a snapshot once they are published.
	Backfills []uint32 `json:"backfills,omitempty"`
}

// parseOffset reads a stored offset. For nil, it returns the zero offset.
func parseOffset(stored []byte) (o offset, a pendingSnapshots, err error) {
	if stored != nil {
		err = json.Unmarshal(stored, &o)
	}
	if err == nil && o.Requested != "" {
		err = json.Unmarshal([]byte(o.Requested), &a)
	}
	if err == nil && o.Collections != "" {
		a.Incremental, err = parseDebeziumCollections(o.Collections)
	}
	switch {
	case err != nil:
		return o, a, check.Errorf("the stored offset is damaged: %w", err).WithFix("restore it, or start afresh under another connector name")
	case o.Format > offsetFormat:
		return o, a, check.Errorf("the stored offset has format %d, from a newer Tailrace", o.Format).WithFix("upgrade")
	default:
		return o, a, nil
	}
}

// CheckOffset implements plugin.Connector.
func (*config) CheckOffset(given []byte) error {
	if o, _, err := parseOffset(given); err != nil || !o.exists() {
		return errors.New(`it must have the shape of a stored one, such as {"lsn": 24023128}, with its positions as whole numbers`)
	}
	return nil
}

func (o offset) exists() bool { return o.LSN != 0 || o.Processed != 0 }

// midSnapshot reports whether the initial snapshot was begun and not finished.
func (o offset) midSnapshot() bool {
	return (o.Snapshot == true || o.Snapshot == "INITIAL") && !o.LastRow && !o.Completed
}

// start returns the position at which streaming resumes. For 0, the slot decides.
func (o offset) start() pglogrepl.LSN {
	if o.Processed != 0 {
		return pglogrepl.LSN(o.LastCommit)
	}
	return pglogrepl.LSN(o.LSN)
}

// delivered says which changes of one transaction have been sent: all before the LSN upTo, and atLast of those at that
// LSN. LSNs rise within a transaction, but the rows of a COPY share them.
type delivered struct {
	txID, upTo uint64
	atLast     int
}

// delivered returns what the offset says has been sent of the first transaction. Debezium's last change counts as
// unsent if it may consist of several records, since all those records have the same offset.
func (o offset) delivered() delivered {
	switch {
	case o.Format > 0:
		return delivered{txID: o.PartTxID, upTo: o.PartLSN, atLast: o.PartAtLast}
	case o.Processed == 0:
		return delivered{}
	case o.MessageType == "INSERT":
		return delivered{txID: o.TxID & math.MaxUint32, upTo: o.Processed, atLast: o.AtProcessed}
	default:
		return delivered{txID: o.TxID & math.MaxUint32, upTo: o.Processed}
	}
}

// add counts the next change.
func (d *delivered) add(txID, lsn uint64) {
	if d.txID != txID || d.upTo != lsn {
		*d = delivered{txID: txID, upTo: lsn}
	}
	d.atLast++
}

// covers reports whether a change has been sent. It must be called once for each change, in order.
func (d *delivered) covers(txID, lsn uint64) bool {
	if txID != d.txID || lsn != d.upTo {
		return txID == d.txID && lsn < d.upTo
	}
	d.atLast--
	return d.atLast >= 0
}
