package s3

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

func TestObjectNames(t *testing.T) {
	value, _ := schemas.ParseJSON(nil, []byte(`{"s":"../a\n","n":7,"f":1.5,"after":{"ok":true,"at":"2021-01-03T23:59:00-02:00"},"before":null,"ms":1700000000000,"long":"`+strings.Repeat("x", 1000)+`"}`))
	r := &plugin.Consumed{From: plugin.Partition{Topic: "t", Number: 2}, Record: record.Record{Topic: "routed", Value: record.Datum{Value: value}, Timestamp: time.UnixMilli(0)}}
	const field, timed = "partitioner.class=P.FieldPartitioner partition.field.name=", "partitioner.class=P.TimeBasedPartitioner locale=en-US timestamp.extractor=RecordField "
	for settings, want := range map[string]string{
		"": "topics/routed/partition=2/t+2+0000000005",
		"topics.dir= directory.delim=_ file.delim=# filename.offset.zero.pad.width=2": "routed_partition=2_t#2#05",
		"s3.schema.partition.affix.type=SUFFIX":                                       "/partition=2/schema_name=null/t+",
		field + "n,after.ok,before.ok":                                                "/n=7/after.ok=true/before.ok=null/t+",
		field + "s":                                                                   "/s=..%2Fa%0A/t+",
		field + "f":                                                                   "field f holds a value of type float64",
		field + "typo":                                                                "no field typo",
		field + "long":                                                                "1024 bytes",
		"partitioner.class=P.DailyPartitioner timezone=America/Los_Angeles timestamp.extractor=Record":                       "/year=1969/month=12/day=31/t+",
		timed + "timestamp.field=ms partition.duration.ms=900000 timezone=+05:45 path.format='dt'=YYYY-MM-dd/HHmm/":          "/dt=2023-11-15/0345/t+",
		timed + "timestamp.field=after.at partition.duration.ms=1 timezone=America/Sao_Paulo path.format=xxxx'W'ww-e/YY/MMM": "/2020W53-7/21/Jan/t+",
		timed + "timestamp.field=before.at partition.duration.ms=1 timezone=UTC path.format=YYYY":                            "it holds null",
	} {
		l := newSink(t, settings).layout
		in, _, err := l.pathOf(r, time.Time{})
		got := fmt.Sprint(err)
		if err == nil {
			got = l.stem(r.From, in, time.Time{}, 5)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", settings, got, want)
		}
	}
}

func TestUnsupportedSettings(t *testing.T) {
	for settings, key := range map[string]string{
		"flush.size=0":                         "flush.size",
		"behavior.on.null.values=write":        "behavior.on.null.values",
		"partitioner.class=com.example.Own":    "partitioner.class",
		"partitioner.class=P.DailyPartitioner": "timezone",
		"partitioner.class=P.TimeBasedPartitioner timezone=UTC partition.duration.ms=1 path.format=MMMM locale=fr": "locale",
		"partitioner.class=P.TimeBasedPartitioner timezone=UTC partition.duration.ms=1 path.format=bad=YYYY":       "path.format",
		"s3.ssea.name=AES256 s3.sse.customer.key=hunter2":                                                          "s3.sse.customer.key",
		"store.url=http://user:hunter2@127.0.0.1":                                                                  "store.url",
		"s3.credentials.provider.class=com.example.Own":                                                            "s3.credentials.provider.class",
	} {
		if _, report := configure(settings); len(report.Errors) != 1 || report.Errors[0].Key != key || strings.Contains(report.Err().Error(), "hunter2") {
			t.Errorf("%s: %v", settings, report.Err())
		}
	}
}
