package binlog

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

const (
	// shortRetention is the time under which a binlog's retention is worth a warning.
	shortRetention = 24 * time.Hour
	needsSnapshot  = "a stop or an initial snapshot that takes longer needs a new snapshot"

	rdsSetting   = "binlog retention hours"
	setRDSPeriod = "CALL mysql.rds_set_configuration('" + rdsSetting + "', 72)"
)

// checkRetention warns if the server deletes its binlog soon. RDS and Aurora do that by a setting of their own.
func (s *Server) checkRetention(ctx context.Context) error {
	hours, onRDS, err := s.rdsRetention(ctx)
	if !onRDS {
		seconds, _ := strconv.Atoi(s.variables["binlog_expire_logs_seconds"])
		if kept := time.Duration(seconds) * time.Second; kept > 0 && kept < shortRetention {
			return check.Tolerate(check.Errorf("the binlog is kept for %s, and %s", kept, needsSnapshot).WithFix("raise binlog_expire_logs_seconds"))
		}
		return nil
	}
	warning := check.Error{Fix: "as the master user, run %s", Statement: setRDSPeriod, Tolerable: true}
	switch kept := time.Duration(hours) * time.Hour; {
	case err != nil:
		warning.Problem = fmt.Sprintf("RDS's %q cannot be read, and by default it keeps no binlog: %v", rdsSetting, err)
		warning.Fix, warning.Statement = "to have it checked, run %s", "GRANT EXECUTE ON PROCEDURE mysql.rds_show_configuration TO "+s.Account
	case kept == 0:
		warning.Problem = fmt.Sprintf("RDS's %q is not set, so the binlog may be deleted within minutes, and %s", rdsSetting, needsSnapshot)
	case kept < shortRetention:
		warning.Problem = fmt.Sprintf("RDS's %q is %d, and %s", rdsSetting, hours, needsSnapshot)
	default:
		return nil
	}
	return warning
}

// rdsRetention returns the hours for which RDS or Aurora keeps the binlog, or 0 if they are not set. A user who may
// select from every table reads them in RDS's table. Any other needs the right to call RDS's procedure.
func (s *Server) rdsRetention(ctx context.Context) (hours int, onRDS bool, err error) {
	rows, err := s.Query(ctx, "SELECT name, value FROM mysql.rds_configuration")
	onRDS = err == nil || strings.Contains(s.variables["basedir"], "/rdsdbbin/") || s.variables["aurora_version"] != ""
	if err != nil && onRDS {
		rows, err = s.call(ctx, "mysql.rds_show_configuration")
	}
	for _, row := range rows {
		if len(row) > 1 && row[0] == rdsSetting {
			hours, _ = strconv.Atoi(row[1]) // It is NULL by default.
		}
	}
	return hours, onRDS, err
}

// call returns a procedure's first result. It uses a session of its own, in which the other results stay unread.
func (s *Server) call(ctx context.Context, procedure string) ([][]string, error) {
	conn, err := s.connect(ctx, mysql.CLIENT_MULTI_RESULTS)
	if err != nil {
		return nil, err
	}
	defer conn.Quit()
	return conn.Query(ctx, "CALL "+procedure)
}
