package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// Server is a server whose settings have been read. It is safe for concurrent use.
type Server struct {
	*Address
	MariaDB bool
	// ID tells the server from its replicas.
	ID string
	// Account is the user's account, quoted for SQL.
	Account  string
	Charsets *value.Charsets

	variables map[string]string
	control   controlConn
}

const variablesQuery = `SHOW GLOBAL VARIABLES WHERE variable_name IN ('version', 'server_id', 'server_uuid', 'log_bin', 'gtid_mode', 'lower_case_table_names',
	'binlog_format', 'binlog_row_image', 'binlog_row_value_options', 'binlog_alter_two_phase', 'binlog_expire_logs_seconds', 'log_slave_updates', 'log_replica_updates',
	'character_set_server', 'collation_server', 'innodb_native_foreign_keys', 'basedir', 'aurora_version')`

// Open connects to a server and reads its settings. It changes nothing.
func Open(ctx context.Context, a *Address) (*Server, error) {
	s := &Server{Address: a, variables: map[string]string{}}
	s.control.connect, s.Charsets = s.Connect, &value.Charsets{Convert: s.convert}
	rows, err := s.Query(ctx, variablesQuery)
	for _, row := range rows {
		s.variables[row[0]] = row[1]
	}
	if err == nil {
		rows, err = s.Query(ctx, "SELECT CURRENT_USER()")
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	at := strings.LastIndexByte(rows[0][0], '@')
	s.Account = ddl.Quote(rows[0][0][:max(0, at)]) + "@" + ddl.Quote(rows[0][0][at+1:])
	s.MariaDB, s.ID = strings.Contains(s.Version(), "MariaDB"), cmp.Or(s.variables["server_uuid"], s.variables["server_id"])
	return s, nil
}

// Connect opens a session, and makes sure that the address still leads to this server.
func (s *Server) Connect(ctx context.Context) (*Conn, error) {
	conn, err := s.connect(ctx)
	if err != nil || s.ID == "" {
		return conn, err
	}
	query := "SELECT @@server_uuid"
	if s.MariaDB {
		query = "SELECT @@server_id"
	}
	id, err := conn.Value(ctx, query)
	if err == nil && id != s.ID {
		err = source.Interrupted(check.Errorf("%s led to server %s, and now leads to %s", s.Server, s.ID, id).
			WithFix("unless that is a failover, use an address that leads to one server"))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Close closes the session that Query uses.
func (s *Server) Close() { s.control.close() }

// Query is Conn.Query on a session that all callers share.
func (s *Server) Query(ctx context.Context, query string) ([][]string, error) {
	return s.control.query(ctx, query)
}

func (s *Server) convert(charset string, raw []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	rows, err := s.Query(ctx, fmt.Sprintf("SELECT CONVERT(CONVERT(X'%x' USING %s) USING utf8mb4)", raw, ddl.Quote(charset)))
	if err != nil {
		return nil, err
	}
	return []byte(rows[0][0]), nil
}

// Version returns the server's version string.
func (s *Server) Version() string { return s.variables["version"] }

// Connector returns the name of Debezium's connector for this kind of server.
func (s *Server) Connector() string {
	if s.MariaDB {
		return "mariadb"
	}
	return "mysql"
}

// HasGTIDs reports whether the server logs GTIDs, which make a position valid on another server too.
func (s *Server) HasGTIDs() bool { return s.MariaDB || s.variables["gtid_mode"] == "ON" }

// LogsCascades reports whether the binlog has the changes that foreign keys cascade, as it can from MySQL 9.6 on.
func (s *Server) LogsCascades() bool { return s.variables["innodb_native_foreign_keys"] == "OFF" }

// Defaults returns the statement that sets the server's character set.
func (s *Server) Defaults() string {
	return "SET character_set_server=" + s.variables["character_set_server"] + ", collation_server=" + s.variables["collation_server"]
}

// Session returns the session of a statement that has no settings of its own.
func (s *Server) Session(database string) ddl.Session {
	return ddl.Session{Database: database, ServerCharset: s.variables["character_set_server"], FoldsNames: s.variables["lower_case_table_names"] != "0", MariaDB: s.MariaDB}
}

// Check reports every reason why the binlog would not have each change of the given databases.
func (s *Server) Check(ctx context.Context, databases ...string) error {
	var release [2]int
	_, _ = fmt.Sscanf(s.Version(), "%d.%d", &release[0], &release[1]) // A version that cannot be read counts as too old.
	if oldest := map[bool][]int{false: {8, 0}, true: {10, 11}}[s.MariaDB]; slices.Compare(release[:], oldest) < 0 {
		return check.Errorf("the server's version is %s", s.Version()).WithFix("upgrade it to MySQL 8.0, MariaDB 10.11 or later")
	}
	if s.variables["log_bin"] != "ON" {
		return check.Errorf("the server writes no binlog").WithFix("start it with log_bin and binlog_format=ROW (on RDS, turn on backups)")
	}
	var problems []error
	for _, want := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_value_options", ""}, {"binlog_alter_two_phase", "OFF"}} {
		if is, has := s.variables[want[0]]; has && is != want[1] {
			problems = append(problems, s.settingError(want[0], is, want[1]))
		}
	}
	if cmp.Or(s.variables["log_replica_updates"], s.variables["log_slave_updates"]) != "ON" {
		// If the user may not ask, the server is taken to be no replica.
		if primaries, _ := s.Query(ctx, "SHOW REPLICA STATUS"); len(primaries) > 0 {
			problems = append(problems, check.Errorf("the server is a replica that does not log what it replays").
				WithFix("restart it with log_slave_updates, or read its primary"))
		}
	}
	return errors.Join(append(problems, s.CheckFilters(ctx, databases...))...)
}

// CheckFilters is the part of Check that is about the databases.
func (s *Server) CheckFilters(ctx context.Context, databases ...string) error {
	status, err := s.status(ctx)
	for _, database := range databases {
		if err == nil && ((status[2] != "" && !slices.Contains(strings.Split(status[2], ","), database)) || slices.Contains(strings.Split(status[3], ","), database)) {
			return check.Errorf("the binlog leaves out database %s", database).
				WithFix("restart the server without binlog_do_db and binlog_ignore_db")
		}
	}
	return err
}

func (s *Server) settingError(name, is, want string) error {
	e := check.Error{
		Problem:   fmt.Sprintf("%s is %s, so the binlog does not have each row whole and once", name, is),
		Fix:       "run %s (on a managed server, set it among the parameters), and have the applications connect again",
		Statement: fmt.Sprintf("SET PERSIST %s = '%s'", name, want),
	}
	if s.MariaDB {
		e.Fix, e.Statement = "run %s, put that in the server's options too, and have the applications connect again", strings.Replace(e.Statement, "PERSIST", "GLOBAL", 1)
	}
	return e
}
