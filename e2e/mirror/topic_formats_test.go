package mirror

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/envelope"
)

// Avro, which alone is parsed by its schema, meets every mode. The last run gets the staging area as it was before the
// others, and so has to read the records of all those encodings, without a registry.
func TestEveryTypeUnderEveryEncoding(t *testing.T) {
	setups.OnNone(t)
	create, insert := fixture.EveryType()
	source := rig.NewSource(t, create, insert(0), "CREATE TABLE required (LIKE t INCLUDING ALL)",
		"CREATE TABLE keys (n numeric, at timestamp, v int, PRIMARY KEY (n, at))")
	// The table named required has the same values, but the first row's in place of each NULL.
	filled := []string{"t.id"}
	for i := range fixture.EdgeValues {
		source.Exec(fmt.Sprintf("ALTER TABLE required ALTER c%d SET NOT NULL", i))
		filled = append(filled, fmt.Sprintf("coalesce(t.c%d, first.c%[1]d)", i))
	}
	m, registry := setups.Direct.Mirror(t, source), rig.InProcessRegistry(t)
	m.Broker, m.Stage = rig.InProcessKafka(t), rig.Folder(t)
	m.Sync("--column-types", "keys.n=text")
	restore := saveStageAndLoseTarget(t, m)

	id := 0
	for f, format := range []string{"json", "connect-json", "avro"} {
		for i, timeMode := range envelope.TimeModes {
			if format != "avro" && timeMode != "connect" && timeMode != "structured" {
				continue
			}
			id += 100
			source.Exec(insert(id),
				fmt.Sprintf("INSERT INTO required SELECT %s FROM t, t AS first WHERE t.id >= %d AND first.id = 0", strings.Join(filled, ", "), id),
				fmt.Sprintf("UPDATE required SET id = id + 50 WHERE id = %d; DELETE FROM required WHERE id = %[1]d + 1", id),
				// A double and a millisecond cannot tell these keys apart.
				fmt.Sprintf(`INSERT INTO keys SELECT n::numeric, to_timestamp(%d) + micros * interval '1 microsecond', %[1]d
					FROM unnest('{1.00000000000000000001,1.00000000000000000002,NaN}'::text[]) n, generate_series(1, 2) micros`, id),
				fmt.Sprintf("UPDATE keys SET at = at + interval '5 microseconds' WHERE v = %d AND n <> 1.00000000000000000002", id))
			m.Once("--topic-format", format, "--time-precision-mode", timeMode, "--decimal-handling-mode", envelope.DecimalModes[(f+i)%3],
				"--schema-registry-url", registry).MustSucceed(t)
		}
	}
	restore()
	if log := m.Once("--topic-format", "json").MustSucceed(t).Stderr; strings.Contains(log, "copied") {
		t.Errorf("the rows did not come from the topics:\n%s", log)
	}
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
}

// saveStageAndLoseTarget returns a function that takes a mirror's staging area back to its present state, and deletes
// the target. Whatever has been written to Kafka since is then unread.
func saveStageAndLoseTarget(t *testing.T, m *rig.Mirror) (restore func()) {
	saved, stage := filepath.Join(t.TempDir(), "stage"), strings.TrimPrefix(m.Stage, "file://")
	if err := os.CopyFS(saved, os.DirFS(stage)); err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := errors.Join(os.RemoveAll(stage), os.Rename(saved, stage), os.Remove(duckFile(m))); err != nil {
			t.Fatal(err)
		}
	}
}

const prices = "CREATE TABLE t (id int PRIMARY KEY, price numeric(6,2)); INSERT INTO t VALUES (1, 19.99)"

// lastValue returns the value of the latest record of table t, all of whose rows must have one key.
func lastValue(t *testing.T, m *rig.Mirror) string {
	t.Helper()
	records := rig.ReadTopics(t, m.Broker, m.Source.Name+".public.t")
	return string(slices.MaxFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) }).Value)
}

func TestTopicsKeepTheirEncodingUntilItIsChanged(t *testing.T) {
	setups.OnNone(t)
	source, registry := rig.NewSource(t, prices), rig.InProcessRegistry(t)
	m := setups.Direct.Mirror(t, source)
	m.Broker = rig.InProcessKafka(t)
	mustWrite := func(want string, flags ...string) {
		t.Helper()
		source.Exec("UPDATE t SET price = price")
		m.Sync(flags...)
		if got := lastValue(t, m); !strings.Contains(got, want) {
			t.Errorf("with %q, the record lacks %q: %q", flags, want, got)
		}
	}
	mustWrite(`{"before":null,"after":{"id":1,"price":"19.99"}`)
	mustWrite(`"price":19.99}`, "--decimal-handling-mode", "DOUBLE")
	mustWrite(`"price":19.99}`)
	mustWrite(`"price":19.99}`, "--recopy")
	mustWrite(`"payload":{"before":null,"after":{"id":1,"price":"B88="}`, "--topic-format", "connect-json")
	mustWrite("\x04\x07\xcf", "--topic-format", "avro", "--schema-registry-url", registry)
	m.Once().MustFail(t, "topics are in Avro", "--schema-registry-url")
	mustWrite("\x04\x07\xcf", "--schema-registry-url", registry)
	fixture.MustFind(t, fixture.Check(t, append(m.Addresses(), "--kafka", m.Broker)...), "problem registry: topics are in Avro => --schema-registry-url")
	m.Must("drop --delete-data", "deleted topic") // which needs no registry
}

func TestCheckNamesTheRegistry(t *testing.T) {
	setups.OnNone(t)
	source, front := rig.NewSource(t, prices), rig.SecureRegistry(t, rig.InProcessRegistry(t))
	m := setups.Direct.Mirror(t, source)
	m.Broker = rig.InProcessKafka(t)
	address, password, trust := front.Properties()[0], front.Properties()[2], front.Properties()[3:]
	mustFind := func(want string, lines ...string) {
		t.Helper()
		fixture.MustFind(t, fixture.Check(t, "--source", source.URL, "--kafka", m.Broker, "--topic-format", "avro",
			"--kafka-config", rig.ClientProperties(t, lines...)), want)
	}
	mustFind("ok registry: "+front.URL+" answers", append(trust, address, password)...)
	mustFind("problem registry: no schema registry is given => --schema-registry-url")
	mustFind("problem registry: is not trusted => schema.registry.ssl.truststore.location", address, password)
	mustFind("problem registry: refuses the user and password => basic.auth.user.info", append(trust, address, "basic.auth.user.info=tailrace:hunter2")...)
	mustFind("problem registry: does not answer as a schema registry => schema.registry.url", append(trust, address+"/elsewhere", password)...)

	m.Flags = []string{"--topic-format", "avro", "--kafka-config", rig.ClientProperties(t, trust...)}
	mustRefuse(t, m, []string{"--schema-registry-url", strings.Replace(front.URL, "//", "//tailrace:hunter2@", 1)}, "refuses the user and password")

	front.Close()
	mustFind("problem registry: is unavailable => that the registry is up", front.Properties()...)
}

func TestRegistryOutageIsRetried(t *testing.T) {
	setups.OnNone(t)
	source, front := rig.NewSource(t, prices), rig.SecureRegistry(t, rig.InProcessRegistry(t))
	m := setups.Direct.Mirror(t, source)
	m.Broker = rig.InProcessKafka(t)
	process := m.Start("--topic-format", "avro", "--kafka-config", rig.ClientProperties(t, front.Properties()...))
	m.AwaitEqual()

	front.Down.Store(true)
	source.Exec("ALTER TABLE t ADD note text; INSERT INTO t VALUES (2, 1, 'during')")
	process.AwaitOutput("the schema registry is unavailable")
	front.Down.Store(false)
	m.AwaitEqual()
	process.Stop()
	if log := process.Wait().Stderr; strings.Contains(log, "quarantined") || strings.Contains(log, "registry-secret") {
		t.Error(log)
	}
}

func TestMirrorOnAWorkerUsesItsRegistry(t *testing.T) {
	setups.OnNone(t)
	source, front, broker := rig.NewSource(t, prices), rig.SecureRegistry(t, rig.InProcessRegistry(t)), rig.InProcessKafka(t)
	properties := []string{"value.converter=io.confluent.connect.avro.AvroConverter"}
	for _, line := range front.Properties() {
		properties = append(properties, "value.converter."+line)
	}
	m, worker := setups.Direct.Mirror(t, source), rig.NewCluster(t, broker, properties...).Start()
	m.Broker = broker
	worker.Must(http.MethodPut, "/connectors/"+source.Name+"/config", map[string]string{
		"connector.class": "io.tailrace.MirrorConnector", "source": source.URL, "target": m.Target,
		"kafka": broker, "topic.format": "avro", "refresh.interval": "100ms",
	})
	m.AwaitEqual()
	if value := lastValue(t, m); value[0] != 0 {
		t.Errorf("the record is not in Avro: %q", value)
	}
}
