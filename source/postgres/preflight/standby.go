package preflight

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// checkStandby reports what a standby lacks in order to keep the reader's slot, which is own.
func (f serverFacts) checkStandby(n check.Notes, own pg.Slot) {
	switch {
	case f.Version < pg.FirstStandbyVersion:
		n.Add(check.Problem, fmt.Sprintf("the server is a standby, which can stream changes only from Postgres %d on", pg.FirstStandbyVersion), "connect to the primary")
		return
	case f.settings["hot_standby_feedback"].Value != "on":
		n.Add(check.Warning, "the server is a standby without hot_standby_feedback, so a vacuum on the primary can invalidate the slot",
			f.fixFor("hot_standby_feedback", "on")...)
	case f.settings["primary_slot_name"].Value == "" && f.host.markers == nil:
		n.Add(check.Warning, "the server is a standby without primary_slot_name, so a vacuum on the primary can invalidate the slot while the two are disconnected",
			"on the primary, make a slot with pg_create_physical_replication_slot, and set the standby's primary_slot_name to it")
	}
	if !own.Exists {
		n.Add(check.Warning, "the server is a standby, where creating a slot waits for activity on the primary",
			"if the primary is idle while Tailrace waits, run this there:", pg.LogStandbySnapshot+";")
	}
}

// checkPrimary reports a standby whose primary does not log enough.
func (f serverFacts) checkPrimary(ctx context.Context, n check.Notes, repl *pgconn.PgConn) {
	if err := pg.CheckPrimary(ctx, repl); errors.Is(err, pg.ErrPrimaryNotLogical) {
		n.Add(check.Problem, check.Split(err).Problem, append([]string{"on the primary:"}, f.host.fixFor(setting{Name: "wal_level"}, "logical")...)...)
	} else {
		n.Report(err)
	}
}
