//go:build interop

package mysql

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestOnlyANamedColumnLosesItsHistory(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY, ssn VARCHAR(20), tail CHAR(3) AS (RIGHT(ssn, 3)) STORED)",
		"CREATE TABLE staff (id INT PRIMARY KEY, ssn VARCHAR(20))")
	m := setups.Direct.Mirror(t, db.Source())
	m.Once().MustSucceed(t)
	db.Exec("INSERT INTO t (id, ssn) VALUES (1, 'secret'); INSERT INTO staff VALUES (1, 'kept')")
	m.Once().MustSucceed(t)

	m.Once("--exclude-columns", db.Name+".t.ssn").MustSucceed(t)
	mustHaveColumns(t, m, "t", "id")
	m.MustHold("SELECT tail FROM "+db.Name+".t$changes", "ret")
	mustHaveStaged := func(value string, want bool) {
		t.Helper()
		if files := m.FilesHolding(`"` + value + `"`); (files != nil) != want {
			t.Errorf("the files with %s are %q", value, files)
		}
	}
	mustHaveStaged("secret", false)
	mustHaveStaged("ret", true)

	m.Once("--exclude-columns", db.Name+".t.ssn,"+db.Name+".t.tail").MustSucceed(t)
	mustHaveStaged("ret", false)

	// The excluded column now stands where another one has a history.
	db.Exec("RENAME TABLE staff TO former, t TO staff")
	m.Once().MustSucceed(t)
	mustHaveColumns(t, m, "staff", "id")
	mustHaveStaged("secret", false)
	m.MustHold("SELECT ssn FROM "+db.Name+".staff$changes WHERE ssn IS NOT NULL", "kept")
}
