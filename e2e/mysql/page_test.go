//go:build interop

package mysql

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestThePageCreatesAMirror(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), oneTable, "CREATE TABLE old (id INT) ENGINE = MyISAM")
	m := setups.Direct.Mirror(t, db.Source())
	worker, b := rig.NewCluster(t, rig.InProcessKafka(t)).Start(), rig.NewBrowser(t)
	b.Open(worker.URL())
	b.Press("New mirror")
	b.Fill(map[string]string{"name": db.Name, "source": db.URL(), "target": m.Target, "refresh.interval": "100ms"})
	b.Press("Create")
	b.AwaitText("cannot run yet", "ENGINE=InnoDB")
	db.Exec("DROP TABLE old")
	b.Press("Create")
	b.AwaitText(db.Name+" running", db.Name+".t following 1", "SOURCE mysql://127.0.0.1", "UNREAD BINLOG")
	db.Exec("INSERT INTO t VALUES (2, 2)")
	b.AwaitText(db.Name + ".t following 2")
	m.AwaitEqual()
}
