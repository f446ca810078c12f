package connect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestSettingsOfTheDatabaseChangeNoValue(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.SharedServer(t), "ENCODING LATIN1 TEMPLATE template0",
		`CREATE TABLE t (id int PRIMARY KEY, "x" text, "X" date, f float8, y bytea, iv interval, z timestamptz)`)
	const insert = `INSERT INTO t VALUES (%d, 'é', '1970-02-03', 0.1::float8 + 0.2, '\x00ff', '1 day', '1970-01-01 00:00+00')`
	for _, setting := range []string{"datestyle = 'SQL, DMY'", "extra_float_digits = -5", "bytea_output = escape", "intervalstyle = iso_8601", "timezone = 'Asia/Kathmandu'"} {
		source.Exec("ALTER DATABASE " + source.Name + " SET " + setting)
	}
	source.Exec(fmt.Sprintf(insert, 1))
	c := fixture.ConnectorOn(t, source, "database.initial.statements=SET bytea_output = escape; SELECT ';;'").Start()
	source.Exec(fmt.Sprintf(insert, 2))
	c.CatchUp()
	const row = " é 33 0.30000000000000004 AP8= 86400000000 1970-01-01T00:00:00.000000Z"
	c.MustHave("t", "x X f y iv z", "r"+row, "c"+row)
}

// The catalog has moved on by the time that these changes are read.
func TestSchemaChangesThatPiledUp(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE gone AS ENUM ('x');
		CREATE TABLE t (id int PRIMARY KEY, n int, e mood); CREATE TABLE dropped (id int PRIMARY KEY, g gone)`)
	c := fixture.ConnectorOn(t, source).Start()
	c.Stop()
	source.Exec("INSERT INTO t VALUES (1, NULL, 'sad'); INSERT INTO dropped VALUES (1, 'x')", "UPDATE t SET n = 5",
		"ALTER TABLE t ALTER n SET NOT NULL; ALTER TABLE t RENAME id TO code; ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'; DROP TABLE dropped; DROP TYPE gone")
	c.Start().CatchUp()
	c.MustHave("t", "id n e", "c 1 null sad", "u 1 5 sad")
	c.MustHave("dropped", "id g", "c 1 x")
	for _, r := range c.Records(".public.") {
		if !strings.HasSuffix(string(r.Key), `"payload":{"id":1}}`) {
			t.Errorf("%s has the key %s", r.Topic, r.Key)
		}
	}
	if first := string(c.Records(".public.t")[0].Value); !strings.Contains(first, `"optional":true,"field":"n"`) || !strings.Contains(first, `"allowed":"blue,sad"`) {
		t.Errorf("the schema does not fit its row: %s", first)
	}
}

func TestSnapshotFollowsThePublication(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	if source.Value("SELECT current_setting('server_version_num') >= '15'") == "f" {
		source = rig.NewSourceOn(t, rig.ExtendedServer(t), "", fixture.OneTable)
	}
	source.Exec("CREATE PUBLICATION p FOR TABLE t (id) WHERE (id > 1)")
	c := fixture.ConnectorOn(t, source, "publication.name=p").Start()
	source.Exec("UPDATE t SET id = 0 WHERE id = 2")
	c.CatchUp()
	c.MustHave("t", "id v", "r 2 ", "d 2 ")
}

func TestValueThatDoesNotFitIsNeverSilent(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, grid int[], n numeric(4,0) DEFAULT 0)")
	c := fixture.ConnectorOn(t, source).Start()
	source.Exec("INSERT INTO t VALUES (1, '{{1},{2}}')")
	c.AwaitOutput("key id=1: the value of column grid does not fit")
	c.CatchUp()

	// A null would be read as the default, which is 0.
	source.Exec("INSERT INTO t VALUES (2, NULL, 'NaN')")
	c.Wait().MustFail(t, "table public.t, key id=2", "column n", "decimal.handling.mode=string")
	c.Set("decimal.handling.mode=string")
	c.Start().CatchUp()
	c.MustHave("t", "id grid n", "c 1 null AA==", "c 2 null NAN")
}

func TestRecordTooLargeForItsTopic(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source).Start()
	source.Exec("INSERT INTO t VALUES (3, repeat('x', 2000000))", "INSERT INTO t VALUES (4, repeat('y', 20000000)), (5, 'small')")
	c.Wait().MustFail(t, "table public.t, key id=3", "bytes", "max.message.bytes")

	raise := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("30000000")}}
	if _, err := kadm.NewClient(rig.KafkaClient(t, c.Broker)).AlterTopicConfigs(t.Context(), raise, c.Prefix()+".public.t"); err != nil {
		t.Fatal(err)
	}
	fixture.MustConverge(t, c.Start(), "t", "id", "v")
}

func TestMaskIsNeverOverruled(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE EXTENSION citext; CREATE TABLE t (id int PRIMARY KEY, a text, b citext, c text, d text); INSERT INTO t VALUES (1, 'secret', 'secret', 'secret', 'secret')")
	c := fixture.ConnectorOn(t, source, "column.propagate.source.type=.*", "column.truncate.to.100.chars=public.t.[cd]",
		"column.mask.hash.v2.SHA-256.with.salt.s=public.t.[abc]", "column.mask.with.3.chars=public.t.d").Start()
	hash := source.Value("SELECT encode(sha256('ssecret'), 'hex')")
	c.MustHave("t", "a b c d", "r "+hash+" "+hash+" "+hash+" ***")
}

func TestUnchangedLargeValueKeepsItsHashAndItsStart(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, v int, hashed text, cut text);
		ALTER TABLE t ALTER hashed SET STORAGE EXTERNAL, ALTER cut SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 0, repeat('h', 9000), repeat('c', 9000))`)
	c := fixture.ConnectorOn(t, source, "column.mask.hash.v2.MD5.with.salt.s=public.t.hashed", "column.truncate.to.5.chars=public.t.cut").Start()
	source.Exec("UPDATE t SET v = 1")
	c.CatchUp()
	values := source.Value("SELECT md5('s' || hashed) || ' ccccc' FROM t")
	c.MustHave("t", "hashed cut", "r "+values, "u "+values)
}

func TestWhatWouldBeLostOrShownUnawaresIsWarnedOf(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE theirs (id int PRIMARY KEY); CREATE PUBLICATION shared FOR TABLE theirs WITH (publish = 'insert, update')")
	c := fixture.ConnectorOn(t, source, "publication.name=shared", "publication.autocreate.mode=filtered", "table.include.list=public.t",
		"column.exclude.list=t.v", "column.mask.with.3.chars=public.t.v,public.t.w").Start()
	output := c.AwaitOutput("streaming")
	for text, want := range map[string]bool{
		"tables=[public.theirs]": true, "operation=delete": true, "pattern=t.v": true, "pattern=public.t.w": true,
		"operation=update": false, "operation=truncate": false, "pattern=public.t.v": false,
	} {
		if strings.Contains(output, text) != want {
			t.Errorf("a warning with %s: want %t", text, want)
		}
	}
}

func TestWorkThatTheConnectorDoesInTheSource(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE beats (n serial PRIMARY KEY)")
	c := fixture.ConnectorOn(t, source, "heartbeat.interval.ms=50", "heartbeat.action.query=INSERT INTO beats DEFAULT VALUES",
		"replica.identity.autoset.values=public.t:FULL", "xmin.fetch.interval.ms=1000", "publication.autocreate.mode=filtered", "table.include.list=public.t").Start()
	source.Exec("DELETE FROM t WHERE id = 1")
	c.CatchUp()
	c.Stop()
	c.MustHave("t", "id v", "r 1 one", "r 2 two", "d 1 one")
	if deletion := string(c.Records(".public.t")[2].Value); strings.Contains(deletion, `"xmin":null`) {
		t.Errorf("no xmin: %s", deletion)
	}

	c.Set("table.include.list=public.t,public.beats")
	c.Start()
	rig.Eventually(t, func() error {
		if len(c.Events("beats")) < 2 {
			return errors.New("the heartbeat's query has not run, or its table was not added to the publication")
		}
		return nil
	})
}

func TestAvroWithARegistry(t *testing.T) {
	t.Parallel()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	source := rig.NewSource(t, fixture.OneTable)
	const avro = "io.confluent.connect.avro.AvroConverter"
	c := fixture.ConnectorOn(t, source, "key.converter="+avro, "key.converter.schema.registry.url="+registry.URL(),
		"value.converter="+avro, "value.converter.schema.registry.url="+registry.URL()).Start()
	c.Stop()
	c.Set("value.converter.auto.register.schemas=false")
	source.Exec("DELETE FROM t WHERE id = 1", "ALTER TABLE t ADD n int DEFAULT 7; INSERT INTO t VALUES (3, 'three')")
	c.Launch().Wait().MustFail(t, c.Prefix()+".public.t-value", "key id=3")
	c.Set("value.converter.auto.register.schemas=true")
	c.Start().CatchUp()

	client, err := sr.NewClient(sr.URLs(registry.URL()))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range c.Records(".public.t") {
		if r.Value == nil {
			continue
		}
		id := int(binary.BigEndian.Uint32(r.Value[1:]))
		schema, schemaErr := client.SchemaByID(t.Context(), id)
		codec, codecErr := goavro.NewCodec(schema.Schema)
		if err := errors.Join(schemaErr, codecErr); err != nil {
			t.Fatal(err)
		}
		decoded, _, err := codec.NativeFromBinary(r.Value[5:])
		if err != nil {
			t.Fatal(err)
		}
		envelope := decoded.(map[string]any)
		got = append(got, strings.ReplaceAll(fmt.Sprint(id, " ", envelope["op"], " ", envelope["after"]), c.Prefix()+".public.t.", ""))
	}
	want := []string{"2 r map[Value:map[id:1 v:map[string:one]]]", "2 r map[Value:map[id:2 v:map[string:two]]]", "2 d <nil>",
		"3 c map[Value:map[id:3 n:map[int:7] v:map[string:three]]]"}
	if !slices.Equal(slices.Compact(got), want) { // the delete may have come twice, since its run failed
		t.Errorf("got %q", got)
	}
}

func TestSchemaThatTheRegistryRefusesLosesNothing(t *testing.T) {
	t.Parallel()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "value.converter=io.confluent.connect.avro.AvroConverter", "value.converter.schema.registry.url="+registry.URL()).Start()
	registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPost {
			http.Error(w, `{"error_code":409,"message":"TYPE_MISMATCH"}`, http.StatusConflict)
		}
		return request.Method == http.MethodPost
	})
	source.Exec("ALTER TABLE t ALTER v TYPE int USING length(v)", "INSERT INTO t VALUES (3, 5)")
	c.Wait().MustFail(t, c.Prefix()+".public.t-value", "Value.v was changed", "TYPE_MISMATCH")

	registry.ClearInterceptors()
	c.Start().CatchUp()
	if records := c.Records(".public.t"); len(records) != 3 || !strings.HasSuffix(string(records[2].Key), `{"id":3}}`) {
		t.Errorf("want the snapshot's two records and the refused one, got %d", len(records))
	}
}

func TestGeneratedColumnIsInBothPhasesOrNeither(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO t VALUES (1)")
	sent := source.Value("SELECT current_setting('server_version_num')::int >= 180000") == "t"
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	c := fixture.ConnectorOn(t, source).Start()
	source.Exec("INSERT INTO t VALUES (2)")
	m.Sync()
	c.CatchUp()
	if sent {
		c.MustHave("t", "id twice", "r 1 2", "c 2 4")
	} else {
		c.MustHave("t", "id twice", "r 1 ", "c 2 ")
	}
	log := c.AwaitOutput("streaming")
	if warned := strings.Contains(log, "column is generated") && strings.Contains(log, "column=twice"); warned == sent {
		t.Errorf("the server sends the column: %t, but the log is\n%s", sent, log)
	}
}

func TestDeleteWhoseKeyTheLogLacksDeletesNoOtherRow(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL UNIQUE); INSERT INTO t VALUES (0, 'zero'), (1, 'one')")
	c := fixture.ConnectorOn(t, source).Start()
	c.Stop()
	source.Exec("ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key", "UPDATE t SET code = 'uno' WHERE id = 1", "DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (2, 'two')")
	c.Launch().Wait().MustFail(t, "column id is not in its replica identity", "REPLICA IDENTITY FULL")
	c.Set("event.processing.failure.handling.mode=warn")
	c.Start().CatchUp()
	c.AwaitOutput("a change is skipped")
	for _, e := range c.Events("t") {
		if e.Op == "d" {
			t.Errorf("row %s is deleted", e.Row("id"))
		}
	}
	source.Exec("ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 'again'); DELETE FROM t WHERE id = 2")
	fixture.MustConverge(t, c, "t", "id", "code")
}
