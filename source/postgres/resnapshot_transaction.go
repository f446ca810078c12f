package postgres

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// besideStream is a transaction snapshot on a connection of its own, taken between two streamed transactions.
type besideStream struct {
	reader     *snapshotReader
	visibility pg.Visibility
	origin     envelope.Origin
}

// beginBesideStream takes a transaction snapshot, and makes its catalog the latest. The caller must close it.
func (st *streamer) beginBesideStream(ctx context.Context) (_ *besideStream, err error) {
	conn, err := pg.ConnectBeside(ctx, st.source.conn)
	if err != nil {
		return nil, err
	}
	reached := uint64(st.token.reached)
	b := &besideStream{reader: st.source.newSnapshotReader(conn), origin: envelope.Origin{LSN: reached, CommitLSN: reached}}
	defer func() {
		if err != nil {
			b.close(ctx)
		}
	}()
	if b.visibility, err = st.beginLevelWithStream(ctx, conn); err == nil {
		b.origin.TimeMicros, b.origin.TxID, err = pg.SnapshotOrigin(ctx, conn)
	}
	if err != nil {
		return nil, pg.Classify(err)
	}
	b.reader.Connections = st.source.cfg.CopyConnections
	catalog, err := b.reader.readCatalog(ctx, b.visibility, st.latest)
	if err != nil {
		return nil, pg.Classify(err)
	}
	return b, st.acceptCatalog(ctx, catalog)
}

// yieldUntilClosed returns the function that closes the transaction snapshot. If yields is set, the snapshot ends
// sooner for a statement that waits for it.
func (b *besideStream) yieldUntilClosed(ctx context.Context, yields bool) (closeSnapshot func()) {
	stopYielding := func() {}
	if yields {
		stopYielding = b.reader.yield(ctx)
	}
	return func() {
		stopYielding()
		b.close(context.WithoutCancel(ctx))
	}
}

func (b *besideStream) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pg.CleanupTimeout)
	defer cancel()
	b.reader.CloseWorkers(ctx)
	_ = b.reader.Conn.Close(ctx)
}
