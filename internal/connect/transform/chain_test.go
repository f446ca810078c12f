package transform

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	kafkaPackage = "org.apache.kafka.connect.transforms."
	unwrap       = "io.debezium.transforms.ExtractNewRecordState"
	outbox       = "io.debezium.transforms.outbox.EventRouter"
	extractTopic = "io.confluent.connect.transforms.ExtractTopic"
)

// configure takes keys and values, where "t." stands for the prefix of the one
// transform, and "p." for that of the one predicate.
func configure(release, text string) (*Chain, properties.Report) {
	config := properties.Set{"transforms": "t"}
	for pair := range strings.SplitSeq(text, " ") {
		key, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(key, "t.") {
			key = "transforms." + key
		} else if strings.HasPrefix(key, "p.") {
			key, config["predicates"] = "predicates."+key, "p"
		}
		config[key] = value
	}
	var report properties.Report
	chain := New(config.Section(&report), release)
	return chain, report
}

func mustConfigure(t *testing.T, text string) *Chain {
	t.Helper()
	chain, report := configure("3.7", text)
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	return chain
}

func TestConfigErrors(t *testing.T) {
	const router = "t.type=RegexRouter t.regex=(.*) "
	for _, c := range []struct{ config, key, says string }{
		{"t.regex=x", "t.type", "is required"},
		{"t.type=com.example.Scrub", "t.type", `"com.example.Scrub" is not supported`},
		{"t.type=io.debezium.transforms.Filter", "t.type", "row filter"},
		{"t.type=io.debezium.transforms.ContentBasedRouter", "t.type", "route.by.field"},
		{"t.type=io.debezium.transforms.EventRouter", "t.type", "did you mean " + outbox},
		{"t.type=" + kafkaPackage + "Cast.Value", "t.type", "did you mean " + kafkaPackage + "Cast"},
		{"t.type=" + kafkaPackage + "Flatten", "t.type", "$Key or $Value"},
		{"t.type=" + kafkaPackage + "Filter$Value", "t.type", "no nested class"},
		{"t.type=Filter transforms=t,t", "transforms", "twice"},
		{"t.type=Filter t.predicate=absent", "t.predicate", "does not list"},
		{"t.type=Filter t.negate=true", "t.negate", "no predicate"},
		{"t.type=Filter t.predicate=p p.type=com.example.IsOld", "p.type", "TopicNameMatches, HasHeaderKey, RecordIsTombstone"},
		{"t.type=Filter t.predicate=p p.type=TopicNameMatches p.pattern=(", "p.pattern", "regular expression"},
		{"t.type=RegexRouter t.regex=[ t.replacement=x", "t.regex", "not closed"},
		{router + "t.replacement=$2", "t.replacement", "no group 2"},
		{"t.type=" + outbox + " t.route.topic.replacement=${type}", "t.route.topic.replacement", `no group named "type"`},
		{"t.type=" + outbox + " t.tracing.span.context.field=x", "t.tracing.span.context.field", "OpenTelemetry"},
		{"t.type=" + outbox + " t.table.fields.additional.placement=a:footer", "t.table.fields.additional.placement", "column:header"},
		{"t.type=" + unwrap + " t.delete.tombstone.handling.mode=none", "t.delete.tombstone.handling.mode", "choose from"},
		{"t.type=ByLogicalTableRouter t.topic.regex=a t.topic.replacement=b t.key.field.regex=a", "t.key.field.replacement", "is required"},
		{"t.type=PartitionRouting t.partition.payload.fields=a t.partition.topic.num=0", "t.partition.topic.num", "1 or more"},
		{"t.type=TimezoneConverter t.converted.timezone=Local", "t.converted.timezone", "Europe/Paris"},
		{"t.type=HeaderToValue t.fields=a,b t.headers=a t.operation=copy", "t.headers", "1 headers for the 2 fields"},
		{"t.type=InsertField$Value t.offset.field=o t.topic.field=t", "t.offset.field", "no offset"},
		{"t.type=InsertField$Value", "t.static.field", "set one"},
		{"t.type=InsertField$Value t.static.field=a", "t.static.value", "is required"},
		{"t.type=InsertHeader t.header=h", "t.value.literal", "is required"},
		{"t.type=InsertHeader t.header=h t.value.literal=[1,2]", "t.value.literal", "HeaderFrom"},
		{"t.type=ReplaceField$Key t.renames=a", "t.renames", "old:new"},
		{"t.type=SetSchemaMetadata$Key", "t.schema.name", "set one"},
		{"t.type=TimestampConverter$Key t.target.type=string", "t.format", "is required"},
		{"t.type=" + extractTopic + "$Header", "t.field", "is required"},
		{"t.type=" + extractTopic + "$Header t.field=h t.field.format=JSON_PATH", "t.field.format", "PLAIN"},
		{"t.type=" + extractTopic + "$Value t.field=$.a[0] t.field.format=JSON_PATH", "t.field", "name fields only"},
	} {
		if _, report := configure("3.7", c.config); !isOnly(report.Errors, c.key, c.says) {
			t.Errorf("%s: got %v, want only %s: %s", c.config, report.Errors, c.key, c.says)
		}
	}
}

func TestAnUnsupportedClassHasAFix(t *testing.T) {
	for class, want := range map[string]string{
		"com.example.Scrub":                  "docs/reference/transforms.md",
		"io.debezium.transforms.Filter":      "row filter",
		"io.debezium.transforms.EventRouter": outbox,
	} {
		_, report := configure("3.7", "t.type="+class)
		if len(report.Errors) != 1 || !strings.Contains(report.Errors[0].Fix, want) {
			t.Errorf("%s: got %#v, want one error whose fix has %q", class, report.Errors, want)
		}
	}
}

func isOnly(problems []properties.Problem, key, says string) bool {
	return len(problems) == 1 && strings.HasSuffix(problems[0].Key, key) && strings.Contains(problems[0].String(), says)
}

func TestEveryClassSurvivesAnEmptyConfig(t *testing.T) {
	for _, class := range transformClasses {
		name := class.Name
		if class.Sides != nil {
			name += "$" + string(class.Sides[0])
		}
		_, report := configure("3.7", "t.type="+name)
		for _, d := range class.Definitions {
			if d.Required && !slices.Contains(report.Errors, properties.Problem{Key: "transforms.t." + d.Name, Cause: "is required", Fix: "set it"}) {
				t.Errorf("%s: %s is not reported among %v", name, d.Name, report.Errors)
			}
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct{ release, config, key, says string }{
		{"3.2", "t.type=" + unwrap + " t.drop.tombstones=false", "t.drop.tombstones", "tailrace.debezium.version=2.7"},
		{"3.1", "t.type=" + unwrap + " t.delete.handling.mode=none", "t.delete.handling.mode", "is still supported"},
		{"2.7", "t.type=" + unwrap + " t.drop.tombstones=false t.delete.tombstone.handling.mode=drop", "t.drop.tombstones", "replaces it"},
		{"3.10", "t.type=" + outbox + " t.table.field.event.payload.id=x", "t.table.field.event.payload.id", "is ignored"},
		{"3.7", "t.type=" + unwrap + " t.add.field=op", "t.add.field", "did you mean transforms.t.add.fields"},
		{"3.7", "t.type=" + unwrap + " transforms.route.type=RegexRouter", "route.type", "add route to transforms"},
		{"3.7", "t.type=ReplaceField$Value t.blacklist=a", "t.blacklist", "is an old spelling"},
		{"3.7", "t.type=Filter", "t.predicate", "drops every record"},
	} {
		if _, report := configure(c.release, c.config); report.Errors != nil || !isOnly(report.Warnings, c.key, c.says) {
			t.Errorf("%s: got %v, want only the warning %s: %s", c.config, report, c.key, c.says)
		}
	}
}

func TestRoutesOnly(t *testing.T) {
	const router = "t.type=RegexRouter t.regex=a t.replacement=b"
	for config, want := range map[string]bool{
		"transforms=": true,
		router:        true,
		router + " t.predicate=p p.type=TopicNameMatches p.pattern=a":     true,
		router + " t.predicate=p p.type=RecordIsTombstone":                false,
		router + " transforms=t,u transforms.u.type=" + unwrap:            false,
		"t.type=Filter t.predicate=p p.type=TopicNameMatches p.pattern=a": false,
	} {
		if chain := mustConfigure(t, config); chain.RoutesOnly() != want {
			t.Errorf("%s: RoutesOnly is %v", config, chain.RoutesOnly())
		}
	}
}

func TestRouteIsKnownUnlessRecordsDecide(t *testing.T) {
	const router = "t.type=RegexRouter t.regex=a t.replacement=b"
	for config, want := range map[string]string{
		"transforms=": "a",
		router:        "b",
		router + " t.predicate=p p.type=TopicNameMatches p.pattern=z": "a",
		router + " transforms=u,t transforms.u.type=" + unwrap:        "b",
		router + " t.predicate=p p.type=RecordIsTombstone":            "",
		"t.type=" + unwrap + " t.route.by.field=city":                 "",
		"t.type=" + outbox:       "",
		"t.type=TimestampRouter": "",
	} {
		if got, known, err := mustConfigure(t, config).Route("a"); got != want || known != (want != "") || err != nil {
			t.Errorf("%s: got %q, %v, %v", config, got, known, err)
		}
	}
}

func TestPredicates(t *testing.T) {
	records := readFixtures(t)
	marked := records.record(t, "heartbeat")
	marked.Headers = []record.Header{{Name: "mark"}}
	inputs := []record.Record{records.record(t, "create"), records.record(t, "tombstone"), marked}
	for predicate, holds := range map[string][]bool{
		`p.type=TopicNameMatches p.pattern=db\..*`: {true, true, false},
		"p.type=TopicNameMatches p.pattern=db":     {false, false, false},
		"p.type=RecordIsTombstone":                 {false, true, false},
		"p.type=HasHeaderKey p.name=mark":          {false, false, true},
	} {
		for _, negate := range []bool{false, true} {
			chain := mustConfigure(t, fmt.Sprint(predicate, " t.type=Filter t.predicate=p t.negate=", negate))
			for i, r := range inputs {
				if keep, err := chain.Apply(&r); err != nil || keep != (holds[i] == negate) {
					t.Errorf("%s, negate=%v, record %d: got %v, %v", predicate, negate, i, keep, err)
				}
			}
		}
	}
}

func TestErrorsNameTheTransformFieldAndFix(t *testing.T) {
	records := readFixtures(t)
	for _, c := range []struct{ config, call, says string }{
		{"t.type=ValueToKey t.fields=id", "tombstone", "negated RecordIsTombstone"},
		{"t.type=ValueToKey t.fields=id", "create", `no field "id" among [before, after, source, transaction, op, ts_ms]; correct transforms.t.fields`},
		{"t.type=Cast$Value t.spec=kind:int32", "row", `field "kind": the text is not a number that fits int32; choose`},
		{"t.type=TimestampConverter$Value t.field=kind t.target.type=unix t.format=YYYY", "row", `field "kind": the week field Y`},
		{"t.type=" + outbox, `outbox-row "n":1`, `field "aggregatetype" is null, so the event has no topic; make the column NOT NULL`},
		{"t.type=PartitionRouting t.partition.payload.fields=after t.partition.topic.num=2", "create", `field "after" holds a struct`},
		{"t.type=" + extractTopic + "$Value t.field=absent", "row", `"absent" of the value is null or missing; set transforms.t.skip.missing.or.null=true`},
		{"t.type=" + extractTopic + "$Key", "row", "key is a value of type struct; name a string in transforms.t.field"},
	} {
		r := records.record(t, c.call)
		start := "transform t, on a record of " + r.Topic + ": "
		_, err := mustConfigure(t, c.config).Apply(&r)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, start) || !strings.Contains(text, c.says) || strings.Contains(text, "hat\"") {
			t.Errorf("%s: got %v, want %s", c.config, err, c.says)
		}
	}
}

// The cases follow the examples in Confluent's documentation.
func TestExtractTopic(t *testing.T) {
	records := readFixtures(t)
	for _, c := range []struct{ config, call, want string }{
		{"$Value", "text orders", "orders"},
		{"$Value t.field=kind", "row", "hat"},
		{"$Value t.field=a.b", `bare {"a.b":"dotted"}`, "dotted"},
		{"$Key t.field=id", "row", "1"},
		{"$Key t.field=f3 t.skip.missing.or.null=true", "row", "db.item"},
		{"$Value t.skip.missing.or.null=true", "tombstone", "db.item"},
		{`$Value t.field=$["after"]["kind"] t.field.format=JSON_PATH`, "create", "hat"},
		{"$Value t.field=$.f1['f.3'] t.field.format=JSON_PATH", `bare {"f1":{"f.3":"deep"}}`, "deep"},
		{"$Value t.field=after.kind t.field.format=JSON_PATH t.skip.missing.or.null=true", "delete", "db.item"},
		{"$Header t.field=h", "row", "from-header"},
	} {
		r := records.record(t, c.call)
		r.Headers = []record.Header{{Name: "h", Datum: record.Datum{Value: "from-header"}}}
		if keep, err := mustConfigure(t, "t.type="+extractTopic+c.config).Apply(&r); !keep || r.Topic != c.want {
			t.Errorf("%s: got %s, %v, want %s", c.config, r.Topic, err, c.want)
		}
	}
}

// These are the cases of docs/reference/transforms.md in which Debezium loses data or fails.
func TestDifferences(t *testing.T) {
	const expand = "t.type=" + outbox + " t.table.expand.json.payload=true"
	records := readFixtures(t)
	for _, c := range []struct{ config, call, want string }{
		{expand, `outbox {"a":[{"o":{"x":1}},{"o":{"y":2}}]}`, `{"a":[{"o":{"x":1,"y":null}},{"o":{"x":null,"y":2}}]}`},
		{expand, `outbox {"a":[[{"x":1}],[{"y":2}]]}`, `{"a":[[{"x":1,"y":null}],[{"x":null,"y":2}]]}`},
		{expand + " t.field.name.adjustment.mode=avro", `outbox {"a-b":1}`, `{"a_b":1}`},
		{expand + " t.field.name.adjustment.mode=avro", `outbox {"a-b":1,"a_b":2}`, `"{\"a-b\":1,\"a_b\":2}"`},
		{expand, "truncate", "dropped"},
		{"t.type=DecodeLogicalDecodingMessageContent", "tombstone", "value=null"},
		{"t.type=TimezoneConverter t.converted.timezone=-10:00", `times {"us":9223372036825200000,"tz":"infinity"}`, `"us":9223372036825200000,"ns":null,"ts":null,"tz":"infinity"`},
		{"t.type=ReplaceField$Value t.whitelist=kind", "row", `{"kind":"hat"}`},
	} {
		if got, err := new(printer).answer(mustConfigure(t, c.config), records.record(t, c.call)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s (%v), want %s", c.call, got, err, c.want)
		}
	}
}

// Whatever its payload, an event comes out, and fits its schema.
func FuzzOutboxPayload(f *testing.F) {
	f.Add(`{"a":[{"b":[[1],null]},{"b":[],"c":{"d":1e3}}],"e":"\u00e9"}`, true)
	records := readFixtures(f)
	f.Fuzz(func(t *testing.T, payload string, keepNulls bool) {
		config := "t.type=" + outbox + " t.table.expand.json.payload=true"
		if keepNulls {
			config += " t.table.json.payload.null.behavior=optional_bytes t.table.json.payload.empty.array.behavior=optional_string"
		}
		if got, err := new(printer).answer(mustConfigure(t, config), records.record(t, "outbox "+payload)); err != nil || got == "dropped\n" {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
