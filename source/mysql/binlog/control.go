package binlog

import (
	"context"
	"errors"
	"sync"

	"github.com/tailrace-cdc/tailrace/source"
)

// controlConn is a session for short queries, and is safe for concurrent use. It keeps no state, so it reconnects once
// it is lost.
type controlConn struct {
	connect func(context.Context) (*Conn, error)

	mu     sync.Mutex
	conn   *Conn
	closed bool
}

func (c *controlConn) query(ctx context.Context, query string) (rows [][]string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, source.Interrupted(errors.New("the source is closed"))
	}
	for {
		fresh := c.conn == nil
		if fresh {
			if c.conn, err = c.connect(ctx); err != nil {
				return nil, err
			}
		}
		if rows, err = c.conn.Query(ctx, query); err == nil || isServerError(err) {
			return rows, err
		}
		c.conn.Close()
		c.conn = nil
		if fresh || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (c *controlConn) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.conn != nil {
		c.conn.Quit()
	}
}
