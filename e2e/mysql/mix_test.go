//go:build interop

package mysql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

func TestRandomMixes(t *testing.T) { playSeeds(t, playMix) }

// playSeeds plays a random scenario several times on each server. The setups take turns.
func playSeeds(t *testing.T, play func(*testing.T, *peer.MySQL, rig.Setup, uint64)) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		for n := range uint64(setups.Fewer(*fixture.Mixes, 1)) {
			seed := *fixture.FirstMix + n
			setup := []rig.Setup{setups.Direct, throughKafka, lake}[seed%3]
			t.Run(fmt.Sprint("seed-", seed, "-", setup.Name), func(t *testing.T) { play(t, server, setup, seed) })
		}
	})
}

// drawOption gives a mirror some flags with an even chance, and reports whether it has.
func drawOption(random *rand.Rand, m *rig.Mirror, flags ...string) bool {
	drawn := random.IntN(2) == 0
	if drawn {
		m.Flags = append(m.Flags, flags...)
	}
	return drawn
}

// drawLayout draws the options that say how the target presents any table.
func drawLayout(random *rand.Rand, m *rig.Mirror) {
	if drawOption(random, m, "--rename", "*.*=shop_*.*") {
		m.Shape.Rename = func(schema, table string) (string, string, string) { return "shop_" + schema, table, "" }
	}
	if !m.InLake() {
		m.Shape.SoftDelete = drawOption(random, m, "--soft-delete")
		drawOption(random, m, "--synced-at")
		drawOption(random, m, "--history", "*.*")
	}
}

func playMix(t *testing.T, server *peer.MySQL, setup rig.Setup, seed uint64) {
	db := rig.NewMySQL(t, server)
	mix := scenario.NewMySQLMix(seed, db)
	m := setup.Mirror(t, db.Source())
	compare := m.CompareWhole
	if seed%2 == 0 {
		m.Flags = []string{"--tables", db.Name + ".*"}
		drawLayout(mix.Rand, m)
		t.Log("the options are", m.Flags)
	}
	switch {
	case m.InLake(): // which keeps what was dropped
		compare = func() error { return m.Compare() }
	case slices.Contains(m.Flags, "--history"):
		compare = func() error { return errors.Join(m.Compare(), m.CompareLive(), m.CompareForm("$history")) }
	case m.Flags != nil:
		compare = func() error { return errors.Join(m.Compare(), m.CompareLive()) }
	}
	m.Sync()
	for range 5 {
		var process *rig.Process
		if mix.IntN(3) > 0 { // or else the changes pile up
			process = m.Start()
		}
		for range 20 {
			for _, statement := range mix.Transaction() {
				if err := db.Try(statement); err == nil && *fixture.Mixes == 1 {
					t.Log(statement)
				}
			}
			if pause := time.Duration(mix.IntN(100)) * time.Millisecond; process != nil {
				time.Sleep(pause)
			}
		}
		switch ending := mix.IntN(4); {
		case process == nil:
		case ending == 0:
			rig.Eventually(t, compare)
			process.Stop()
		default:
			process.Kill()
		}
	}
	m.Once().MustSucceed(t)
	must(t, compare())
}

// Money only moves, so a mirror that stands at a commit always has the same sum.
func TestKillsUnderWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE accounts (id INT PRIMARY KEY, balance INT); CREATE TABLE moves (amount INT)",
			"INSERT INTO accounts WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499) SELECT i, 100 FROM n")
		stop := keepWriting(t, db, func(i int) string {
			return fmt.Sprintf("BEGIN; UPDATE accounts SET balance = balance - 3 WHERE id = %d; INSERT INTO moves VALUES (3); COMMIT", i*7%500)
		})
		m := throughKafka.Mirror(t, db.Source())
		m.Flags = []string{"--copy-rate", "1000"}
		copying := m.Start()
		copying.AwaitOutput("msg=copied")
		copying.Kill()
		for round := range setups.Fewer(8, 3) {
			process := m.Start()
			process.AwaitOutput("msg=streaming")
			time.Sleep(time.Duration(200+round*170) * time.Millisecond)
			if round == 1 {
				m.Must("resync --table " + db.Name + ".accounts")
				m.Verify().MustSucceed(t)
			}
			process.Kill()
			if round > 0 {
				m.MustHold(fmt.Sprintf("SELECT (SELECT sum(balance) FROM %s.accounts) + (SELECT sum(amount) FROM %[1]s.moves)", db.Name), "50000")
			}
		}
		stop()
		m.Sync()
	})
}

// keepWriting runs one script after another on a session of its own, until stop is called.
func keepWriting(t *testing.T, db *rig.MySQL, script func(i int) string) (stop func()) {
	writer, stopped := db.Session(), make(chan error, 1)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		var err error
		for i := 0; err == nil && retry.Sleep(ctx, 5*time.Millisecond) == nil; i++ {
			err = writer.Try(script(i))
		}
		stopped <- err
	}()
	return func() {
		cancel()
		must(t, <-stopped)
	}
}
