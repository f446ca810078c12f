//go:build interop

package postgres

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestStandbyCompletesChangesForARoleWithSomeColumns(t *testing.T) {
	p := newPair(t, "17.10", `CREATE TABLE t (id int PRIMARY KEY, shown bool, secret text, body text, size int GENERATED ALWAYS AS (length(body)) STORED);
		ALTER TABLE t ALTER body SET STORAGE EXTERNAL; INSERT INTO t SELECT i, false, 's', repeat('x', 5000 + i) FROM generate_series(1, 9) i;
		CREATE PUBLICATION p FOR TABLE t; CREATE ROLE reader LOGIN REPLICATION PASSWORD 'p'; GRANT SELECT (id, shown, body, size) ON t TO reader`, "hot_standby_feedback=on")
	m := setups.Direct.Mirror(t, p.standby)
	m.SourceURL, m.Flags = p.standby.URLAs("reader", "p"), []string{"--publication", "p", "--exclude-columns", "t.secret", "--row-filter", "t: shown"}
	m.Shape.Where, m.Shape.Only = "shown", []string{"id", "shown", "body", "size"}
	p.whileActive(func() { m.Sync() })

	p.write("UPDATE t SET shown = true WHERE id < 6", "UPDATE t SET body = repeat('y', 7000) WHERE id = 1", "DELETE FROM t WHERE id = 2")
	if log := m.Once().MustSucceed(t).Stderr; strings.Contains(log, "new snapshot") {
		t.Errorf("the changes were not followed:\n%s", log)
	}
	if err := m.Compare(); err != nil {
		t.Fatal(err)
	}
}
