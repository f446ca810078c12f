//go:build interop

package mysql

import (
	"os"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAnotherServerOrDatabaseIsNeverAdoptedByItself(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, oneTable)
		m := setups.Direct.Mirror(t, db.Source())
		m.Flags = []string{"--name", db.Name}
		m.Sync()

		namesake := rig.NewMySQL(t, rig.OwnMySQL(t, server.Release))
		namesake.Exec("CREATE DATABASE " + db.Name + "; USE " + db.Name + "; " + oneTable + "; UPDATE t SET v = 2")
		elsewhere := strings.TrimSuffix(namesake.URL(), namesake.Name) + db.Name
		for _, url := range []string{elsewhere, rig.NewMySQL(t, server, oneTable).URL()} {
			m.Once("--source", url, "--on-gap", "recopy").MustFail(t, "has another source")
			m.Do("apply", "--source", url).MustFail(t, "has another source")
			m.Do("drop", "--source", url, "--delete-data").MustFail(t, "has another source")
		}
		m.Sync()
		m.Once("--source", elsewhere, "--adopt-source").MustSucceed(t)
		m.MustHold("SELECT v FROM "+db.Name+".t", "2")
	})
}

func TestARenamedExclusionOutlivesTheStage(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), "CREATE TABLE customers (id INT PRIMARY KEY, ssn TEXT); INSERT INTO customers VALUES (1, '078-05-1120')")
	m := setups.Direct.Mirror(t, db.Source())
	m.Once("--exclude-columns", db.Name+".customers.ssn").MustSucceed(t)
	db.Exec("ALTER TABLE customers RENAME COLUMN ssn TO tax_id")
	m.Once().MustSucceed(t)
	must(t, os.RemoveAll(strings.TrimPrefix(m.Target, "duckdb://")+".stage"))
	m.Once("--recopy").MustSucceed(t)
	m.MustHold("SELECT * FROM "+db.Name+".customers", "1")
}
