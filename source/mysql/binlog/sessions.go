package binlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/source"
)

// otherSessions is how many sessions a snapshot and its replication stream may need besides those that read rows.
const otherSessions = 4

// A date that is not valid has to be accepted where it bounds a range.
var snapshotSettings = []string{"SET character_set_results = NULL, sql_mode = 'ALLOW_INVALID_DATES'", "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"}

// connect opens the sessions that read rows: the first one, and as many of the others as the server has room for.
func (s *Snapshot) connect(ctx context.Context, server *Server, wanted int) error {
	for wanted = min(wanted, source.MaxSnapshotConnections); len(s.conns) < max(1, wanted); {
		conn, err := server.Connect(ctx)
		if err != nil && len(s.conns) > 0 && ctx.Err() == nil {
			s.keep(max(1, len(s.conns)-otherSessions))
			return nil // Fewer sessions do as well.
		} else if err != nil {
			return err
		}
		s.conns = append(s.conns, conn)
		if len(s.conns) == 1 && wanted > 1 {
			room, err := conn.room(ctx)
			if err != nil && !isServerError(err) {
				return err
			}
			wanted = min(wanted, 1+room)
		}
		if err := conn.Exec(ctx, snapshotSettings...); err != nil {
			return err
		}
	}
	return nil
}

// room returns how many further sessions a snapshot may open. It leaves half of the server's free ones to the
// application.
func (c *Conn) room(ctx context.Context) (int, error) {
	limits, err := c.Query(ctx, `SELECT @@max_connections, @@max_user_connections,
		(SELECT COUNT(*) FROM information_schema.processlist WHERE user = SUBSTRING_INDEX(USER(), '@', 1))`)
	if err != nil {
		return 0, err
	}
	status, err := c.Query(ctx, "SHOW GLOBAL STATUS LIKE 'Threads_connected'")
	if err != nil || len(status) == 0 {
		return 0, err
	}
	count := func(text string) int {
		n, _ := strconv.Atoi(text) // The server sends numbers.
		return n
	}
	free := (count(limits[0][0]) - count(status[0][1])) / 2
	if perUser := count(limits[0][1]); perUser > 0 {
		free = min(free, perUser-count(limits[0][2]))
	}
	return free - otherSessions, nil
}

// keep closes all but the first n sessions.
func (s *Snapshot) keep(n int) {
	for _, conn := range s.conns[n:] {
		conn.Quit()
	}
	s.conns = s.conns[:n]
}

// Connections returns how many connections read a table that has a usable key.
func (s *Snapshot) Connections() int { return len(s.conns) }

// LogIfFewer logs that the snapshot has fewer connections than were wanted, if it has.
func (s *Snapshot) LogIfFewer(ctx context.Context, log *slog.Logger, wanted int) {
	if len(s.conns) < min(wanted, source.MaxSnapshotConnections) {
		log.InfoContext(ctx, "the snapshot has fewer connections, since the server has no room for more, or commits too often",
			"connections", len(s.conns), "wanted", wanted)
	}
}

// begin begins a transaction snapshot in all the sessions at once, in place of any earlier one.
func begin(ctx context.Context, conns []*Conn) error {
	var beginning errgroup.Group
	for _, conn := range conns {
		beginning.Go(func() error { return conn.Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY") })
	}
	return beginning.Wait()
}

// beginAtOnePosition begins the snapshot on MariaDB, which reports the binlog position of each transaction snapshot. If
// commits come between the sessions at every attempt, it keeps those that agree with the first.
func (s *Snapshot) beginAtOnePosition(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		if err := begin(ctx, s.conns); err != nil {
			return err
		}
		var agreeing, others []*Conn
		for i, conn := range s.conns { // The sessions ask in turn, since the server passes the answer through shared memory.
			at, err := conn.snapshotPosition(ctx)
			if err != nil {
				return err
			}
			if i == 0 || at == s.At {
				s.At, agreeing = at, append(agreeing, conn)
			} else {
				others = append(others, conn)
			}
		}
		if others == nil || attempt == samples {
			s.conns = slices.Concat(agreeing, others)
			s.keep(len(agreeing))
			return nil
		}
	}
}

func (c *Conn) snapshotPosition(ctx context.Context) (at Position, err error) {
	rows, err := c.Query(ctx, "SHOW STATUS LIKE 'binlog_snapshot_%'")
	if err != nil || len(rows) != 2 {
		return at, errors.Join(errors.New("the server does not tell the position of a snapshot"), err)
	}
	at.File = rows[0][1]
	if at.Pos, err = strconv.ParseUint(rows[1][1], 10, 64); err != nil {
		return at, fmt.Errorf("read the position of a snapshot: %w", err)
	}
	return at, nil
}
