package duckdb

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
)

// A mirror answers queries on a Unix socket in a private folder beside its
// file. The client sends a request, and gets replies, each a line of JSON.

const (
	socketFormat = 1
	socketName   = "socket"
)

type request struct {
	Format int    `json:"format"`
	Query  string `json:"query"`
}

// A reply has exactly one field set.
type reply struct {
	Columns []resultset.Column `json:"columns,omitempty"`
	Row     []*string          `json:"row,omitempty"`
	Error   string             `json:"error,omitempty"`
	Done    bool               `json:"done,omitempty"`
}

func socketDir(file string) string { return file + ".queries" }

// withSocketAddress calls use with an address for a file's socket. A socket address has room for only about a hundred
// bytes, so a longer path goes through a temporary symbolic link.
func withSocketAddress(file string, use func(address string) error) error {
	const maxAddressBytes = 100
	if address := filepath.Join(socketDir(file), socketName); len(address) <= maxAddressBytes {
		return use(address)
	}
	temp, err := os.MkdirTemp("", "tailrace")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := os.Symlink(socketDir(file), filepath.Join(temp, "d")); err != nil {
		return err
	}
	return use(filepath.Join(temp, "d", socketName))
}

type queryServer struct {
	dir      string
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// serveQueries starts to answer queries on the file's socket. The caller must hold the file's lock, which proves that
// an existing socket was left by a process that died.
func serveQueries(ctx context.Context, db *sql.DB, file string) (*queryServer, error) {
	s := &queryServer{dir: socketDir(file)}
	s.removeSocket()
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return nil, err
	}
	err := withSocketAddress(file, func(address string) (err error) {
		s.listener, err = new(net.ListenConfig).Listen(ctx, "unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { answer(ctx, db, conn) })
		}
	})
	return s, nil
}

// removeSocket removes the socket, and its folder unless the folder holds anything else.
func (s *queryServer) removeSocket() {
	_ = os.Remove(filepath.Join(s.dir, socketName))
	_ = syscall.Rmdir(s.dir)
}

func (s *queryServer) close() {
	_ = s.listener.Close()
	s.cancel()
	s.running.Wait()
	s.removeSocket()
}

func answer(ctx context.Context, db *sql.DB, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	var asked request
	if json.NewDecoder(conn).Decode(&asked) != nil {
		return
	}
	go func() { // A client that hangs up cancels its query.
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	out := bufio.NewWriter(conn)
	replies := replyWriter{json.NewEncoder(out)}
	last := reply{Done: true}
	if asked.Format != socketFormat {
		last = reply{Error: "the running mirror is another release of Tailrace; query it with its own binary"}
	} else if err := runQuery(ctx, db, asked.Query, replies); err != nil {
		last = reply{Error: err.Error()}
	}
	// A mirror that is closing sends no last reply, so that the client opens the file itself.
	if ctx.Err() == nil && replies.Encode(last) == nil {
		_ = out.Flush()
	}
}

type replyWriter struct{ *json.Encoder }

func (w replyWriter) Columns(columns []resultset.Column) error {
	return w.Encode(reply{Columns: columns})
}
func (w replyWriter) Row(values []*string) error { return w.Encode(reply{Row: values}) }

// errNoMirror means that no result was written, and that the caller may open the file itself.
var errNoMirror = errors.New("no mirror answers")

func askMirror(ctx context.Context, file, query string, to resultset.Writer) error {
	var conn net.Conn
	err := withSocketAddress(file, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if err != nil {
		return errNoMirror
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if json.NewEncoder(conn).Encode(request{Format: socketFormat, Query: query}) != nil {
		return errNoMirror
	}

	replies := json.NewDecoder(conn)
	for first := true; err == nil; first = false {
		var r reply
		switch err = replies.Decode(&r); {
		case err != nil && first && ctx.Err() == nil:
			return errNoMirror
		case err != nil:
			return check.Errorf("the mirror stopped before the result was complete: %w", err).WithFix("run the query again")
		case r.Done:
			return nil
		case r.Error != "":
			return errors.New(r.Error)
		case r.Columns != nil:
			err = to.Columns(r.Columns)
		default:
			err = to.Row(r.Row)
		}
	}
	return err
}
