// Package preflight checks that a Postgres server, a role and a slot are ready for change capture, and gives each
// problem the fix that suits the server's host. The mirror source and the connector share it. Its Go API is not
// promised.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Reader describes what a mirror source or a connector needs from a server.
type Reader struct {
	Address *pgx.ConnConfig
	// Streams is false for a reader that only takes a snapshot. Slot is empty if its name is not known.
	Streams bool
	Slot    string
	// Ceiling tells the user how to have the reader drop a slot that retains too much. It is empty if the reader does
	// so already.
	Ceiling string
	// Then runs the checks that are particular to the reader.
	Then func(context.Context, check.Notes, Session) error
}

// Session is an open connection, with what has been read about its server.
type Session struct {
	Conn   *pgx.Conn
	Server pg.Server
	// Slot is the reader's slot, if the server has it.
	Slot pg.Slot
}

// Check returns the check of the server, the role and the slots, which ends by calling Then.
func (p Reader) Check() check.Check {
	return check.Check{Area: "server", Run: func(ctx context.Context, n check.Notes) error {
		conn, err := pg.Connect(ctx, p.Address)
		if err != nil {
			return p.explainHBA(err)
		}
		defer func() { _ = conn.Close(ctx) }()
		s := Session{Conn: conn}
		if s.Server, err = pg.Inspect(ctx, conn); err != nil {
			return err
		}
		f, err := readFacts(ctx, conn, s.Server)
		if err == nil && p.Slot != "" {
			s.Slot, err = pg.ReadSlot(ctx, conn, p.Slot)
		}
		if err != nil {
			return err
		}
		p.checkSettings(n, f, s.Slot)
		if p.Streams {
			p.checkRole(ctx, n.In("role"), f)
			n.In("slots").Report(p.checkSlots(ctx, n.In("slots"), s))
		}
		return p.Then(ctx, n, s)
	}}
}

var hbaRejection = regexp.MustCompile(`pg_hba\.conf (?:entry|rejects connection) for host "([^"]+)"`)

// explainHBA gives a rejection by pg_hba.conf the missing line as its fix. That line serves the replication connection
// too, which for logical decoding is matched by the database's name.
func (p Reader) explainHBA(err error) error {
	found := hbaRejection.FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	client, unparsed := netip.ParseAddr(found[1])
	if unparsed != nil {
		return err
	}
	return check.Error{Problem: check.Split(err).Problem, Fix: fmt.Sprintf(
		"on a managed server, connect with sslmode=require and admit %s to its network; on your own, put this in pg_hba.conf before any line that rejects it, and reload: host %s %s %s scram-sha-256",
		client, pgx.Identifier{cmp.Or(p.Address.Database, p.Address.User)}.Sanitize(), pgx.Identifier{p.Address.User}.Sanitize(), netip.PrefixFrom(client, client.BitLen()))}
}

// checkRole tries a replication connection, and asks the catalog only why that fails.
func (p Reader) checkRole(ctx context.Context, n check.Notes, f serverFacts) {
	repl, err := pg.ConnectForReplication(ctx, p.Address)
	switch {
	case err == nil:
		defer func() { _ = repl.Close(ctx) }()
		n.OK("role %s can open a replication connection; making a slot was not checked", f.Role)
		if f.Standby && f.CheckLogical() == nil {
			f.checkPrimary(ctx, n.In("server"), repl)
		}
	case !f.Replicates:
		n.Report(pg.ErrorWithSQL(fmt.Sprintf("role %s may not open a replication connection", f.Role), check.RunStatement, f.host.grantReplication(f.Role)))
	case f.Senders >= f.number("max_wal_senders"):
		n.Add(check.Warning, "a replication connection was not checked, since the server has no sender free")
	default:
		e := check.Split(p.explainHBA(err))
		n.Add(check.Problem, "a replication connection fails where an ordinary one does not: "+e.Problem, e.Fix, "if the address is a pooler's or a proxy's, give the server's own")
	}
}
