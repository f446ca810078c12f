package transform_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter/convertertest"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

func TestToAppend(t *testing.T) {
	const (
		row      = `{"type":"struct","optional":true,"fields":[{"type":"int32","field":"id"}],"field":`
		deletion = `{"before":{"id":1},"after":null,"op":"d","ts_ms":5}`
		framed   = `{"schema":{"type":"struct","fields":[` + row + `"before"},` + row + `"after"},{"type":"string","field":"op"},{"type":"int64","field":"ts_ms"}]},"payload":` + deletion + `}`
		key      = `{"schema":` + row + `""},"payload":{"id":1}}`
		want     = `{"op":"d","before":{"id":1},"after":null,"ts_ms":5,"key":{"id":1},"partition":2,"offset":30,"table":null,"exact":null}`
		typed    = `{"op":"d","before":{"id":1},"after":null,"ts_ms":5,"key":{"id":1},"partition":2,"offset":30,"table":null,"exact":null,"types":{"id":"int64"}}`
	)
	config, report := properties.Set{"transforms": "a", "transforms.a.type": "ToAppend"}, new(properties.Report)
	chain := transform.NewForSink(config.Section(report))
	for _, c := range [][3]string{
		{key, framed, typed}, {`{"id":1}`, framed, typed}, {key, deletion, want}, {`{"id":1}`, deletion, want},
		{"", `{"op":"t","source":{"db":"d","schema":"s","table":"t"}}`, `{"op":"t","before":null,"after":null,"ts_ms":null,"key":null,"partition":2,"offset":30,"table":"s.t","exact":null}`},
		{key, "", "dropped"}, {key, `{"ts_ms":1}`, "dropped"}, {key, `{"status":"END","id":"1","event_count":1}`, "dropped"},
		{key, `{"id":1,"ts_ms":1}`, "not in Debezium's envelope"}, {key, `{"op":"c","after":null}`, "no row in after"},
	} {
		r := record.Record{Partition: 2, Offset: 30}
		r.Key, _ = convertertest.Read(c[0])
		r.Value, _ = convertertest.Read(c[1])
		got := []byte("dropped")
		keep, err := chain.Apply(&r)
		if keep {
			got, err = schemas.JSONFormat{}.AppendValue(nil, r.Value.Schema, r.Value.Value)
		}
		if (err == nil && string(got) != c[2]) || (err != nil && !strings.Contains(err.Error(), c[2])) {
			t.Errorf("%s: %s, %v", c[1], got, err)
		}
	}
	transform.New(config.Section(report), "3.7")
	if !strings.Contains(fmt.Sprint(report.Err()), "move it to the sink") {
		t.Error(report.Err())
	}
}

func TestToAppendCarriesTheExactValues(t *testing.T) {
	const (
		change = `{"before":null,"after":{"n":null},"op":"c"}`
		framed = `{"schema":{"type":"struct","fields":[{"type":"struct","fields":[{"type":"int32","optional":true,"field":"n"}],"field":"after"},` +
			`{"type":"string","optional":true,"field":"before"},{"type":"string","field":"op"},{"type":"int64","optional":true,"field":"ts_ms"}]},"payload":` + change + `}`
		exact = `{"after":{"n":"NaN"}}`
	)
	for _, c := range []struct{ transforms, value, header string }{
		{"a", change, exact}, {"a", framed, exact}, {"a", framed, strconv.Quote(exact)}, {"drop,a", framed, exact},
	} {
		config := properties.Set{
			"transforms": c.transforms, "transforms.a.type": "ToAppend",
			"transforms.drop.type": "org.apache.kafka.connect.transforms.ReplaceField$Value", "transforms.drop.exclude": "ts_ms",
		}
		r := record.Record{Headers: []record.Header{{Name: envelope.ExactHeader, Datum: record.Datum{Value: c.header}}}}
		r.Value, _ = convertertest.Read(c.value)
		_, err := transform.NewForSink(config.Section(new(properties.Report))).Apply(&r)
		if got := event.Get[string](r.Value.Value, "exact"); err != nil || got != exact {
			t.Errorf("%v: the row has %q, %v", c, got, err)
		}
	}
}
