package preflight

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/mysql"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// MySQL returns the check of a server and its user, and then of what only the reader can tell.
func MySQL(address *binlog.Address, then func(context.Context, check.Notes, *binlog.Server) error) check.Check {
	return check.Check{"server", func(ctx context.Context, n check.Notes) error {
		server, err := binlog.Open(ctx, address)
		if err != nil {
			return err
		}
		defer server.Close()
		if n.Report(server.Check(ctx)) {
			n.OK("version %s logs each row whole", server.Version())
		}
		if kept := time.Duration(server.Retention()) * time.Second; kept > 0 && kept < 24*time.Hour {
			n.Add(check.Warning, fmt.Sprintf("the binlog is kept for %s, and a longer stop or first copy needs a new copy", kept), "raise binlog_expire_logs_seconds")
		}
		if !server.HasGTIDs() {
			n.Add(check.Warning, "gtid_mode is not ON, so a failover needs a new copy", "turn GTIDs on")
		}
		user := n.In("user")
		if user.Report(server.CheckFollow(ctx)) {
			user.OK("user %s can read the binlog", server.User)
		}
		user.Report(server.CheckLocking(ctx))
		return then(ctx, n, server)
	}}
}

func (c *mirrorCheck) mysql(parts *mirror.Anatomy) check.Check {
	address, err := binlog.ParseURL(parts.MySQL.URL)
	if err != nil { // a file that it names has gone since
		return check.Check{"server", func(context.Context, check.Notes) error { return err }}
	}
	return MySQL(address, func(ctx context.Context, n check.Notes, _ *binlog.Server) error {
		cfg, inTables := *parts.MySQL, n.In("tables")
		cfg.Logger = inTables.Logger()
		source, err := mysql.Open(ctx, cfg)
		if err != nil {
			return err
		}
		defer source.Close()
		tables, err := source.Audit(ctx)
		if c.tables.Store(&tables); inTables.Report(err) {
			inTables.OK("%s can be copied and followed", humanize.Counted(len(tables), "table"))
		}
		if !parts.Resumes {
			return nil
		}
		switch _, err := source.Tables(ctx, parts.From); {
		case !errors.Is(err, envelope.ErrNeedsSnapshot):
		case parts.RecopiesOnGap:
			n.In("binlog").Add(check.Warning, err.Error()+", so every table will be copied again")
		default:
			n.In("binlog").Add(check.Problem, err.Error(), "copy every table again with tailrace mirror resync, or run once with --recopy")
		}
		return nil
	})
}
