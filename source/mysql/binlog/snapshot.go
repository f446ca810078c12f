package binlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

	conn *Conn
	// prober looks for sessions that wait for conn's locks.
	prober   controlConn
	retained retainedLocks
}

// Snapshot begins a snapshot of the tables that selects accepts. On a busy MySQL it holds up their writers for a
// moment.
func (s *Server) Snapshot(ctx context.Context, selects func(ddl.Name) bool) (_ *Snapshot, err error) {
	snap := new(Snapshot)
	snap.prober.connect = s.connectWithoutLockWait
	if snap.conn, err = s.Connect(ctx); err != nil {
		return nil, err
	}
	if s.MariaDB {
		err = snap.beginOnMariaDB(ctx, s, selects)
	} else {
		err = snap.beginOnMySQL(ctx, s, selects)
	}
	if err != nil {
		snap.conn.Close()
		return nil, err
	}
	snap.DDLLookahead = &DDLLookahead{server: s, from: snap.At, existing: map[ddl.Name]bool{}}
	for _, t := range snap.Tables {
		snap.existing[t.Name] = !s.MariaDB // On MariaDB the tables were listed without a lock.
	}
	snap.Origin = envelope.Origin{
		LSN: snap.At.LSN(), CommitLSN: snap.At.LSN(), TimeMicros: time.Now().UnixMicro(),
		Binlog: &envelope.BinlogOrigin{File: snap.At.File, Pos: snap.At.Pos},
	}
	return snap, nil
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

func (s *Snapshot) begin(ctx context.Context) error {
	return s.conn.Exec(ctx, "SET character_set_results = NULL", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
}

// beginOnMariaDB begins the snapshot without a lock, since MariaDB reports a snapshot's binlog position.
func (s *Snapshot) beginOnMariaDB(ctx context.Context, server *Server, selects func(ddl.Name) bool) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	rows, err := s.conn.Query(ctx, "SHOW STATUS LIKE 'binlog_snapshot_%'")
	if err != nil || len(rows) != 2 {
		return errors.Join(errors.New("the server does not tell the position of a snapshot"), err)
	}
	s.At = Position{File: rows[0][1], Server: server.ID}
	if s.At.Pos, err = strconv.ParseUint(rows[1][1], 10, 64); err != nil {
		return err
	}
	if s.At.GTIDs, err = s.conn.Value(ctx, fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", Literal(s.At.File), s.At.Pos)); isDenied(err) {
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
	begun, err := s.beginBetweenCommits(ctx, server)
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
	s.conn.Close()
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
