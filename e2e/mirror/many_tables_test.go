package mirror

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAMirrorOfManyTablesGetsAFileWithSmallBlocks(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, n int, "it's" text)`, "INSERT INTO t VALUES (1, 0, "+megabyte+"), (2, 0, 'two')")
	for i := range 299 {
		source.Exec(fmt.Sprintf("CREATE TABLE empty%d (id int PRIMARY KEY)", i))
	}
	m := setups.Direct.Mirror(t, source)
	m.Once().MustSucceed(t)

	process := m.Start("--refresh-interval", "1h")
	process.AwaitOutput("streaming")
	source.Exec("UPDATE t SET n = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 3, NULL)")
	rig.Eventually(t, func() error { return m.CompareLive("public.t") })
	m.MustHold("SELECT block_size FROM pragma_database_size()", "16384")
	process.Stop()

	source.Exec("ALTER TABLE t ADD later int DEFAULT 7", "UPDATE t SET n = 2")
	m.Once().MustSucceed(t)
	if err := m.Compare("public.t"); err != nil {
		t.Error(err)
	}
}
