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

// offset is what Connect stores for the connector. Ours are a case of
// Debezium's: lsn is always between two transactions, and there is no lsn_proc,
// which makes Debezium start at lsn and search for nothing.
type offset struct {
	LSN        uint64 `json:"lsn"`
	LastCommit uint64 `json:"lsn_commit,omitempty"`
	TimeMicros int64  `json:"ts_usec,omitempty"`
	// Snapshot is true, or the snapshot's kind, from its start until the next change.
	Snapshot  any  `json:"snapshot,omitempty"`
	LastRow   bool `json:"last_snapshot_record,omitempty"`
	Completed bool `json:"snapshot_completed,omitempty"`

	// Debezium stops anywhere, and these say where in which transaction.
	Processed   uint64 `json:"lsn_proc,omitempty"`
	AtProcessed int    `json:"lsn_events_processed,omitempty"`
	TxID        uint64 `json:"txId,omitempty"`
	MessageType string `json:"messageType,omitempty"`
	// Collections are the tables of an incremental snapshot that Debezium has yet to finish.
	Collections string `json:"incremental_snapshot_collections,omitempty"`

	// Format is 0 in Debezium's offsets.
	Format int    `json:"tailrace,omitempty"`
	Source string `json:"tailrace_source,omitempty"`
	// Timeline is 0 for a standby, which may be promoted under a stream.
	Timeline int32 `json:"tailrace_timeline,omitempty"`
	// Requested is an agenda as JSON, since Connect allows an offset no nesting.
	Requested string `json:"tailrace_snapshots,omitempty"`
	// Commit is an encoded lastCommit, and Hidden an encoded connector.HiddenColumns.
	Commit string `json:"tailrace_commit,omitempty"`
	Hidden string `json:"tailrace_hidden,omitempty"`
	// These say how much has been sent of the first transaction after LSN.
	PartTxID   uint64 `json:"tailrace_txid,omitempty"`
	PartLSN    uint64 `json:"tailrace_lsn,omitempty"`
	PartAtLast int    `json:"tailrace_lsn_changes,omitempty"`
}

// agenda is the snapshots that are not done yet.
type agenda struct {
	First       *bookmark         `json:"first,omitempty"`
	Blocking    []debezium.Signal `json:"blocking,omitempty"`
	Incremental *progress         `json:"incremental,omitempty"`
	// Backfills are the OIDs of tables that get a snapshot once they are published.
	Backfills []uint32 `json:"backfills,omitempty"`
}

// parseOffset returns the zero offset for nil.
func parseOffset(stored []byte) (o offset, a agenda, err error) {
	if stored != nil {
		err = json.Unmarshal(stored, &o)
	}
	if err == nil && o.Requested != "" {
		err = json.Unmarshal([]byte(o.Requested), &a)
	}
	if err == nil && o.Collections != "" {
		a.Incremental, err = takeOver(o.Collections)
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

// CheckOffset implements connector.Connector.
func (*config) CheckOffset(given []byte) error {
	if o, _, err := parseOffset(given); err != nil || !o.exists() {
		return errors.New(`it must have the shape of a stored one, such as {"lsn": 24023128}, with its positions as whole numbers`)
	}
	return nil
}

func (o offset) exists() bool { return o.LSN != 0 || o.Processed != 0 }

// midSnapshot reports whether the first snapshot was begun and not finished.
func (o offset) midSnapshot() bool {
	return (o.Snapshot == true || o.Snapshot == "INITIAL") && !o.LastRow && !o.Completed
}

// start is where the stream resumes. For 0, the slot decides.
func (o offset) start() pglogrepl.LSN {
	if o.Processed != 0 {
		return pglogrepl.LSN(o.LastCommit)
	}
	return pglogrepl.LSN(o.LSN)
}

// delivered tells which changes of one transaction have been sent: those
// before an LSN, and so many at it. Within a transaction LSNs do rise, but the
// rows of a COPY share them.
type delivered struct {
	txID, upTo uint64
	atLast     int
}

// delivered counts as unsent a last change of Debezium's that may be several
// records, since they all have its offset.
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

// covers takes the changes in order, and reports whether each has been sent.
func (d *delivered) covers(txID, lsn uint64) bool {
	if txID != d.txID || lsn != d.upTo {
		return txID == d.txID && lsn < d.upTo
	}
	d.atLast--
	return d.atLast >= 0
}
