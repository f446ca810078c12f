package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// These are the faults of the MERGE that joins on after.id and takes the row
// with the highest ts_ms. The fourth, a late file, needs a hand on the loading:
// see TestLateFileRevivesNothing in e2e/snowflake and in the DuckDB target's package.

func TestDeleteIsNotLost(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := fixture.MirrorOfOneTable(t, setup)
		source.Exec("DELETE FROM t WHERE id = 1")
		m.Sync()
		m.MustHold("SELECT id, v FROM public.t", "2 two")
	})
}

func TestChangesInOneMillisecondKeepTheirOrder(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := fixture.MirrorOfOneTable(t, setup)
		// The changes of one transaction share their source.ts_ms.
		source.Exec(`
			DO $$ BEGIN FOR n IN 1..200 LOOP UPDATE t SET v = n WHERE id = 1; END LOOP; END $$;
			DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, 'again');
			INSERT INTO t VALUES (3, 'first'); DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (3, 'last')`)
		m.Sync()
		m.MustHold("SELECT id, v FROM public.t ORDER BY id", "1 200", "2 again", "3 last")
	})
}

func TestUnmatchedDeleteInsertsNothing(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := fixture.MirrorOfOneTable(t, setup)
		source.Exec("INSERT INTO t VALUES (3, 'brief'); DELETE FROM t WHERE id = 3")
		m.Sync()
		m.MustHold("SELECT COUNT(*) AS all_rows, COUNT(id) AS with_id FROM public.t", "2 2")
	})
}
