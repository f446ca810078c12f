package binlog

import (
	"context"

	"fmt"
	"slices"

	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Snapshot is a set of tables as they were at one position. It is not safe for concurrent use.
type Snapshot struct {
	At     Position
	Origin envelope.Origin
	// Tables are the selected tables, as listed just after At. Any that the DDLLookahead has seen may have been
	// different at At.
	Tables []Listed
	*DDLLookahead
	// RowsPerSecond is 0 for no limit.
	RowsPerSecond int
	// ByPartition has a partitioned table read one partition after another, as Debezium does, and so not by its key.
	ByPartition bool

	// conns read the rows. Each has a transaction snapshot that sees the selected tables as they were at At.
	conns []*Conn
	// prober looks for sessions that wait for their locks.
	prober   controlConn
	retained retainedLocks
}

// Snapshot begins a snapshot of the tables that selects accepts, on up to so many connections. On a busy MySQL it holds
// up the tables' writers for a moment.
func (s *Server) Snapshot(ctx context.Context, selects func(ddl.Name) bool, connections int) (*Snapshot, error) {
	snap := new(Snapshot)
	snap.prober.connect = s.connectWithoutLockWait
	err := snap.connect(ctx, s, connections)
	if err == nil && s.MariaDB {
		err = snap.beginOnMariaDB(ctx, s, selects)
	} else if err == nil {
		err = snap.beginOnMySQL(ctx, s, selects)
	}
	if err != nil {
		snap.keep(0)
		return nil, err
	}
	snap.DDLLookahead = &DDLLookahead{server: s, from: snap.At, existing: map[ddl.Name]bool{}}
	for _, t := range snap.Tables {
		snap.existing[t.Name] = !s.MariaDB // On MariaDB the tables were listed without a lock.
	}
	snap.Origin = SnapshotOrigin(snap.At, time.Now().UnixMicro())
	return snap, nil
}

// SnapshotOrigin returns the origin of the rows of a snapshot that was taken at a position and a time.
func SnapshotOrigin(at Position, timeMicros int64) envelope.Origin {
	return envelope.Origin{LSN: at.LSN(), CommitLSN: at.LSN(), TimeMicros: timeMicros, Binlog: &envelope.BinlogOrigin{File: at.File, Pos: at.Pos}}
}

// connectWithoutLockWait opens a session that waits for a lock as briefly as the server allows.
func (s *Server) connectWithoutLockWait(ctx context.Context) (*Conn, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := conn.Exec(ctx, "SET lock_wait_timeout = 0"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// beginOnMariaDB begins the snapshot without a lock, since MariaDB reports a snapshot's binlog position.
func (s *Snapshot) beginOnMariaDB(ctx context.Context, server *Server, selects func(ddl.Name) bool) error {
	err := s.beginAtOnePosition(ctx)
	if err != nil {
		return err
	}
	s.At.Server = server.ID
	if s.At.GTIDs, err = s.conns[0].Value(ctx, fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", Literal(s.At.File), s.At.Pos)); isDenied(err) {
		return server.Grant("look into the binlog", "REPLICATION CLIENT", "*.*")
	} else if err != nil {
		return err
	}
	s.Tables, err = server.List(ctx, selects)
	return err
}

// beginOnMySQL begins the snapshot, and takes a lock only if the server is never idle for an instant.
func (s *Snapshot) beginOnMySQL(ctx context.Context, server *Server, selects func(ddl.Name) bool) error {
	listed, err := server.List(ctx, selects)
	if err != nil {
		return err
	}
	begun, err := s.beginBetweenCommits(ctx, server, s.conns)
	if err == nil && !begun && len(s.conns) > 1 { // One session needs a shorter moment, and a lock would cost the writers.
		if begun, err = s.beginBetweenCommits(ctx, server, s.conns[:1]); begun {
			s.keep(1)
		}
	}
	if err == nil && !begun {
		err = s.beginUnderLock(ctx, server, listed)
	}
	if err == nil {
		s.Tables, err = server.List(ctx, selects)
	}
	if err == nil && !slices.EqualFunc(s.Tables, listed, func(a, b Listed) bool { return a.Name == b.Name }) {
		return ErrBusy
	}
	return err
}

// Close ends the snapshot's transaction, and closes all its sessions.
func (s *Snapshot) Close() {
	for _, conn := range s.conns {
		conn.Close()
	}
	s.retained.close()
	s.prober.close()
	s.DDLLookahead.Close()
}

// Estimates returns about how many rows each table has, by its name.
func (s *Snapshot) Estimates() map[string]uint64 {
	estimates := map[string]uint64{}
	for _, t := range s.Tables {
		estimates[t.String()] = t.Rows
	}
	return estimates
}
