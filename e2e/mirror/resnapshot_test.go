package mirror

import (
	"errors"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestCopyUnderLoadIsNeverSeenInPart(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t)
		stopLoad := startPgbench(t, source)
		m := setup.Mirror(t, source)
		process := m.Start("--refresh-interval", "500ms", "--changes-retention", "0")
		const accounts = "SELECT COUNT(*) AS n, MAX(bid) AS highest FROM public.pgbench_accounts"
		m.AwaitRows(accounts, "100000 1")
		for _, c := range []struct{ change, want string }{
			{"ALTER TABLE pgbench_accounts ALTER bid TYPE int USING 2", "2"},
			{"ALTER TABLE pgbench_accounts ALTER bid TYPE numeric(5) USING 3; ALTER TABLE pgbench_history ADD r float8 DEFAULT random()", "3"},
		} {
			source.Exec(c.change)
			rig.Eventually(t, func() error {
				rows, err := m.Query(accounts)
				// Snowflake commits each DDL statement, so a retyped column is missing while the new rows load. The others stay whole.
				if err != nil && m.InSnowflake() && c.want == "3" && strings.Contains(err.Error(), `"BID"`) {
					m.MustHold("SELECT COUNT(abalance) AS n FROM public.pgbench_accounts", "100000")
					return err
				}
				if err != nil || rows[0][0] != "100000" {
					t.Fatalf("during the copy, a reader gets %v, %v", rows, err)
				}
				if rows[0][1] != c.want {
					return errors.New("the copy is not in")
				}
				return nil
			})
		}
		stopLoad()
		m.AwaitEqual()
		process.Stop()
	})
}

func TestCopyWaitsForEarlierWritersWhileOthersGoOn(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, setups.ThroughKafka)
	source.Exec("CREATE TABLE u (id int PRIMARY KEY)")
	writer := source.Session()
	writer.Exec("BEGIN; INSERT INTO u VALUES (1)") // which is not published, and so is never sent
	process := m.Start()
	process.AwaitOutput("the re-snapshot waits for open transactions")
	source.Exec("DELETE FROM t WHERE id = 1")
	m.AwaitRows("SELECT id FROM public.t", "2")
	m.MustHold(statuses(m), "public.t following", "public.u copying")
	writer.Exec("COMMIT")
	m.AwaitEqual()
	process.Stop()
}

func TestLockedTableHoldsUpNoOther(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE u (id int PRIMARY KEY, v int DEFAULT 1); INSERT INTO u VALUES (1)")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE u ADD r float8 DEFAULT random()")
	migration := source.Session()
	migration.Exec("BEGIN; ALTER TABLE u ALTER v TYPE text")
	process := m.Start()
	source.Exec("DELETE FROM t WHERE id = 1")
	m.AwaitRows("SELECT id FROM public.t", "2")
	m.AwaitRows(statuses(m), "public.t following", "public.u copying")
	process.Kill()
	process = m.Start()
	process.AwaitOutput("streaming")
	migration.Exec("COMMIT")
	m.AwaitEqual()
	process.Stop()
}
