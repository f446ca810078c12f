//go:build interop

package faults

import (
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

func TestOnlyAClaimThatWasAbandonedIsTakenOver(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t)
	u, err := url.Parse(source.URL)
	must(t, err)
	link := fault.Postgres(t, new(fault.Traps), u.Host)
	u.Host = link.Address
	address, err := pg.ParseURL(u.String())
	must(t, err)
	claim := func() (*pgconn.PgConn, error) {
		repl, err := pg.ConnectForReplication(t.Context(), address)
		must(t, err)
		t.Cleanup(func() { _ = repl.Close(t.Context()) })
		return repl, pg.Claim(t.Context(), repl, source.Name)
	}

	first, err := claim()
	must(t, err)
	if _, err := claim(); err == nil || !strings.Contains(err.Error(), "another process is running") {
		t.Fatalf("beside a claim that is alive: %v", err)
	}
	link.LoseClients()
	_ = first.Close(t.Context())
	_, err = claim()
	must(t, err)
}
