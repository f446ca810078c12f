package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// The server ends a session that holds the lock once it has been silent for claimSeconds. Another process waits
// claimWaitSeconds for the lock.
const claimSeconds, claimWaitSeconds = 30, 5

// Claim takes a named lock, and holds it until Close. The name has up to 64 characters. Claim fails while another
// process has the lock.
func (s *Source) Claim(ctx context.Context, name string) error {
	conn, err := s.server.Connect(ctx)
	if err != nil {
		return err
	}
	var granted string
	if err = conn.Exec(ctx, fmt.Sprint("SET wait_timeout = ", claimSeconds)); err == nil {
		granted, err = conn.Value(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %d)", binlog.Literal(name), claimWaitSeconds))
	}
	if err == nil && granted != "1" {
		err = source.Interrupted(check.Errorf("another process runs this mirror, and has the lock %s", name).
			WithFix("stop it, or if its machine is gone wait %d seconds", claimSeconds))
	}
	if err != nil {
		conn.Close()
		return err
	}
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	s.release = func() {
		release()
		<-done
	}
	go func() {
		defer close(done)
		defer conn.Quit()
		// If the session is lost, only the sink's own fencing keeps a second process out.
		for conn.Exec(holding, "DO 0") == nil {
			if retry.Sleep(holding, claimSeconds*time.Second/6) != nil {
				return
			}
		}
	}()
	return nil
}
