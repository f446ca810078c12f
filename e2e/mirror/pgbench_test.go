package mirror

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// startPgbench fills the source, and keeps it under pgbench's own TPC-B
// transaction until the returned function is called.
func startPgbench(t *testing.T, source *rig.Source) (stop func()) {
	if output, err := source.Pgbench("--initialize", "--quiet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	source.Exec("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
	load := source.Pgbench("--no-vacuum", "--client=3", "--rate=100", "--time=100000")
	if err := load.Start(); err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := load.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = load.Wait()
		rig.Eventually(t, func() error {
			if n := source.Value("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pgbench'"); n != "0" {
				return fmt.Errorf("pgbench still has %s sessions", n)
			}
			return nil
		})
	}
}

const balances = `SELECT
	(SELECT SUM(abalance) FROM public.pgbench_accounts) AS accounts,
	(SELECT SUM(tbalance) FROM public.pgbench_tellers) AS tellers,
	(SELECT SUM(bbalance) FROM public.pgbench_branches) AS branches,
	(SELECT COALESCE(SUM(delta), 0) FROM public.pgbench_history) AS history,
	(SELECT COUNT(*) FROM public.pgbench_history) AS transactions`

func TestPgbenchWithKills(t *testing.T) {
	wantStates, wantKills := setups.Fewer(50, 20), setups.Fewer(8, 4)
	setups.On(t, setups.ForPgbench, func(t *testing.T, setup rig.Setup) {
		seed := rand.Uint64()
		t.Log("seed", seed)
		random := rand.New(rand.NewPCG(seed, 0))
		source := rig.NewSource(t)
		stopLoad := startPgbench(t, source)
		m := setup.Mirror(t, source)

		pace := 100 * time.Millisecond
		if m.InSnowflake() { // or files pile up faster than the emulator loads them
			pace = 600 * time.Millisecond
		}
		states := map[string]bool{}
		merged := false
		observe := func() {
			query := balances
			if random.IntN(3) == 0 {
				query = regexp.MustCompile(`pgbench_\w+`).ReplaceAllString(balances, "$0$$live")
			}
			rows, err := m.Query(query)
			if err != nil || rows[0][0] == rig.Null && rows[0][1] == rig.Null && rows[0][2] == rig.Null {
				if len(states) > 0 && (merged || query != balances) {
					t.Fatalf("the mirror had rows, and now gives %v, %v", rows, err)
				}
				return // the first copy has not been applied
			}
			if sums := rows[0]; sums[0] != sums[1] || sums[1] != sums[2] || sums[2] != sums[3] {
				t.Fatalf("the mirror shows part of a transaction: %v", sums)
			}
			states[rows[0][4]], merged = true, merged || query == balances
		}

		// Early lives are short, so that some kills land in the setup and the copy.
		// They go on growing for as long as they are too short to catch up.
		kills := 0
		for start, longest := time.Now(), 200*time.Millisecond; len(states) < wantStates || kills < wantKills; longest += longest / 2 {
			if time.Since(start) > 5*rig.Patience {
				t.Fatalf("saw only %d states in %d runs", len(states), kills)
			}
			process, before := m.Start("--refresh-interval", pace.String()), len(states)
			for end := time.Now().Add(time.Duration(random.Int64N(int64(longest)))); time.Now().Before(end) && len(states) < before+wantStates/3; {
				observe()
				time.Sleep(pace / 2)
			}
			process.Kill()
			kills++
		}
		t.Logf("%d states, %d kills", len(states), kills)

		process := m.Start()
		stopLoad()
		m.AwaitEqual()
		process.Stop()
		if slots := source.Slots(); len(slots) != 1 {
			t.Errorf("want one slot, got %q", slots)
		}
	})
}
