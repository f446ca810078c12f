package rig

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// SharedServer returns the Postgres that most tests use.
var SharedServer = shared(func(t testing.TB) (server *localpg.Server, _ func() error, _ error) {
	ctx := context.Background()
	installation, err := localpg.Find(ctx)
	if err != nil {
		return nil, nil, err
	}
	err = onDatabaseHost(t, func(ip string) (err error) {
		server, err = installation.Start(ctx, "listen_addresses="+ip, "max_replication_slots=40", "max_wal_senders=40")
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return server, server.Stop, nil
})

// ExtendedServer returns a Postgres 18 with PostGIS and pgvector.
var ExtendedServer = shared(func(testing.TB) (*localpg.Server, func() error, error) {
	ctx := context.Background()
	bin, err := toolcache.Conda(ctx, "postgresql", "18.6", "postgis=3.6.3", "pgvector=0.8.1")
	if err != nil {
		return nil, nil, err
	}
	server, err := localpg.Installation{Bin: bin}.Start(ctx, "max_replication_slots=40", "max_wal_senders=40")
	if err != nil {
		return nil, nil, err
	}
	return server, server.Stop, nil
})

// OwnServer starts a server for one test.
func OwnServer(t testing.TB, installation localpg.Installation, settings ...string) *localpg.Server {
	t.Helper()
	server, err := installation.Start(t.Context(), settings...)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	return server
}

// Source is a database that belongs to one test.
type Source struct {
	t      testing.TB
	server *localpg.Server
	conn   *pgx.Conn
	Name   string
	URL    string

	mysql *MySQL // if it stands for one, and so has only a Name and a URL
}

// NewSource makes a database on the shared server, and runs SQL in it.
func NewSource(t testing.TB, setup ...string) *Source {
	t.Helper()
	return NewSourceOn(t, SharedServer(t), "", setup...)
}

// NewSourceOn is NewSource on any server, with options for CREATE DATABASE.
func NewSourceOn(t testing.TB, server *localpg.Server, options string, setup ...string) *Source {
	t.Helper()
	admin := &Source{t: t, URL: server.URL("postgres")}
	s := &Source{t: t, server: server, Name: UniqueName()}
	s.URL = server.URL(s.Name)
	admin.Exec("CREATE DATABASE " + s.Name + " " + options)
	t.Cleanup(func() {
		s.Disconnect()
		if server.Down() {
			return
		}
		defer admin.Disconnect()
		admin.Disconnect()
		// The server may not have noticed yet that a killed mirror is gone.
		Eventually(t, func() error {
			_, err := admin.connection().Exec(context.Background(), "DROP DATABASE "+s.Name+" WITH (FORCE)")
			return err
		})
	})
	s.Exec(setup...)
	return s
}

func (s *Source) connection() *pgx.Conn {
	s.t.Helper()
	if s.conn == nil {
		var err error
		s.conn, err = pgx.Connect(context.Background(), s.URL+"&default_query_exec_mode=simple_protocol&client_encoding=UTF8"+
			"&timezone=UTC&datestyle=ISO&intervalstyle=postgres&extra_float_digits=3&bytea_output=hex")
		must(s.t, err)
	}
	return s.conn
}

// Disconnect closes the test's connection. The next use makes another.
func (s *Source) Disconnect() {
	if s.conn != nil {
		_ = s.conn.Close(context.Background())
		s.conn = nil
	}
}

// Exec runs each string as one transaction.
func (s *Source) Exec(transactions ...string) {
	s.t.Helper()
	for _, sql := range transactions {
		if err := s.Try(sql); err != nil {
			s.t.Fatalf("%.300s: %v", sql, err)
		}
	}
}

// Try runs a transaction that Postgres may refuse.
func (s *Source) Try(sql string) error {
	s.t.Helper()
	return s.connection().PgConn().Exec(context.Background(), sql).Close()
}

// Session returns the same database on a connection of its own.
func (s *Source) Session() *Source {
	other := *s
	other.conn = nil
	s.t.Cleanup(other.Disconnect)
	return &other
}

// Under returns the same database under another Name, for a second mirror of it.
func (s *Source) Under(name string) *Source {
	other := s.Session()
	other.Name = name
	return other
}

// Null stands for NULL in the rows of a query.
const Null = "<NULL>"

// Query returns rows as Postgres prints them.
func (s *Source) Query(sql string) (rows [][]string) {
	s.t.Helper()
	results, err := s.connection().PgConn().Exec(context.Background(), sql).ReadAll()
	if err != nil {
		s.t.Fatalf("%.300s: %v", sql, err)
	}
	for _, raw := range results[0].Rows {
		row := make([]string, len(raw))
		for i, value := range raw {
			row[i] = string(value)
			if value == nil {
				row[i] = Null
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Value returns the first value of a query.
func (s *Source) Value(sql string) string {
	s.t.Helper()
	return s.Query(sql)[0][0]
}

// URLAs returns the database's URL for another role.
func (s *Source) URLAs(role, password string) string {
	u, err := url.Parse(s.URL)
	must(s.t, err)
	u.User = url.UserPassword(role, password)
	return u.String()
}

// Slots returns the names of the database's replication slots.
func (s *Source) Slots() (names []string) {
	s.t.Helper()
	for _, row := range s.Query("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()") {
		names = append(names, row[0])
	}
	return names
}

// AwaitConfirmed waits for the database's slot to reach the server's position now.
func (s *Source) AwaitConfirmed() {
	s.t.Helper()
	now := s.Value("SELECT pg_current_wal_lsn()")
	Eventually(s.t, func() error {
		if s.Value("SELECT confirmed_flush_lsn >= '"+now+"' FROM pg_replication_slots WHERE database = current_database() AND NOT temporary") != "t" {
			return errors.New("the slot has not followed the server")
		}
		return nil
	})
}

// Pgbench returns pgbench, aimed at the database.
func (s *Source) Pgbench(args ...string) *exec.Cmd {
	cmd := s.server.Command(s.t.Context(), "pgbench", append(args, s.URL)...)
	child.Tether(cmd)
	return cmd
}

// PadLog writes to the WAL in another database. That makes a backlog long enough to be read through SQL, if it begins
// with more than 20,000 messages and is a second old.
func (s *Source) PadLog() {
	s.t.Helper()
	elsewhere := &Source{t: s.t, URL: s.server.URL("postgres")}
	defer elsewhere.Disconnect()
	elsewhere.Exec("SELECT pg_logical_emit_message(true, 'padding', repeat('x', 20 << 20))")
}
