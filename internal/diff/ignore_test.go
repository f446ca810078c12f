package diff

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// unwrap does what ExtractNewRecordState does, with fields and headers of these names added.
func unwrap(record *kgo.Record, copies ...string) {
	envelope := parseBytes(record.Value)
	record.Value = nil
	if envelope.member("after") == nil || envelope.member("after").kind != object {
		return
	}
	record.Value = slices.Clone(envelope.member("after").raw)
	for _, name := range copies {
		copied := envelope.member(name)
		if copied == nil {
			name, copied = "source_"+name, envelope.member("source").member(name)
		}
		record.Value = fmt.Appendf(record.Value[:len(record.Value)-1], `,"__%s":%s}`, name, copied.raw)
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "__" + name, Value: []byte(copied.str())})
	}
}

func transaction(prefix string, id, events int) log {
	record := func(status string, lsn int, count any) *kgo.Record {
		return &kgo.Record{
			Topic: prefix + ".transaction", Partition: int32(lsn % 3), Key: fmt.Appendf(nil, `{"id":"%d:%d"}`, id, lsn),
			Value: fmt.Appendf(nil, `{"status":"%s","id":"%d:%d","event_count":%v,"data_collections":null,"ts_ms":%d}`, status, id, lsn, count, epoch.UnixMilli()+int64(lsn)),
		}
	}
	return log{record("BEGIN", id*1000, "null"), record("END", id*1000+1, events)}
}

func TestIgnored(t *testing.T) {
	cases{
		// The logs differ in these from the start.
		"prefix, processing times, run id, prior commit, and a snapshot's position, time and marks": func(r *rig) {
			r.equal(16, "public.keyed 11 0 0 0 none", "!source.version")
		},
		"xmin": func(r *rig) {
			r.replace(r.b[create4], `"xmin":null`, `"xmin":77`)
			r.equal(16)
		},
		"version": func(r *rig) {
			r.replace(r.a[create4], "3.7.1", "3.6.0")
			r.equal(16, "source.version is ignored: dbz has 3.6.0.Final, and trial has 3.7.1.Final.")
		},
		"a mirror's header": func(r *rig) {
			r.b[create4].Headers = append(r.b[create4].Headers, kgo.RecordHeader{Key: "__tailrace", Value: []byte{1}})
			r.equal(16)
		},
		"copies in an unwrapped record": func(r *rig) {
			r.both(func(_ string, record *kgo.Record) { unwrap(record, "op", "ts_ms", "ts_ns", "name", "lsn", "sequence") })
			r.equal(16)
		},
		"not a row's own prefix and time": func(r *rig) {
			r.replace(r.a[create4], `"v":"four"`, `"name":"dbz","ts_ms":1,"__ts_ms":1`)
			r.replace(r.b[create4], `"v":"four"`, `"name":"trial","ts_ms":2,"__ts_ms":2`)
			r.differs(3, "value.after.name", "value.after.ts_ms", "value.after.__ts_ms")
		},
		"not an unwrapped row's own time": func(r *rig) {
			r.both(func(_ string, record *kgo.Record) { unwrap(record) })
			r.replace(r.a[create4], `"n":4`, `"op":"c","source":{},"ts_ms":1`)
			r.replace(r.b[create4], `"n":4`, `"op":"c","source":{},"ts_ms":2`)
			r.differs(1, "value.ts_ms differs")
		},
		"not the mark of an incremental snapshot": func(r *rig) {
			r.replace(r.b[read1], `"snapshot":"true"`, `"snapshot":"incremental"`)
			r.differs(1, "value.source.snapshot differs")
		},
		"heartbeats and notifications": func(r *rig) {
			r.a = append(r.a,
				&kgo.Record{Topic: "dbz.beat", Key: []byte(`{"serverName":"dbz"}`), Value: []byte(`{"ts_ms":1}`)},
				&kgo.Record{Topic: "dbz.notes", Key: []byte(`{"id":"1"}`), Value: []byte(`{"id":"1","type":"STARTED","aggregate_type":"Initial Snapshot","additional_data":{},"timestamp":1}`)})
			r.equal(16, "beat 0 0 1 0 none", "notes 0 0 1 0 none")
		},
		"transactions without events": func(r *rig) {
			r.a = slices.Concat(r.a, transaction("dbz", 1, 0), transaction("dbz", 2, 5))
			r.b = slices.Concat(r.b, transaction("trial", 2, 5), transaction("trial", 3, 0))
			r.equal(18, "transaction 2 0 4 0 none")
		},
		"not transactions with events": func(r *rig) {
			r.a = slices.Concat(r.a, transaction("dbz", 1, 1), transaction("dbz", 2, 5))
			r.b = slices.Concat(r.b, transaction("trial", 2, 4))
			r.differs(3, "2 one-sided", "value.event_count differs")
		},
	}.run(t)
}

func TestOnePrefixStartsWithTheOther(t *testing.T) {
	for _, prefixes := range [][]string{{"shop", "shop.new"}, {"shop.new", "shop"}, {"shop", "shop2"}} {
		t.Run(fmt.Sprint(prefixes), func(t *testing.T) { newRig(t, prefixes...).equal(16) })
	}
}
