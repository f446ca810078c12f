package pg

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// A confirmer moves a stream's slot without ever acting as a synchronous standby.
//
// Only a flush position moves a slot. But Postgres takes a WAL sender for a standby, makes commits wait
// for it and lets it release them, when three things hold (SyncRepGetCandidateStandbys in syncrep.c):
//
//  1. synchronous_standby_names matches its application_name. No name escapes '*'.
//  2. Its client's latest status has a flush position.
//  3. It has caught up.
//
// So each flush position is withdrawn in the write that gives it, and a later change of the setting finds
// none. It is given only after the server has said, on a second connection, that the setting does not match.
// Otherwise the confirmation is deferred: the Stream reconnects, and sends it along with START_REPLICATION.
// A new sender reads what is waiting before it can find that it has caught up (WalSndLoop in walsender.c).
type confirmer struct {
	// wanted is how far the slot may move, and sent is how far the server has been told to move it.
	wanted *atomic.Uint64
	sent   atomic.Uint64
	// deferred is set while only a new connection can move the slot.
	deferred atomic.Bool

	repl *pgconn.PgConn
	name string // repl's application_name, as the server reports it
	side sideConn
}

func newConfirmer(repl *pgconn.PgConn, wanted *atomic.Uint64) *confirmer {
	return &confirmer{wanted: wanted, repl: repl, name: repl.ParameterStatus("application_name")}
}

func (c *confirmer) run(ctx context.Context, to *feedback) {
	for retry.Sleep(ctx, feedbackInterval) == nil {
		c.confirm(ctx, to)
	}
}

// confirm moves the slot to the wanted position, or defers that. It reads the position before the setting: if the
// setting is then empty, no commit up to the position is waiting for a standby.
func (c *confirmer) confirm(ctx context.Context, to *feedback) {
	lsn := c.wanted.Load()
	if lsn <= c.sent.Load() {
		return
	}
	var names string
	err := c.side.open(ctx, c.repl)
	if err == nil { // Cancelling so short a query would only cost the connection.
		err = c.side.queryValue(context.WithoutCancel(ctx), &names, "SELECT current_setting('synchronous_standby_names')")
	}
	deferred := err != nil || MayMatchStandbyNames(names, c.name)
	c.deferred.Store(deferred)
	if !deferred && to.send(to.confirmation(lsn)...) == nil {
		c.sent.Store(lsn)
	}
}

// MayMatchStandbyNames reports whether a value of synchronous_standby_names could select an application_name.
// It errs towards true, and so needs no parser for FIRST, ANY and quoted names.
func MayMatchStandbyNames(setting, applicationName string) bool {
	fold := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, `"`, "")) }
	return setting != "" && (strings.Contains(setting, "*") || strings.Contains(fold(setting), fold(applicationName)))
}
