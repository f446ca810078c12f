package connect

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestDeferrableKeyEndsWithItsRow(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v text, pad text); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t VALUES (1, 'x'), (2, 'y')`)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.pad")...).Start()
	source.Exec("UPDATE t SET id = 3 - id")
	c.CatchUp()
	c.MustHave("t", "id v", "r 1 x", "r 2 y", "d 1 x", "c 2 x", "d 2 y", "c 1 y", "c 2 x")

	for _, transaction := range []string{
		"INSERT INTO t VALUES (1, 'new'); DELETE FROM t WHERE v = 'y'",
		"INSERT INTO t VALUES (1, 'twin'); UPDATE t SET v = 'renewed' WHERE v = 'new'; UPDATE t SET id = 3 WHERE v = 'twin'",
		// The log has nothing of the row that holds key 2 throughout.
		"UPDATE t SET id = 2 WHERE id = 3; UPDATE t SET id = 4 WHERE v = 'twin'",
		"INSERT INTO t VALUES (5, 'brief'); DELETE FROM t WHERE id = 5",
		// These rows are more than the connector holds in memory.
		"INSERT INTO t SELECT n, n, repeat('p', 30000) FROM generate_series(10, 1200) n",
		"UPDATE t SET id = id + 1",
	} {
		source.Exec(transaction)
		c.CatchUp()
		if err := c.Converged("t", "id", "v"); err != nil {
			t.Fatalf("after %s: %v", transaction, err)
		}
	}
}
