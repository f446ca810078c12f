package connect

import (
	"net/http"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

func TestCheckSaysWhatOfAConnectorCarriesOver(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE keyless (v int)")
	c := rig.NewCapture(t, source, rig.InProcessKafka(t), rig.UniqueName(), "transforms=flat", "transforms.flat.type=io.debezium.transforms.ExtractNewRecordState").Tailrace()
	checked := func() []check.Finding {
		worker, connector := c.Files()
		return fixture.Check(t, connector, "--worker-file", worker)
	}
	fixture.MustFind(t, checked(), "problem tables: public.keyless => publication.autocreate.mode=filtered")
	c.Set("publication.autocreate.mode=filtered")
	fixture.MustFind(t, checked(), "problem tables: keyless has no replica identity => REPLICA IDENTITY FULL;")
	c.Set("tailrace.table.inserts.only.list=public.keyless")
	fixture.MustFind(t, checked(), "ok config: transforms.flat carries over", "ok offsets: starts with a snapshot", "ok worker: broker: can be reached")
	if source.Slots() != nil || source.Value("SELECT count(*) FROM pg_publication") != "0" || len(rig.Topics(t, c.Broker, c.Prefix())) > 0 {
		t.Error("the check has made something")
	}

	c.Start().CatchUp()
	api := rig.AsWorker(c.Process).API
	api.Must(http.MethodGet, "/connectors", nil)
	fixture.MustFind(t, fixture.Check(t, "--connect", api.URL()), "ok cluster: has 1 connector", "ok offsets: the stored offset carries over", "warning slots: is in use", "warning broker: not checked => --worker-file")
	c.Stop()

	c.Set("transforms=flat,own", "transforms.own.type=com.example.Own", "table.inclde.list=public.t", "max.queue.size=9000",
		"value.converter=io.confluent.connect.avro.AvroConverter", "value.converter.schema.registry.url=http://app:hunter2@"+fixture.ClosedAddress(t))
	source.Exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
	fixture.MustFind(t, checked(), "problem config: com.example.Own", "warning config: table.inclde.list => did you mean table.include.list", "ok config: max.queue.size",
		"problem registry: value.converter => schema.registry.url", "problem offsets: slot => when_needed")
	fixture.MustFind(t, fixture.Check(t, fixture.WriteFile(t, "jdbc.properties", "\uFEFFname=jdbc\r\nconnector.class=io.confluent.connect.jdbc.JdbcSinkConnector\r\n"), "absent.json"),
		"problem jdbc: config: JdbcSinkConnector", "problem absent.json: config: absent.json")
}
