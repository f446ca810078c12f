//go:build interop

package mirror

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// avroMirror returns a mirror that writes Avro with Apicurio's registry, and a client of that registry.
func avroMirror(t *testing.T, setup ...string) (*rig.Mirror, *sr.Client) {
	m := setups.ThroughKafka.Mirror(t, rig.NewSource(t, setup...))
	m.Flags = []string{"--topic-format", "avro", "--schema-registry-url", rig.Registry(t)}
	client, err := sr.NewClient(sr.URLs(rig.Registry(t)))
	if err != nil {
		t.Fatal(err)
	}
	return m, client
}

// mustHaveNewRows compares the new rows on a topic, as fastavro reads them, with the given ones.
func mustHaveNewRows(t *testing.T, m *rig.Mirror, table string, want ...string) {
	t.Helper()
	var messages [][]byte
	for _, r := range rig.ReadTopics(t, m.Broker, m.Source.Name+".public."+table) {
		messages = append(messages, r.Value)
	}
	values, err := peer.ReadMessages(t.Context(), rig.Registry(t), t.TempDir(), messages)
	var got []string
	for i := 0; i < len(values) && err == nil; i++ {
		var value struct{ After json.RawMessage }
		err = json.Unmarshal(values[i], &value)
		got = append(got, string(value.After))
	}
	if got = slices.Compact(slices.Sorted(slices.Values(got))); err != nil || !slices.Equal(got, want) {
		t.Errorf("the topic has %s, %v\nwant %s", got, err, want)
	}
}

func TestIncompatibleSchemaQuarantinesOnlyItsTable(t *testing.T) {
	t.Parallel()
	m, registry := avroMirror(t, "CREATE TABLE t (id int PRIMARY KEY, v bigint); CREATE TABLE other (id int PRIMARY KEY); INSERT INTO t VALUES (1, 1)")
	m.Sync()
	m.Source.Exec("ALTER TABLE t ALTER v TYPE int; INSERT INTO t VALUES (2, 2)", "INSERT INTO other VALUES (1)")
	m.Once().MustFail(t, "public.t is quarantined", "incompatible", "Value.v was changed", "compatibility level")
	m.MustHold("SELECT id FROM public.other", "1")

	if err := registry.SetCompatibility(t.Context(), sr.SetCompatibility{Level: sr.CompatForward}, m.Source.Name+".public.t-value")[0].Err; err != nil {
		t.Fatal(err)
	}
	m.Sync()
	mustHaveNewRows(t, m, "t", `{"id": 1, "v": 1}`, `{"id": 2, "v": 2}`)
}

func TestValueThatARequiredFieldCannotHoldStillReachesTheTopic(t *testing.T) {
	t.Parallel()
	m, _ := avroMirror(t, "CREATE TABLE t (id int PRIMARY KEY, a int[] NOT NULL); INSERT INTO t VALUES (1, '{1}')")
	m.Sync()
	m.Source.Exec("INSERT INTO t VALUES (2, '{{1},{2}}'), (3, '{3}')")
	m.Sync()
	// A schema in which column a is required is no longer backward compatible.
	m.Source.Exec("ALTER TABLE t ADD n int; INSERT INTO t VALUES (4, '{4}', 4)")
	m.Sync()
	mustHaveNewRows(t, m, "t", `{"id": 1, "a": [1]}`, `{"id": 2, "a": null}`, `{"id": 3, "a": [3]}`, `{"id": 4, "a": [4], "n": 4}`)
}

func TestNamesThatAvroCannotTake(t *testing.T) {
	t.Parallel()
	m, _ := avroMirror(t, `CREATE TABLE "2024-sales" ("order id" int PRIMARY KEY, "1st" int, "a-b" int, a_b int, "名" int, "姓" int);
		INSERT INTO "2024-sales" VALUES (1, 2, 3, 4, 5, 6)`)
	m.Sync()
	mustHaveNewRows(t, m, "2024-sales", `{"order_id": 1, "_1st": 2, "a_u002db": 3, "a_b": 4, "_u540d": 5, "_u59d3": 6}`)

	m.Source.Exec(`CREATE TABLE t ("a-b" int PRIMARY KEY, a_b int, a_u002db int); INSERT INTO t VALUES (1, 2, 3)`, `DELETE FROM "2024-sales"`)
	m.Once().MustFail(t, "public.t is quarantined", "cannot be written as Avro", "a_u002db", "rename")
	m.MustHold(`SELECT count(*) FROM public."2024-sales"`, "0")
}

func TestExcludedColumnDoesNotReachTheRegistry(t *testing.T) {
	t.Parallel()
	m, registry := avroMirror(t, "CREATE TABLE t (id int PRIMARY KEY, hidden text DEFAULT 'hidden default'); INSERT INTO t VALUES (1, 'x')")
	m.Once("--exclude-columns", "public.t.hidden").MustSucceed(t)
	m.Source.Exec("INSERT INTO t VALUES (2)", "ALTER TABLE t RENAME hidden TO hidden_too; ALTER TABLE t ADD shown int; INSERT INTO t VALUES (3)",
		"ALTER TABLE t ALTER id TYPE bigint; INSERT INTO t VALUES (4)")
	m.Once().MustSucceed(t)

	var all string
	for _, role := range []string{"key", "value"} {
		versions, err := registry.Schemas(t.Context(), m.Source.Name+".public.t-"+role)
		if err != nil {
			t.Fatal(err)
		}
		for _, version := range versions {
			all += version.Schema.Schema + "\n"
		}
	}
	if strings.Contains(all, "hidden") || !strings.Contains(all, "shown") {
		t.Errorf("the registry has:\n%s", all)
	}
}
