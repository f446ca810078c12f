//go:build interop

package mysql

import (
	"net/http"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// A notification that stayed in an open transaction would hide its topic's later records from read_committed consumers.
func TestASnapshotOnlyConnectorCommitsItsNotificationBeforeItIdles(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
	capture := plainCapture(t, db, "snapshot.mode=initial_only", "notification.enabled.channels=sink")
	capture.Set("notification.sink.topic.name=" + capture.Prefix() + "." + db.Name + ".notifications")
	cluster := rig.NewCluster(t, capture.Broker, "exactly.once.source.support=enabled")
	worker := cluster.Start()
	worker.Must(http.MethodPut, "/connectors/"+capture.Config["name"]+"/config", capture.Config)
	capture.AwaitRecord(".notifications", `"type":"COMPLETED"`)
	worker.Stop()

	cluster.Start()
	capture.AwaitRecord(".notifications", `"type":"SKIPPED"`)
	mustHaveRows(t, capture, `{"id":1}`)
}
