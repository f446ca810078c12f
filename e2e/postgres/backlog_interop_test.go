//go:build interop

package postgres

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestBacklogOnEveryPostgresVersion(t *testing.T) {
	t.Parallel()
	for _, version := range setups.Fewer([]string{"14.23", "16.14", "17.10", "18.6"}, []string{"18.6"}) {
		t.Run(version, func(t *testing.T) { newBacklog(t, fixture.PostgresRelease(t, version)).mustEqualThroughSQL() })
	}
}

func TestBacklogOnAStandby(t *testing.T) {
	p := newPair(t, "18.6", backlogTables, "hot_standby_feedback=on")
	p.write()
	p.whileActive(func() { p.standby.Exec("SELECT pg_create_logical_replication_slot('slot', 'pgoutput')") })
	fillBacklog(p.primary)
	p.write()
	(&backlog{t: t, source: p.standby}).mustEqualThroughSQL()
}

// A copy of a failover slot would send what the standbys do not have yet, and a failover would then take back.
func TestBacklogOfAFailoverSlotWaitsForTheStandbys(t *testing.T) {
	p := newPair(t, "18.6", backlogTables)
	p.primary.Exec("ALTER SYSTEM SET synchronized_standby_slots = 'standby'", "SELECT pg_reload_conf()",
		"SELECT pg_create_logical_replication_slot('slot', 'pgoutput', failover => true)")
	fillBacklog(p.primary)
	b := &backlog{t: t, source: p.primary}
	b.mustEqual(b.sent(), nil)
	b.mustHaveSaid(leftToWAL, "standbys")
}
