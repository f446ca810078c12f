package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// The Citus catalog and the access method are stand-ins, with the rows that the real extensions would add to the catalog.
func TestTableWithRowsElsewhereIsRefusedOrQuarantined(t *testing.T) {
	setups.OnNone(t)
	const otherMethod = `CREATE FUNCTION handler(internal) RETURNS table_am_handler AS 'heap_tableam_handler' LANGUAGE internal;
		CREATE ACCESS METHOD columnar TYPE TABLE HANDLER handler;`
	for name, c := range map[string]struct{ table, change, undo, phrase string }{
		"inheritance": {
			"CREATE TABLE p (id int PRIMARY KEY)",
			"CREATE TABLE chunk (PRIMARY KEY (id)) INHERITS (p); INSERT INTO chunk VALUES (1)",
			"ALTER TABLE chunk NO INHERIT p", "table public.p is an inheritance parent",
		},
		"Citus": {
			"CREATE TABLE p (id int PRIMARY KEY)",
			"SET LOCAL allow_system_table_mods = on; CREATE TABLE pg_catalog.pg_dist_partition AS SELECT 'p'::regclass AS logicalrelid",
			"TRUNCATE pg_dist_partition", "table public.p is a Citus table",
		},
		"access method": {
			"CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)",
			otherMethod + "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1) USING columnar",
			"DROP TABLE p1", "table public.p or a partition of it uses the access method columnar",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable, c.table)
			m := setups.Direct.Mirror(t, source)
			m.Sync()
			source.Exec(c.change, "UPDATE t SET v = 'new'")
			m.Once().MustFail(t, c.phrase)
			if err := m.Compare("public.t"); err != nil {
				t.Error(err)
			}
			if result := m.Verify(); result.Code == 0 {
				t.Errorf("verify agrees:\n%s", result.Stdout)
			}
			setups.Direct.Mirror(t, source).Once("--name", "second").MustFail(t, c.phrase)
			if result := rig.Run(t, "check", "--source", source.URL); result.Code != 1 || !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), c.phrase) {
				t.Errorf("check exits with %d, and says:\n%s%s", result.Code, result.Stdout, result.Stderr)
			}

			source.Exec("SET LOCAL allow_system_table_mods = on;"+c.undo, "INSERT INTO p VALUES (2)")
			m.Sync()
		})
	}
}

func TestChildrenAreMirroredWithoutTheirParent(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE p (id int); CREATE TABLE chunk (PRIMARY KEY (id)) INHERITS (p); INSERT INTO chunk VALUES (1)")
	m := setups.Direct.Mirror(t, source)
	m.Once("--exclude-tables", "p").MustSucceed(t)
	source.Exec("UPDATE p SET id = 2")
	m.Once("--exclude-tables", "p").MustSucceed(t)
	if err := m.Compare("public.chunk"); err != nil {
		t.Error(err)
	}
}
