package topics

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

const nullsUnderDefaults = `CREATE TABLE t (id int PRIMARY KEY, size text DEFAULT 'M', hidden int DEFAULT 1, required int NOT NULL DEFAULT 2, plain int);
	INSERT INTO t (id, size, hidden) VALUES (1, NULL, NULL)`

func TestNullInAvroReachesTheMirrorAsNull(t *testing.T) {
	setups.OnNone(t)
	registry := srfake.New()
	t.Cleanup(registry.Close)
	source := rig.NewSource(t, nullsUnderDefaults)
	connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, "value.converter=Avro", "value.converter.schema.registry.url="+registry.URL()).Tailrace().Start()
	source.Exec("INSERT INTO t (id, size) VALUES (2, NULL), (3, DEFAULT)")
	connector.CatchUp()
	m := fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker)
	m.SourceURL += "&schema_registry=" + registry.URL()
	m.Sync()
}

func TestCheckListsTheNullsThatDebeziumReplaces(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, nullsUnderDefaults)
	c := rig.NewCapture(t, source, rig.InProcessKafka(t), rig.UniqueName(), "column.exclude.list=public.t.hidden").Tailrace()
	// advice returns the lines of the finding about values or keys.
	advice := func(part string) []string {
		t.Helper()
		worker, connector := c.Files()
		findings := fixture.Check(t, connector, "--worker-file", worker)
		i := slices.IndexFunc(findings, func(f check.Finding) bool { return strings.Contains(f.Problem, part+" of records have null") })
		if i < 0 {
			return nil
		}
		if !strings.HasSuffix(findings[i].Problem, ": public.t.size") {
			t.Errorf("it lists other columns than public.t.size: %s", findings[i].Problem)
		}
		return strings.Split(findings[i].Fix, "\n")
	}
	mustAdvise := func(part, place, line string) {
		t.Helper()
		if lines := advice(part); !slices.Contains(lines, line) || !strings.Contains(lines[0], place) {
			t.Fatalf("want %s in the %s's settings, got %q", line, place, lines)
		}
	}

	mustAdvise("values", "worker", "value.converter.replace.null.with.default=true")
	c.Worker["value.converter.replace.null.with.default"] = "true"
	if lines := advice("values"); lines != nil {
		t.Errorf("with the line in place, it advises %q", lines)
	}
	c.Start().Stop()
	c.MustHave("t", "size", "r M")

	c.Set("value.converter=Json", "value.converter.replace.null.with.default=false", "transforms=flat", "transforms.flat.type=Flatten$Value", "message.key.columns=public.t:id,size")
	mustAdvise("values", "connector", "transforms.flat.replace.null.with.default=true")
	mustAdvise("keys", "worker", "key.converter.replace.null.with.default=true")
}
