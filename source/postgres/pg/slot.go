package pg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
)

// Slot is the state of a replication slot. The zero Slot does not exist.
type Slot struct {
	Exists             bool
	Plugin, Database   string
	Active, Lost       bool
	Restart, Confirmed pglogrepl.LSN
	// Conflicting is set if a standby has invalidated the slot, which is then Lost too. Synced is set for a standby's
	// copy of a failover slot, and stays set after a promotion.
	Conflicting, Synced bool
}

// Loss says why a slot is Lost.
func (s Slot) Loss(name string) string {
	if s.Conflicting {
		return fmt.Sprintf("the standby invalidated slot %s, because the primary removed catalog rows that the slot needed, or lowered its wal_level (see hot_standby_feedback)", name)
	}
	return fmt.Sprintf("the server removed WAL that slot %s needed (see max_slot_wal_keep_size)", name)
}

// ReadSlot returns the state of a slot, or the zero Slot if there is none of that name.
func ReadSlot(ctx context.Context, conn *pgx.Conn, name string) (Slot, error) {
	found, err := Collect[Slot](ctx, conn, `
		SELECT true, coalesce(plugin, ''), coalesce(database, ''), active, wal_status IS NOT DISTINCT FROM 'lost',
		       coalesce(restart_lsn, '0/0')::text, coalesce(confirmed_flush_lsn, '0/0')::text,
		       to_jsonb(s) @> '{"conflicting": true}', to_jsonb(s) @> '{"synced": true}'
		FROM pg_replication_slots s WHERE slot_name = $1`, name)
	if err != nil {
		return Slot{}, fmt.Errorf("read slot %s: %w", name, err)
	}
	return append(found, Slot{})[0], nil
}

// NewSlot describes a slot to create.
type NewSlot struct {
	Name string
	// Temporary ends the slot with its connection. Failover needs Postgres 17.
	Temporary, Failover bool
}

// TemporarySlot describes a temporary slot with a random name, which tells an operator what the slot is for.
func TemporarySlot(purpose string) NewSlot {
	return NewSlot{Name: "tailrace__" + purpose + "_" + strings.ToLower(rand.Text()[:10]), Temporary: true}
}

// Create creates the slot, which waits for open transactions to end. The exported snapshot shows the database just as
// the slot starts, and can be adopted until the connection is next used.
func (s NewSlot) Create(ctx context.Context, repl *pgconn.PgConn) (start pglogrepl.LSN, snapshot string, err error) {
	options := pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, Temporary: s.Temporary, SnapshotAction: "EXPORT_SNAPSHOT"}
	if s.Failover {
		options.SnapshotAction = "(SNAPSHOT 'export', FAILOVER)"
	}
	created, err := pglogrepl.CreateReplicationSlot(ctx, repl, pgx.Identifier{s.Name}.Sanitize(), "pgoutput", options)
	if err != nil {
		return 0, "", ExplainSlot(s.Name, err)
	}
	start, err = pglogrepl.ParseLSN(created.ConsistentPoint)
	return start, created.SnapshotName, err
}

// ErrNoFreeSlot means that the server has reached max_replication_slots.
var ErrNoFreeSlot = check.Errorf("the source has no free replication slot").
	WithFix("drop an unused one (see pg_replication_slots), or raise max_replication_slots")

// ExplainSlot returns the error to report for a failure to create a slot.
func ExplainSlot(name string, err error) error {
	if HasCode(err, pgerrcode.ConfigurationLimitExceeded) {
		return ErrNoFreeSlot
	}
	// The standby's own wal_level, which the same routine checks, is known to be logical.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Routine == "CheckLogicalDecodingRequirements" {
		return ErrPrimaryNotLogical
	}
	return fmt.Errorf("create slot %s: %w", name, err)
}

// AdoptSnapshot opens a transaction that sees an exported snapshot, or the present if snapshot is empty. It returns the
// transaction's SnapshotOrigin.
func AdoptSnapshot(ctx context.Context, conn *pgx.Conn, snapshot string) (micros int64, xid uint64, err error) {
	begin := beginReading
	if snapshot != "" {
		begin += "; SET TRANSACTION SNAPSHOT " + Literal(snapshot)
	}
	if _, err = conn.Exec(ctx, begin); err == nil {
		micros, xid, err = SnapshotOrigin(ctx, conn)
	}
	if err == nil {
		return micros, xid, nil
	}
	err = fmt.Errorf("adopt the slot's snapshot: %w", err)
	// These mean that the session which exported the snapshot has ended, as in a recovery conflict.
	if HasCode(err, pgerrcode.InvalidParameterValue) || HasCode(err, pgerrcode.UndefinedObject) || HasCode(err, pgerrcode.ObjectNotInPrerequisiteState) {
		err = source.Interrupted(err)
	}
	return 0, 0, err
}

// DropStatement returns the SQL that drops a slot.
func DropStatement(slot string) string {
	return "SELECT pg_drop_replication_slot(" + Literal(slot) + ")"
}
