package connector

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// lastCommit identifies the last transaction before an offset.
//
// A server that is restored from a disk snapshot keeps its identity and its
// slots, and reuses LSNs for other transactions. Its slot is back where it was,
// so the log from there to the offset must end with this transaction.
type lastCommit struct {
	end pglogrepl.LSN
	// micros is the transaction's commit time. If it is 0, all that is known is that no transaction lies between end
	// and the offset.
	micros int64
}

const lastCommitLayout = "%d %d@%d"

// encode returns the text for an offset. The text includes the offset's position, so that it does not apply to an
// offset that a user has moved.
func (c lastCommit) encode(reached pglogrepl.LSN) string {
	return fmt.Sprintf(lastCommitLayout, uint64(reached), uint64(c.end), c.micros)
}

// lastCommit returns the last transaction before the offset. Debezium's offsets give only its position.
func (o offset) lastCommit() lastCommit {
	var reached, end uint64
	var micros int64
	if _, err := fmt.Sscanf(o.Commit, lastCommitLayout, &reached, &end, &micros); err != nil || reached != o.LSN {
		return lastCommit{end: o.start()}
	}
	return lastCommit{end: pglogrepl.LSN(end), micros: micros}
}

// skipTo moves the position past a part of the log that the connector does not read.
func (t *task) skipTo(position pglogrepl.LSN) {
	if position > t.reached {
		t.reached, t.last = position, lastCommit{end: position}
	}
}

// findRestore reads the log from the slot up to the offset. If that is not the log that was sent, it returns the
// reason, and otherwise "". It sends nothing, and does not move the slot.
func (t *task) findRestore(ctx context.Context, slot pg.Slot) (string, error) {
	if slot.Plugin != "pgoutput" || slot.Confirmed >= t.reached || t.last == (lastCommit{end: t.reached}) {
		return "", nil
	}
	agrees, err := t.replay(ctx, slot)
	switch {
	case pg.HasCode(err, pgerrcode.UndefinedObject): // The publication is younger than the slot's position.
		return "", nil
	case err != nil || agrees:
		return "", err
	default:
		return fmt.Sprintf("the source's log up to %s is not the one that was sent, as after a restore", t.reached), nil
	}
}

// replay reports whether the last transaction before the offset is the one that the offset names.
func (t *task) replay(ctx context.Context, slot pg.Slot) (agrees bool, err error) {
	repl, err := pg.ConnectForReplication(t.Stop, t.address)
	if err != nil {
		return false, err
	}
	defer disconnect(repl)
	options, err := t.streamOptions(ctx)
	if err != nil {
		return false, err
	}
	options.From, options.Confirmed = 0, new(atomic.Uint64)
	stream, err := pg.StartStream(t.Stop, repl, options)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	agrees = slot.Confirmed >= t.last.end || t.last.micros == 0
	for {
		m, err := stream.Next(t.Stop)
		if err != nil {
			return false, err
		}
		t.Alive()
		if m.Kind == pg.Commit && (t.last.micros != 0 || m.Reached > t.last.end) {
			agrees = t.last == lastCommit{end: m.Reached, micros: stream.Origin.TimeMicros}
		}
		if m.Reached >= t.reached || (m.Kind == pg.Begin && pglogrepl.LSN(stream.Origin.CommitLSN) >= t.reached) {
			return agrees, nil
		}
	}
}
