//go:build interop

package mysql

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAReplacedTableIsRetired(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), oneTable, `CREATE TABLE renamed_over LIKE t; INSERT INTO renamed_over SELECT * FROM t;
		CREATE TABLE ghost LIKE t; INSERT INTO ghost SELECT * FROM t; CREATE TABLE drop_swap LIKE t; INSERT INTO drop_swap SELECT * FROM t`)
	m, inLake := setups.Direct.Mirror(t, db.Source()), lake.Mirror(t, db.Source())
	m.Flags = []string{"--tables", "t,renamed_over,ghost,drop_swap"}
	inLake.Flags = m.Flags
	sync := func() {
		t.Helper()
		for _, each := range []*rig.Mirror{m, inLake} {
			each.Once().MustSucceed(t)
			must(t, each.Compare(db.Name+".t", db.Name+".renamed_over", db.Name+".ghost", db.Name+".drop_swap"))
		}
	}
	sync()
	db.Exec("INSERT INTO t VALUES (2, 2); DROP TABLE t; CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (3, 3)",
		"CREATE TABLE next LIKE t; RENAME TABLE renamed_over TO last, next TO renamed_over",
		"CREATE TABLE _ghost_gho LIKE t; INSERT INTO _ghost_gho SELECT * FROM ghost; RENAME TABLE ghost TO _ghost_del, _ghost_gho TO ghost; DROP TABLE _ghost_del",
		"CREATE TABLE _drop_swap_new LIKE t; INSERT INTO _drop_swap_new SELECT * FROM drop_swap; DROP TABLE drop_swap; RENAME TABLE _drop_swap_new TO drop_swap")
	sync()
	db.Exec("ALTER TABLE t MODIFY v BIGINT; INSERT INTO t VALUES (4, 4)") // A new copy of the same table retires nothing.
	sync()

	retired, err := m.Query("SELECT source_table, target_table FROM " + m.Own("tables") + " WHERE status = 'retired' ORDER BY 1")
	if err != nil || len(retired) != 2 || retired[0][0] != db.Name+".renamed_over" || retired[1][0] != db.Name+".t" {
		t.Fatalf("the retired tables are %q: %v", retired, err)
	}
	m.MustHold("SELECT id FROM "+retired[0][1], "1")
	m.MustHold("SELECT id FROM "+retired[1][1]+" ORDER BY id", "1", "2")
}
