package binlog

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

const connectTimeout = 15 * time.Second

// sessionSettings fixes every setting that affects how values and definitions are printed. The long timeouts make the
// server wait for a reader that a slow sink holds up.
const sessionSettings = `SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1, sql_select_limit = 18446744073709551615,
	autocommit = 1, net_write_timeout = 2000000, wait_timeout = 2000000`

// Conn is a session on a server. It is not safe for concurrent use, and is of no use after a call whose context has
// ended.
type Conn struct {
	client  *client.Conn
	socket  net.Conn
	address *Address
}

// connect opens a session. capabilities are the flags that it needs besides the usual ones.
func (a *Address) connect(ctx context.Context, capabilities ...uint32) (*Conn, error) {
	c, err := a.dial(ctx, a.TLS, capabilities)
	if err != nil && a.TLSOptional && strings.Contains(err.Error(), "does not support TLS") {
		c, err = a.dial(ctx, nil, capabilities)
	}
	if err != nil {
		return nil, a.explain(err)
	}
	noTimeouts := "SET max_execution_time = 0"
	if strings.Contains(c.client.GetServerVersion(), "MariaDB") {
		noTimeouts = "SET max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0"
	}
	if err := c.Exec(ctx, slices.Concat(a.Initial, []string{sessionSettings, noTimeouts})...); err != nil {
		c.Close()
		return nil, fmt.Errorf("set up a session: %w", err)
	}
	return c, nil
}

func (a *Address) dial(ctx context.Context, config *tls.Config, capabilities []uint32) (_ *Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	password := a.Password
	if a.Access.UsesIAM() {
		if password, err = a.Access.Token(ctx, a.Server, a.User); err != nil {
			return nil, err
		}
	}
	c := &Conn{address: a}
	if c.socket, err = a.Access.Dial(ctx, a.Server); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.Close)()
	dialled := func(context.Context, string, string) (net.Conn, error) { return c.socket, nil }
	c.client, err = client.ConnectWithDialer(ctx, "tcp", a.Server, a.User, password, "", dialled, func(conn *client.Conn) error {
		conn.SetTLSConfig(config)
		conn.SetAttributes(map[string]string{"program_name": "tailrace"})
		for _, capability := range capabilities {
			if err := conn.SetCapability(capability); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		c.Close()
	}
	return c, err
}

// Close closes the socket. It may be called at any time, and more than once.
func (c *Conn) Close() { _ = c.socket.Close() }

// Quit ends the session with COM_QUIT, so that the server does not count it as aborted. No other call may be in
// progress.
func (c *Conn) Quit() {
	_ = c.socket.SetDeadline(time.Now().Add(time.Second))
	_ = c.client.Quit()
	c.Close()
}

// Exec runs statements in turn.
func (c *Conn) Exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Query(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Query returns all the rows of a small result, with an empty string for NULL.
func (c *Conn) Query(ctx context.Context, query string) (rows [][]string, err error) {
	defer context.AfterFunc(ctx, c.Close)()
	result, err := c.client.Execute(query)
	if err != nil {
		return nil, classify(ctx, err)
	}
	defer result.Close()
	if !result.HasResultset() {
		return nil, nil
	}
	for _, values := range result.Values {
		row := make([]string, len(values))
		for i := range values {
			if values[i].Type == mysql.FieldValueTypeString {
				row[i] = string(values[i].AsString())
			} else if values[i].Type != mysql.FieldValueTypeNull {
				row[i] = fmt.Sprint(values[i].Value())
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Value is Query for one value, which is empty if there is no row.
func (c *Conn) Value(ctx context.Context, query string) (string, error) {
	rows, err := c.Query(ctx, query)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// stream calls each with every row of a result of any size.
func (c *Conn) stream(ctx context.Context, query string, each func([]mysql.FieldValue)) error {
	defer context.AfterFunc(ctx, c.Close)()
	return classify(ctx, c.client.ExecuteSelectStreaming(query, new(mysql.Result), func(values []mysql.FieldValue) error {
		each(values)
		return nil
	}, nil))
}

// cancel has another session kill this session's statement, and repeats that until done is closed, since the statement
// may not have reached the server yet. If the other session fails, cancel closes this one. It may be called during any
// other call.
func (c *Conn) cancel(ctx context.Context, other *controlConn, done <-chan struct{}) {
	const pause = 100 * time.Millisecond
	for {
		if _, err := other.query(ctx, fmt.Sprint("KILL QUERY ", c.client.GetConnectionID())); err != nil {
			c.Close()
		}
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
	}
}

// Literal returns a string as a SQL literal that is valid in any SQL mode.
func Literal(text string) string { return fmt.Sprintf("_utf8mb4 X'%x'", text) }
