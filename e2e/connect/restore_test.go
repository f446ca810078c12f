package connect

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

func TestConnectorNoticesARestoredSource(t *testing.T) {
	t.Parallel()
	const filler = "SELECT pg_logical_emit_message(false, 'filler', repeat('x', 1000000))"
	const idle = "SELECT pg_switch_wal()"
	for name, c := range map[string]struct{ lost, instead string }{
		"other rows take the place of sent ones": {"INSERT INTO t SELECT generate_series(3, 17), 'lost'", "INSERT INTO t SELECT generate_series(3, 62), 'kept'"},
		"a row lands in idle progress":           {idle, "INSERT INTO t VALUES (3, 'kept')"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.OwnServer(t, rig.SharedServer(t).Installation)
			source := rig.NewSourceOn(t, server, "", fixture.OneTable)
			whileStopped := func(script string) {
				source.Disconnect()
				if err := server.Restart(t.Context(), func(data string) error { return toolcache.Run(t.Context(), "sh", "-c", script, data) }); err != nil {
					t.Fatal(err)
				}
			}
			connector := fixture.ConnectorOn(t, source, "message.prefix.exclude.list=filler")
			connector.Start().Stop()
			whileStopped(`cp -a "$0" "$0.saved"`)
			source.Exec(c.lost)
			connector.Start().CatchUp()
			connector.Stop()
			whileStopped(`rm -r "$0" && mv "$0.saved" "$0"`)
			source.Exec(c.instead, "SELECT pg_switch_wal()", filler, "SELECT pg_current_xact_id()")
			for range 2 {
				connector.Launch().Wait().MustFail(t, "is not the one that was sent, as after a restore", "snapshot.mode=when_needed")
			}
			connector.Set("snapshot.mode=when_needed")
			fixture.MustConverge(t, connector.Start(), "t", "id", "v")
		})
	}
}

// Under lsn.flush.mode=manual the slot stays behind the offset, as it may after any crash.
func TestSlotBehindTheOffsetIsNoRestore(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "lsn.flush.mode=manual")
	for _, sql := range []string{"SELECT pg_current_xact_id()", "INSERT INTO t VALUES (3)", "CREATE TABLE u ()", "INSERT INTO t VALUES (4)"} {
		c.Start()
		source.Exec(sql)
		rig.Eventually(t, func() error { return c.Converged("t", "id") })
		c.Stop()
	}
	c.MustHave("t", "id", "r 1", "r 2", "c 3", "c 4")
}
