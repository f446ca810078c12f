package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// The server ends the session of a claim that has been silent for claimSeconds. Another waits claimWaitSeconds for it.
const claimSeconds, claimWaitSeconds = 30, 5

// Claim takes a lock of a name, of up to 64 characters, until Close. It fails while another process has it.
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
		for conn.Exec(holding, "DO 0") == nil { // once it is lost, the sink's own fence has to do
			select {
			case <-holding.Done():
				return
			case <-time.After(claimSeconds * time.Second / 6):
			}
		}
	}()
	return nil
}
