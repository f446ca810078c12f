package warehouse

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
)

// StatusView shows each table's state, its last merge, and the time up to which it is complete. The two times are in
// the table "progress". The transaction that applies batches updates them, and so does a Heartbeat while none come.
const StatusView = "status"

func (p Plan) setUpStatus() []string {
	view := p.inView(p.OwnSchema())
	return []string{
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (slot BIGINT, last_merge %s, complete_until %[2]s)", p.Own("progress"), p.SQLType(timestampType)),
		p.trackProgress(),
		sqlgen.Fill(`
CREATE VIEW IF NOT EXISTS {status} AS
SELECT source_table, target_table, status, reason, last_merge, complete_until FROM {latest}
LEFT JOIN {progress} AS progress ON progress.slot = latest.slot WHERE status <> 'dropped'`,
			"status", p.Own(StatusView), "latest", view.currentTables(), "progress", view.Own("progress")),
	}
}

// trackProgress gives each table of the registry a row in "progress".
func (p Plan) trackProgress() string {
	return fmt.Sprintf("INSERT INTO %s (slot) SELECT DISTINCT slot FROM %s WHERE slot NOT IN (SELECT slot FROM %[1]s)", p.Own("progress"), p.Own("owned"))
}

// forgetProgress deletes the rows of the tables that are gone, since a later table may get the ID of one.
func (p Plan) forgetProgress() string {
	return fmt.Sprintf("DELETE FROM %s WHERE slot NOT IN (SELECT slot FROM %s)", p.Own("progress"), p.Own("owned"))
}

// RecordMerge returns the statement that notes a merge into some tables, given as a list or a query of their IDs.
func (p Plan) RecordMerge(ids string) string {
	return "UPDATE " + p.Own("progress") + " SET last_merge = CURRENT_TIMESTAMP WHERE slot IN (" + ids + ")"
}

// RecordComplete returns the statement that notes a time up to which the tables that follow the source are complete.
// The query gives at most one row, with that time's microseconds as text in the column micros.
func (p Plan) RecordComplete(query string) string {
	return sqlgen.Fill(`
UPDATE {progress} SET complete_until = reached FROM (SELECT {time} AS reached FROM ({query}) AS given) AS known
WHERE (complete_until IS NULL OR complete_until < reached) AND slot IN (SELECT latest.slot FROM {latest} WHERE status = '{following}')`,
		"progress", p.Own("progress"), "time", p.Convert(timestampType, "micros"), "query", query, "latest", p.currentTables(), "following", following)
}

// RecordBeat is RecordComplete for a Beat. It does nothing until the Beat's batch is applied, nor between a migration
// and its layout's first batch, when a table counts as following and still lacks its snapshot.
func (p Plan) RecordBeat(b Beat) string {
	return p.RecordComplete(fmt.Sprintf("SELECT '%d' AS micros FROM %s WHERE applied >= %d AND applied >= layout AND migrating = 0",
		b.CompleteMicros, p.Own("state"), b.Batch))
}

// A Beat says that the batches up to Batch hold all that the source had committed at a time.
type Beat struct{ Batch, CompleteMicros int64 }

// A Heartbeat passes the latest Beat from the goroutine that stages batches to the one that applies them.
type Heartbeat struct{ last atomic.Pointer[Beat] }

// Beat replaces the latest Beat.
func (h *Heartbeat) Beat(batch int64, completeUntil time.Time) {
	h.last.Store(&Beat{batch, completeUntil.UnixMicro()})
}

// LastBeat returns the latest Beat, which is zero if there has been none.
func (h *Heartbeat) LastBeat() Beat {
	if last := h.last.Load(); last != nil {
		return *last
	}
	return Beat{}
}
