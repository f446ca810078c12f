package connector

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// pgoutput fails on a change that is older than a publication which it reads. So a publication of inserts that is added
// beside an older publication publishes nothing until every older transaction has ended. Its comment then records the
// position of the log, and only after that is a table moved into it. Each connector that shares the publications,
// however far behind it is, begins to read the new one at exactly that position.

// insertsReader is the part of a task that adds the publication of inserts, and begins to read it.
type insertsReader struct {
	// insertsXID is a transaction that began after the publication was made.
	insertsXID int64
	// hasInserts is set if the publication exists, and readsInserts if the replication stream reads it.
	hasInserts, readsInserts bool
	// insertsAfter is a position up to which the replication stream is known not to need the publication.
	insertsAfter pglogrepl.LSN
}

// insertsComment returns the text before the position in the publication's comment. It names the server, since a dump
// copies the comment to a server with another log.
func (t *task) insertsComment() string { return "Tailrace reads this on " + t.identity + " from " }

// readableFrom returns the position at which a replication stream begins to read a publication of inserts. The position
// is 0 if that publication was created together with the main one.
func (t *task) readableFrom(inserts publicationState) pglogrepl.LSN {
	position, ours := strings.CutPrefix(inserts.Comment, t.insertsComment())
	if from, err := pglogrepl.ParseLSN(position); ours && err == nil {
		return from
	}
	return 0
}

// addInserts adds a publication of inserts beside a filtered publication that Debezium or the user has created. It
// reports whether it has to wait for older transactions, and must then be called again.
func (t *task) addInserts(ctx context.Context, p *publications) (waiting bool, err error) {
	if !t.managesTables(*p) || t.server.Standby || p.inserts.Active {
		return false, nil
	}
	if !p.inserts.exists() {
		if may, err := t.mayCreate(ctx); !may {
			return false, err
		}
		if done, err := t.tryDDL(ctx, t.createInserts("", "", p.main.ViaRoot)); !done {
			return false, err
		}
		t.insertsXID = 0
	}
	if t.insertsXID == 0 {
		if err := t.conn.QueryRow(ctx, `SELECT pg_current_xact_id()::text::bigint`).Scan(&t.insertsXID); err != nil {
			return false, err
		}
	}
	var from pglogrepl.LSN
	err = t.conn.QueryRow(ctx, `SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint <= $1, pg_current_wal_insert_lsn()::text`,
		t.insertsXID).Scan(&waiting, &from)
	if err == nil { // If the publication is still not active, no other connector has moved a table before that position.
		*p, err = t.readPublications(ctx)
	}
	if err != nil || p.inserts.Active || waiting {
		return waiting, err
	}
	name := pgx.Identifier{t.publication.insertsName()}.Sanitize()
	statement := fmt.Sprintf("ALTER PUBLICATION %s SET (publish = '%s'); COMMENT ON PUBLICATION %[1]s IS %[3]s",
		name, insertOperations, pg.Literal(t.insertsComment()+from.String()))
	p.inserts.Active, err = t.tryDDL(ctx, statement)
	return false, err
}

// awaitInserts calls addInserts until it is done. It is for a connector that has no slot yet, since creating one would
// wait for the same transactions.
func (t *task) awaitInserts(ctx context.Context, p *publications) error {
	for {
		if waiting, err := t.addInserts(ctx, p); err != nil || !waiting {
			return err
		}
		t.Alive()
		if err := t.Sleep(200 * time.Millisecond); err != nil {
			return err
		}
	}
}

// switchToInserts is called before each message. If the message is the first past the position from which the
// publication of inserts is to be read, the replication stream is restarted there, and the caller must discard the
// message.
func (t *task) switchToInserts(ctx context.Context, m *pg.Message) (switched bool, err error) {
	position := m.Reached
	if m.Kind == pg.Begin {
		position = pglogrepl.LSN(t.origin.CommitLSN) + 1
	}
	if !t.hasInserts || t.readsInserts || m.Kind == pg.Commit || position <= t.insertsAfter {
		return false, nil
	}
	end, err := t.logEnd(ctx)
	if err != nil {
		return false, pg.Classify(err)
	}
	p, err := t.readPublications(ctx)
	switch from := t.readableFrom(p.inserts); {
	case err != nil:
		return false, pg.Classify(err)
	case !p.inserts.Active:
		t.insertsAfter = end
	case position <= from:
		t.insertsAfter = from
	default:
		t.skipTo(from)
		return true, t.restartStream(ctx)
	}
	return false, nil
}
