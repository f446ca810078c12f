package topics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestMirrorOfTopicsHasWhatTheirFormatCannotHold(t *testing.T) {
	t.Parallel()
	const rows = `INSERT INTO t VALUES (%[1]d + 1, 'NaN', '{{1,2},{3,NULL}}', '{NaN,1.5}', '{{t},{f}}', '{a,NULL}', 2.01),
		(%[1]d + 2, '-Infinity', '[0:1]={7,8}', '{1}', '{t}', '{a}', 2), (%[1]d + 3, 1.5, '{1}', NULL, NULL, NULL, -0.25)`
	for name, properties := range map[string][]string{"text headers": nil, "JSON headers": {"header.converter=Json"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, `CREATE TYPE letter AS ENUM ('a');
				CREATE TABLE t (id int PRIMARY KEY, n numeric, grid int[], ns numeric[], flags bool[], letters letter[], price money)`, fmt.Sprintf(rows, 0))
			connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, append(properties, "money.fraction.digits=0")...).Tailrace().Start()
			source.Exec(fmt.Sprintf(rows, 10), "UPDATE t SET n = 'Infinity' WHERE id = 3; UPDATE t SET price = 2.5 WHERE price = 2::money")
			connector.CatchUp()
			fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker).Sync("--unbounded-numeric", "text")
		})
	}
}

func TestNaNThatAMirrorsColumnCannotHoldIsNotNull(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, total numeric(10,2)); INSERT INTO t VALUES (1, 1.5), (2, 'NaN')")
	connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, fixture.InOrder...).Tailrace().Start()
	connector.MustHave("t", "id total", "r 1 AJY=", "r 2 null")
	m := fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker)
	m.Once().MustFail(t, "column total of public.t", "such as text", "--recopy")
	m.SourceURL += "&types=" + fixture.WriteFile(t, "types.csv", "public.t,total,text")
	m.Once("--recopy").MustSucceed(t)
	m.MustHold("SELECT total FROM public.t ORDER BY id", "1.50", "NaN")
}

func TestMirrorsTopicHasExactTexts(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, n numeric, secret numeric, span interval, clock timetz, bits varbit, large numeric);
		ALTER TABLE t ALTER large SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 'NaN', 'NaN', '1 mon', '12:00+02', '001', repeat('7', 9000)::numeric)`)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Flags = append(m.Flags, "--exclude-columns", "public.t.secret", "--decimal-handling-mode", "precise", "--unbounded-numeric", "text")
	m.Once().MustSucceed(t)
	source.Exec("UPDATE t SET n = 1, span = '1 day', clock = '12:00+00', bits = '1'", "UPDATE t SET large = 1")
	m.Once().MustSucceed(t)

	want := []string{`{"after":{"n":"NaN","span":"1 mon","clock":"12:00:00+02","bits":"001"}}`, `{"after":{"large":null}}`, ""}
	if diff := cmp.Diff(want, fixture.ExactHeaders(rig.ReadTopics(t, m.Broker, source.Name+".public.t"))); diff != "" {
		t.Error(diff)
	}
}

func TestExactTextSharesTheFateOfItsField(t *testing.T) {
	setups.OnNone(t)
	const kafka = "org.apache.kafka.connect.transforms."
	unwrap := []string{"transforms=row,next", "transforms.row.type=io.debezium.transforms.ExtractNewRecordState"}
	for name, c := range map[string]struct {
		properties []string
		want       string
	}{
		"excluded":  {[]string{"column.exclude.list=public.t.secrets"}, `{"after":{"n":"NaN"}}`},
		"masked":    {[]string{"column.mask.with.3.chars=public.t.secrets"}, `{"after":{"n":"NaN"}}`},
		"MaskField": {append(unwrap, "transforms.next.type="+kafka+"MaskField$Value", "transforms.next.fields=secrets"), `{"n":"NaN"}`},
		"ReplaceField": {
			append(unwrap, "transforms.next.type="+kafka+"ReplaceField$Value", "transforms.next.exclude=secrets", "transforms.next.renames=n:secrets"), `{"secrets":"NaN"}`,
		},
		"Flatten":      {[]string{"transforms=flat", "transforms.flat.type=" + kafka + "Flatten$Value"}, `{"after.n":"NaN","after.secrets":"{{hunter2}}"}`},
		"ExtractField": {append(unwrap, "transforms.next.type="+kafka+"ExtractField$Value", "transforms.next.field=id"), ""},
		"DropHeaders":  {append(unwrap, "transforms.next.type="+kafka+"DropHeaders", "transforms.next.headers=__tailrace.exact"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric(5,2), secrets text[]); INSERT INTO t VALUES (1, 'NaN', '{{hunter2}}')")
			records := fixture.ConnectorOn(t, source, c.properties...).Start().Records(".public.t")
			if got := strings.Join(fixture.ExactHeaders(records), "\n"); len(records) != 1 || got != c.want {
				t.Errorf("got %d records with %s, want one with %s", len(records), got, c.want)
			}
		})
	}
}
