package binlog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// retainedLocks are the metadata locks of a snapshot on MariaDB, which releases none before the transaction ends while
// its binlog is on. So every table that has been read is probed until Close, and if DDL waits for one, the whole
// snapshot ends.
type retainedLocks struct {
	stop     context.CancelFunc // nil until there is a lock
	watching sync.WaitGroup

	mu     sync.Mutex
	probes []string // a subquery for each table
	ended  error    // why the snapshot was ended, if it was
}

// retain adds a table that the snapshot has locked. from is the table as a FROM clause names it.
func (s *Snapshot) retain(ctx context.Context, from string) {
	r := &s.retained
	r.mu.Lock()
	defer r.mu.Unlock()
	r.probes = append(r.probes, "(SELECT 1 FROM "+from+" LIMIT 0)")
	if r.stop == nil {
		ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
		r.watching.Go(func() { s.watchRetained(ctx) })
	}
}

func (s *Snapshot) watchRetained(ctx context.Context) {
	r := &s.retained
	var err error
	for pause := probeInterval; err == nil; {
		if retry.Sleep(ctx, pause) != nil {
			return
		}
		began := time.Now()
		err = s.probeRetained(ctx)
		pause = min(max(probeInterval, 4*time.Since(began)), time.Second) // Thousands of tables must not keep the server busy.
	}
	if isServerError(err) {
		err = ErrYielded
	}
	r.mu.Lock()
	r.ended = err
	r.mu.Unlock()
	for _, conn := range s.conns { // The server notices a closed socket only when it next uses that.
		_, _ = s.prober.query(ctx, fmt.Sprint("KILL CONNECTION ", conn.client.GetConnectionID()))
		conn.Close()
	}
}

func (s *Snapshot) probeRetained(ctx context.Context) error {
	const tablesAtOnce = 200
	s.retained.mu.Lock()
	probes := s.retained.probes
	s.retained.mu.Unlock()
	for some := range slices.Chunk(probes, tablesAtOnce) {
		if _, err := s.prober.query(ctx, "DO "+strings.Join(some, ", ")); err != nil {
			return err
		}
	}
	return nil
}

// explain replaces the error of a session that watchRetained has ended with the reason for that.
func (r *retainedLocks) explain(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.ended != nil {
		return r.ended
	}
	return err
}

func (r *retainedLocks) close() {
	if r.stop != nil {
		r.stop()
		r.watching.Wait()
	}
}
