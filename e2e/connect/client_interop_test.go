//go:build interop

package connect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestConnectorsLifeThroughThirdPartyClient(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.ApacheKafka(t))
	capture := rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), cluster.Broker, rig.UniqueName(), fixture.InOrder...)
	name, class, source := capture.Config["name"], capture.Config["connector.class"], capture.Source
	client, err := peer.NewClient(t.Context(), cluster.Start().Address)
	if err != nil {
		t.Fatal(err)
	}
	try := func(want, method string, arguments ...any) error {
		result, err := client.Call(t.Context(), method, arguments...)
		if err == nil && !strings.Contains(result, want) {
			return fmt.Errorf("%s: want %s in %.1000s", method, want, result)
		}
		return err
	}
	call := func(want, method string, arguments ...any) {
		t.Helper()
		if err := try(want, method, arguments...); err != nil {
			t.Fatal(err)
		}
	}
	await := func(want, method string, arguments ...any) {
		t.Helper()
		rig.Eventually(t, func() error { return try(want, method, arguments...) })
	}
	insert := func(id int) {
		t.Helper()
		source.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 'secret')", id))
		rig.Eventually(t, func() error { return capture.Converged("t", "id") })
	}

	call(`"kafka_cluster_id"`, "get_cluster_info")
	call(class, "list_connector_plugins")
	capture.Set("snapshot.mode=sometimes")
	call(`"error_count": 1`, "validate_connector_config", class, capture.Config)
	capture.Set("snapshot.mode")
	call(`"error_count": 0`, "validate_connector_config", class, capture.Config)

	call(`"type": "source"`, "create_connector", map[string]any{"name": name, "config": capture.Config})
	await(name, "list_connectors", "info", nil, "running")
	await(`"state": "RUNNING"`, "get_connector_task_status", name, 0)
	capture.AwaitSender("")
	insert(3)
	call(`"task": 0`, "get_connector", name)
	await(capture.Prefix()+".public.t", "list_connector_topics", name)

	call("null", "pause_connector", name)
	await(`"state": "PAUSED"`, "get_connector_task_status", name, 0)
	source.Exec("INSERT INTO t VALUES (4, 'secret')")
	call("null", "resume_connector", name)
	await(`"state": "RUNNING"`, "get_connector_task_status", name, 0)
	insert(5)

	sender := capture.AwaitSender("")
	call(`"RESTARTING"`, "restart_connector", name, true)
	sender = capture.AwaitSender(sender)
	call("null", "restart_connector_task", name, 0)
	sender = capture.AwaitSender(sender)

	capture.Set("column.mask.with.3.chars=public.t.v")
	call("column.mask", "update_connector", name, capture.Config)
	call("column.mask", "get_connector_config", name)
	await("column.mask", "list_connector_tasks", name)
	capture.AwaitSender(sender)
	insert(6)

	call("null", "stop_connector", name)
	await(`"state": "STOPPED"`, "get_connector_status", name)
	await("[]", "list_connector_tasks", name)
	call("null", "reset_connector_topics", name)
	await(`"topics": []`, "list_connector_topics", name)
	call("null", "resume_connector", name)
	insert(7)

	call("null", "delete_connector", name)
	call("[]", "list_connectors")
	if err := try("", "get_connector", name); err == nil || !strings.Contains(err.Error(), "404 Client Error") {
		t.Errorf("want a 404 for the deleted connector, got %v", err)
	}
	rig.Eventually(t, func() error {
		if source.Value("SELECT active FROM pg_replication_slots WHERE database = current_database()") == "t" {
			return fmt.Errorf("%s still has its slot", name)
		}
		return nil
	})
	capture.MustHave("t", "id v", "r 1 one", "r 2 two", "c 3 secret", "c 4 secret", "c 5 secret", "c 6 ***", "c 7 ***")
}
