package topics

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const shopTypes = `table,column,type
public.orders,id,integer
public.orders,n,smallint
public.orders,ok,boolean
public.orders,f,double precision
public.orders,total,numeric(10,2)
public.orders,wide,"numeric(38,20)"
public.orders,free,numeric
public.orders,note,text
public.orders,body,bytea
public.orders,doc,jsonb
public.orders,tags,text[]
public.orders,u,uuid
public.orders,d,date
public.orders,tm,time without time zone
public.orders,ts,timestamp without time zone
public.orders,ms,timestamp(3) without time zone
public.orders,z,timestamp with time zone
public.orders,added,integer
public.Line Items,order,integer
public.Line Items,line,character varying(10)
public.Line Items,qty,integer
`

func TestTopicsAreMirroredInEachFormat(t *testing.T) {
	t.Parallel()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	avro := []string{"value.converter=Avro", "value.converter.schema.registry.url=" + registry.URL(), "schema.name.adjustment.mode=avro"}
	bareKeys := []string{"key.converter=Json", "key.converter.schemas.enable=false"}
	for name, c := range map[string]struct {
		properties []string
		parameters string
	}{
		"json":            {[]string{"heartbeat.interval.ms=100", "provide.transaction.metadata=true"}, ""},
		"numeric json":    {append(bareKeys, "value.converter=Json", "value.converter.decimal.format=NUMERIC"), ""},
		"schemaless json": {append(bareKeys, "value.converter=Json", "value.converter.schemas.enable=false"), "&types=" + fixture.WriteFile(t, "types.csv", shopTypes)},
		"avro":            {append(avro, "key.converter=Avro", "key.converter.schema.registry.url="+registry.URL()), "&schema_registry=" + registry.URL()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.Shop...)
			source.Exec("INSERT INTO orders (id, d, ts, z, free) VALUES (15, '0044-03-15 BC', '12345-01-01', '0044-03-15 12:00:00+00 BC', 1e50 + 1e-20)")
			connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, append(c.properties, fixture.ThreePartitions...)...).Tailrace().Start()
			connector.CatchUp()
			m := fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker)
			m.Flags = append(m.Flags, "--unbounded-numeric", "text")
			if c.parameters != "" {
				remedy, _, _ := strings.Cut(c.parameters, "=")
				mustSay(t, m.Once(), 1, "topic "+source.Name+".public.", "offset 0", remedy)
			}
			m.SourceURL += c.parameters
			m.Sync()

			process := m.Start("--refresh-interval", "1h")
			source.Exec(fixture.ShopChanges...)
			source.Exec("ALTER TABLE orders ADD added int; UPDATE orders SET added = id WHERE id % 2 = 0")
			rig.Eventually(t, func() error { return m.CompareLive() })
			process.Kill()
			connector.CatchUp()
			m.Sync()
			m.MustHold(`SELECT _change_type, _is_update, n FROM public."orders$changes" WHERE id = 3 ORDER BY _commit_lsn, _change_type`,
				"S false 3", "D false <NULL>", "I true 103", "D false <NULL>", "I true 0", "D false <NULL>")
			m.MustHold("SELECT DISTINCT typeof(total), typeof(d), typeof(z) FROM public.orders", "DECIMAL(38,2) DATE TIMESTAMP WITH TIME ZONE")
		})
	}
}

// handmade writes records as Debezium's SQL Server connector would.
type handmade struct {
	*rig.Topic
	fields string
}

func newHandmade(t *testing.T, setup rig.Setup, partitions int32) (*handmade, *rig.Mirror) {
	source, broker := rig.NewSource(t), setups.ThroughKafka.Broker(t)
	h := &handmade{rig.NewTopic(t, broker, source.Name+".shop.dbo.t", partitions), `{"type":"string","optional":true,"field":"v"}`}
	return h, fixture.MirrorOfTopics(t, setup, source, broker)
}

// change takes the members of a row, without its id.
func (h *handmade) change(op string, id int, members string) string {
	row := `{"type":"struct","optional":true,"fields":[{"type":"int32","field":"id"},` + h.fields + `],"field":"%s"}`
	before, after := "null", fmt.Sprintf(`{"id":%d,%s}`, id, members)
	if op == "d" {
		before, after = after, before
	}
	return fmt.Sprintf(`{"id":%d} {"schema":{"type":"struct","fields":[`+row+`,`+row+`,{"type":"string","field":"op"},`+
		`{"type":"map","keys":{"type":"string"},"values":{"type":"string"},"field":"source"}]},`+
		`"payload":{"before":%s,"after":%s,"op":%q,"source":{"connector":"sqlserver","db":"shop","schema":"dbo","table":"t"}}}`, id, "before", "after", before, after, op)
}

func TestTopicsOfAnotherDatabase(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		if setup.Broker != nil && setup.Name != setups.ThroughKafka.Name {
			setup = setups.Direct // the hop is not used, so this would repeat another setup
		}
		h, m := newHandmade(t, setup, 1)
		sync := func(want ...string) {
			t.Helper()
			m.Once().MustSucceed(t)
			m.MustHold("SELECT id, v FROM dbo.t ORDER BY id", want...)
		}
		h.Write(0, `{"id":9} `+rig.Null, h.change("r", 1, `"v":"one"`), h.change("c", 2, `"v":"two"`), h.change("c", 2, `"v":"two"`))
		sync("1 one", "2 two")
		h.Write(0, `{"id":2} `+rig.Null) // whose delete was compacted away
		sync("1 one")

		h.Write(0, h.change("u", 1, fixture.LeftOut), h.change("c", 3, fixture.LeftOut))
		m.Once().MustFail(t, "table dbo.t", "key id=3, column v", "snapshot")
		m.MustHold("SELECT id, v FROM dbo.t ORDER BY id", "1 one", "3 <NULL>")
		h.Write(0, h.change("r", 3, `"v":"three"`))
		sync("1 one", "3 three")

		old := h.change("c", 5, `"v":"old"`)
		h.fields += `,{"type":"int64","optional":true,"name":"io.debezium.time.NanoTimestamp","field":"at"},{"type":"int16","default":7,"field":"n"}`
		h.Write(0, h.change("c", 4, `"v":"new","at":1700000000123456700,"n":1`), old)
		sync("1 one", "3 three", "4 new", "5 old")
		m.MustHold("SELECT n FROM dbo.t ORDER BY id", "7", "7", "1", "7")
		if !m.InSnowflake() { // whose emulator has no nanoseconds
			m.MustHold(`SELECT "at"::VARCHAR FROM dbo.t WHERE id = 4`, "2023-11-14 22:13:20.1234567")
		}
		h.Write(0, fixture.Truncation, h.change("c", 6, `"v":"six","n":1`))
		sync("6 six")
	})
}

func TestWhatATopicCannotTellQuarantinesIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault   func(*testing.T, *handmade)
		phrases []string
	}{
		"no JSON":  {func(_ *testing.T, h *handmade) { h.Write(1, `{"id":2} {"op"`) }, []string{"partition 1, offset 1", "dead_letter_topic"}},
		"flat":     {func(_ *testing.T, h *handmade) { h.Write(1, `{"id":2} {"id":2}`) }, []string{"partition 1, offset 1", "envelope"}},
		"truncate": {func(_ *testing.T, h *handmade) { h.Write(1, fixture.Truncation) }, []string{"partition 1, offset 1", "TRUNCATE"}},
		"no key": {func(_ *testing.T, h *handmade) {
			h.Write(1, strings.Replace(h.change("c", 2, `"v":""`), `{"id":2}`, rig.Null, 1))
		}, []string{"has no key", "message.key.columns"}},
		"another key": {func(_ *testing.T, h *handmade) {
			h.Write(1, strings.Replace(h.change("c", 2, `"v":""`), `{"id":2}`, `{"v":""}`, 1))
		}, []string{"its key has other columns"}},
		"another schema of the key": {func(_ *testing.T, h *handmade) {
			h.Write(1, strings.Replace(h.change("u", 1, `"v":""`), `{"id":1}`, `{"schema":{"type":"struct","fields":[{"type":"int64","field":"id"}]},"payload":{"id":1}}`, 1))
		}, []string{"may have moved to another partition"}},
		"another type": {func(_ *testing.T, h *handmade) {
			h.Write(1, strings.ReplaceAll(h.change("c", 2, `"v":""`), `"int32"`, `"double"`))
		}, []string{"column id of dbo.t", "bigint", "--recopy"}},
		"partitions": {func(t *testing.T, h *handmade) {
			admin := kadm.NewClient(h.Client)
			if _, err := admin.CreatePartitions(t.Context(), 1, h.Name); err != nil {
				t.Fatal(err)
			}
			rig.Eventually(t, func() error {
				if ends, _ := kadm.NewClient(rig.KafkaClient(t, setups.ThroughKafka.Broker(t))).ListEndOffsets(t.Context(), h.Name); len(ends[h.Name]) < 3 {
					return os.ErrNotExist
				}
				return nil
			})
		}, []string{"from 2 to 3 partitions"}},
		"expired": {func(_ *testing.T, h *handmade) {
			h.Write(1, h.change("d", 1, `"v":""`))
			h.Expire(1, 2)
		}, []string{"partition 1, no longer has offset 1", "--recopy"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, m := newHandmade(t, setups.Direct, 2)
			h.Write(1, h.change("c", 1, `"v":"one"`))
			m.Once().MustSucceed(t)
			c.fault(t, h)
			m.Once().MustFail(t, append(c.phrases, "topic "+h.Name)...)
			m.MustHold("SELECT v FROM dbo.t", "one")

			switch name {
			case "no JSON":
				dead := rig.UniqueName()
				m.SourceURL += "&dead_letter_topic=" + dead
				h.Write(1, h.change("u", 1, `"v":"later"`))
				m.Once().MustSucceed(t)
				m.MustHold("SELECT v FROM dbo.t", "later")
				if letters := rig.ReadTopics(t, setups.ThroughKafka.Broker(t), dead); len(letters) != 1 || string(letters[0].Value) != `{"op"` {
					t.Error(letters)
				}
			case "another type":
				m.SourceURL += "&types=" + fixture.WriteFile(t, "types.csv", "dbo.t,id,text")
				m.Once("--recopy").MustSucceed(t)
				m.MustHold("SELECT id, typeof(id) FROM dbo.t ORDER BY id", "1 VARCHAR", "2 VARCHAR")
			}
		})
	}
}

func TestRowsOutliveTheirRecords(t *testing.T) {
	t.Parallel()
	h, m := newHandmade(t, setups.Direct, 1)
	other, all := rig.NewTopic(t, setups.ThroughKafka.Broker(t), m.Source.Name+".shop.dbo.u", 1), m.SourceURL
	h.Write(0, h.change("c", 1, `"v":"one"`), h.change("c", 2, `"v":"two"`))
	other.Write(0, h.change("c", 9, `"v":"nine"`))
	m.Once().MustSucceed(t)
	h.Expire(0, 1)
	other.Expire(0, 1)
	const both = "SELECT id FROM dbo.t UNION ALL SELECT id FROM dbo.u ORDER BY id"

	m.SourceURL = all + "typo"
	m.Once().MustFail(t, "no topic")
	m.SourceURL = all + "u"
	m.Once().MustSucceed(t)
	m.SourceURL = all
	h.Write(0, h.change("c", 3, `"v":"three"`))
	m.Once().MustSucceed(t)
	m.Once("--recopy").MustFail(t, "has lost its first records", "&recopy=")
	m.MustHold(both, "1", "2", "3", "9")

	m.SourceURL += "&recopy=.*u"
	m.Once("--recopy").MustSucceed(t)
	m.MustHold(both, "1", "2", "3")
}
