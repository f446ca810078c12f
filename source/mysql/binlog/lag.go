package binlog

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const lagInterval = 3 * time.Second

// WatchLag tells of the bytes after a position, which may be nil or move, until stop is called.
// It is silent about a server that it cannot reach, which the binlog's reader reports.
func (s *Server) WatchLag(ctx context.Context, at *atomic.Pointer[Position], report func(unread uint64)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(lagInterval):
			}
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
