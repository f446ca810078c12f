package binlog

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const lagInterval = 3 * time.Second

// WatchLag reports the bytes of binlog after a position at intervals, until stop is called. The position may be nil,
// and may move. WatchLag reports nothing about a server that it cannot reach, which the binlog's reader does.
func (s *Server) WatchLag(ctx context.Context, at *atomic.Pointer[Position], report func(unread uint64)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for retry.Sleep(ctx, lagInterval) == nil {
			if p := at.Load(); p != nil {
				if unread, kept, _ := s.Unread(ctx, *p); kept {
					report(unread)
				}
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
