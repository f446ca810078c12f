package binlog

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Preflight returns the check of a server and its user. It ends by calling then, for the checks that are particular to
// the caller.
func Preflight(address *Address, then func(context.Context, check.Notes, *Server) error) check.Check {
	return check.Check{Area: "server", Run: func(ctx context.Context, n check.Notes) error {
		server, err := Open(ctx, address)
		if err != nil {
			return err
		}
		defer server.Close()
		if n.Report(server.Check(ctx)) {
			n.OK("version %s logs each row whole", server.Version())
		}
		n.Report(server.checkRetention(ctx))
		if !server.HasGTIDs() {
			n.Add(check.Warning, "gtid_mode is not ON, so a failover needs a new snapshot", "turn GTIDs on")
		}
		user := n.In("user")
		if user.Report(server.CheckFollow(ctx)) {
			user.OK("user %s can read the binlog", server.User)
		}
		user.Report(server.CheckLocking(ctx))
		return then(ctx, n, server)
	}}
}
