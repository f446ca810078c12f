//go:build interop

package connect

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// successor returns Tailrace with a Debezium's config, on its worker's offsets.
func successor(d *rig.Debezium) *rig.Tailrace {
	c := d.Tailrace()
	c.Worker["group.id"], c.Worker["offset.storage.topic"] = "connect", d.OffsetsTopic
	return c
}

func TestSwapWithDebeziumAndBack(t *testing.T) {
	t.Parallel()
	for _, plugin := range []string{"pgoutput", "decoderbufs"} {
		t.Run(plugin, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable)
			// Recent minor releases load only the plugins that this setting lists.
			if plugin != "pgoutput" && source.Value("SELECT count(*) FROM pg_settings WHERE name = 'output_plugin_libraries'") == "1" {
				source.Exec("ALTER SYSTEM SET output_plugin_libraries = pgoutput, test_decoding, "+plugin, "SELECT pg_reload_conf()")
			}
			capture := rig.NewCapture(t, source, rig.ApacheKafka(t), rig.UniqueName(), append(fixture.InOrder, "plugin.name="+plugin)...)
			converged := func() error { return capture.Converged("t", "id", "v") }
			debezium := capture.StartDebezium()
			source.Exec("INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4), (5)")
			rig.Eventually(t, converged)
			debezium.Stop()
			rig.Eventually(t, func() error {
				if source.Value("SELECT active FROM pg_replication_slots WHERE database = current_database()") == "t" {
					return errors.New("the slot is still Debezium's")
				}
				return nil
			})
			time.Sleep(2 * time.Second) // Connect stores the last offsets after the task has let go

			source.Exec("UPDATE t SET v = 'between' WHERE id = 1")
			tailrace := successor(debezium).Start()
			source.Exec("DELETE FROM t WHERE id = 2")
			tailrace.CatchUp()
			tailrace.Stop()

			source.Exec("INSERT INTO t VALUES (6)")
			capture.Set("plugin.name=pgoutput")
			capture.StartDebezium()
			rig.Eventually(t, converged)
			capture.MustHave("t", "id", "r 1", "r 2", "c 3", "c 4", "c 5", "u 1", "d 2", "c 6")
		})
	}
}

func TestDiffBesideDebezium(t *testing.T) {
	t.Parallel()
	source, broker := rig.NewSource(t, fixture.OneTable, "CREATE TABLE prices (id int PRIMARY KEY, n numeric(5,2))"), rig.ApacheKafka(t)
	debezium := rig.NewCapture(t, source, broker, rig.UniqueName()).StartDebezium()
	same := rig.NewCapture(t, source, broker, rig.UniqueName()).Tailrace().Start()
	other := rig.NewCapture(t, source, broker, rig.UniqueName(), "decimal.handling.mode=string").Tailrace().Start()
	source.Exec("UPDATE t SET id = 3 WHERE id = 1", "DELETE FROM t", "INSERT INTO prices VALUES (1, 1.5)")
	same.CatchUp()
	other.CatchUp()
	rig.Eventually(t, func() error { return cmp.Or(debezium.Converged("t", "id"), debezium.Converged("prices", "id")) })

	rig.Run(t, "diff", "--kafka", broker, debezium.Prefix(), same.Prefix()).MustSucceed(t)
	if result := rig.Run(t, "diff", "--kafka", broker, debezium.Prefix(), other.Prefix()); result.Code != 1 ||
		!strings.Contains(result.Stdout, "after.n") || !strings.Contains(result.Stdout, `"1.50"`) {
		t.Error(result)
	}
}
