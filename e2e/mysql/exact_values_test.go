//go:build interop

package mysql

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestNullsAndExactValuesReachAMirrorOfTopics(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), `CREATE TABLE t (id INT PRIMARY KEY, size VARCHAR(5) DEFAULT 'M', day DATE NOT NULL, big BIGINT UNSIGNED);
		SET sql_mode = ''; INSERT INTO t VALUES (1, NULL, '0000-00-00', 18446744073709551615)`)
	worker := db.Capture(rig.ApacheKafka(t), rig.UniqueName(), "schema.history.internal.store.only.captured.databases.ddl=true").Tailrace()
	workerFile, connectorFile := worker.Files()
	if report := rig.Run(t, "check", connectorFile, "--worker-file", workerFile).Stdout; !strings.Contains(report, db.Name+".t.size") ||
		!strings.Contains(report, "value.converter.replace.null.with.default=true") {
		t.Errorf("check does not list the column and the line:\n%s", report)
	}
	worker.Start().CatchUp()

	m := setups.Direct.Mirror(t, db.Source())
	m.SourceURL, m.Flags = "kafka://"+worker.Broker+"?topics="+worker.Prefix()+"."+db.Name+".t", []string{"--name", db.Name}
	m.Once().MustFail(t, "column big", "bigint")
	types := filepath.Join(t.TempDir(), "types.csv")
	must(t, os.WriteFile(types, []byte(db.Name+".t,big,numeric(20,0)"), 0o600))
	m.SourceURL += "&types=" + types
	m.Once("--recopy").MustSucceed(t)
	m.MustHold("SELECT size, day::VARCHAR, big FROM "+db.Name+".t", rig.Null+" -infinity 18446744073709551615")
}
