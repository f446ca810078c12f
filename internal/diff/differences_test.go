package diff

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestContent(t *testing.T) {
	for name, c := range map[string]struct {
		line      int
		old, with string
		want      string
	}{
		"field": {create4, `"four"`, `"vier"`, `public.keyed, key {"id":4}: value.after.v differs
 dbz.public.keyed partition 2 offset 0: "four"
 trial.public.keyed partition 2 offset 0: "vier"`},
		"spelling of a number": {create4, `"n":4`, `"n":4.0`, "value.after.n differs"},
		"absent member":        {create4, `,"n":4`, ``, "offset 0: (absent)"},
		"extra member":         {create4, `"n":4`, `"n":4,"n":5`, "offset 0: 5"},
		"null for an object":   {create4, `"before":null`, `"before":{"id":4}`, `offset 0: {"id":4}`},
		"moved member":         {create4, `"v":"four","n":4`, `"n":4,"v":"four"`, "the order of members in value.after differs\n dbz.public.keyed partition 2 offset 0: id, v, n"},
		"white space":          {create4, `"n":4`, `"n": 4`, "value has equal members, but its bytes differ"},
		"keyless row":          {updateBag, `"c"`, `"d"`, "public.bag: value.after.v differs"},
		"keyless snapshot row": {readBagB, `"b"`, `"d"`, "Only snapshot rows differ"},
		"lsn":                  {create4, `"lsn":1011`, `"lsn":7`, "value.source.lsn differs"},
		"commit time":          {create4, `"ts_ms":1`, `"ts_ms":2`, "value.source.ts_ms differs"},
		"transaction id":       {create4, `"txId":5`, `"txId":6`, "value.source.txId differs"},
		"own half of sequence": {create4, `1011\"]`, `1012\"]`, "value.source.sequence differs"},
		"streamed mark":        {create4, `"snapshot":"false"`, `"snapshot":"true"`, "value.source.snapshot differs"},
		"wrong name":           {create4, `"name":"trial"`, `"name":"dbz"`, "value.source.name differs"},
		"no xmin":              {create4, `"xmin":null,`, ``, "value.source.xmin differs"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.replace(r.b[c.line], c.old, c.with)
			r.differs(1, c.want, "1 content")
		})
	}
}

func TestDifferences(t *testing.T) {
	cases{
		"key": func(r *rig) {
			r.b[create4].Key = []byte(`{"id":"4"}`)
			r.differs(1, "key.id differs")
		},
		"array element": func(r *rig) {
			r.replace(r.a[create4], `"four"`, `[1,2]`)
			r.replace(r.b[create4], `"four"`, `[1,3,4]`)
			r.differs(2, "value.after.v[1] differs", "value.after.v[2] differs")
		},
		"headers": func(r *rig) {
			r.b[create30].Headers[0].Value = []byte(`{"id":4}`)
			r.b[create4].Headers = r.b[create4].Headers[1:]
			slices.Reverse(r.b[create5].Headers)
			r.differs(3, "header __debezium.oldkey.id differs", "header "+prefixHeader+" differs", "the order of headers differs")
		},
		"topic": func(r *rig) {
			r.b = r.b.without(readBagA, readBagB, updateBag, deleteBag, tombstoneBag)
			r.differs(1, "public.bag: only dbz has this topic\n dbz.public.bag: 5 records")
		},
		"empty topic": func(r *rig) {
			must(r.T, r.cluster.CreateTopic("trial.public.more", 1, nil))
			r.differs(1, "public.more: only trial has this topic")
		},
		"partition count": func(r *rig) {
			must(r.T, r.cluster.CreateTopic("trial.public.keyed", 4, nil))
			r.b[create5].Partition = 3
			r.differs(1, "trial.public.keyed: 4 partitions")
		},
		"partition": func(r *rig) {
			r.b[create5].Partition = 1
			r.differs(1, `key {"id":5}: the partition differs`, "trial.public.keyed partition 1 offset 3")
		},
		"order": func(r *rig) {
			r.b[create4], r.b[create5] = r.b[create5], r.b[create4]
			r.differs(1, "the order differs", "before the change at offset 1", "after the change at offset 0")
		},
		"lost record": func(r *rig) {
			r.b = r.b.without(create30)
			r.differs(1, `key {"id":30}: only dbz has this record`, "!--skip-snapshots")
		},
		"lost tombstone": func(r *rig) {
			r.a = r.a.without(tombstone2)
			r.differs(1, "only trial has this record\n trial.public.keyed partition 1 offset 2: a tombstone")
		},
		"repeat": func(r *rig) {
			r.b = append(r.b, r.b[delete3], r.b[tombstone3], r.b[create30], r.b[updateBag])
			r.differs(4, "trial repeats its record at partition 0 offset 3", "3 repeated", "1 repeated")
		},
		"limit": func(r *rig) {
			r.b, r.Limit = r.b.without(update1, create30, create5), 1
			r.differs(3, `{"id":1}: only`, `!{"id":30}: only`, "2 differences not shown", "public.keyed 8 0 0 0 3 one-sided")
		},
		"long value": func(r *rig) {
			long := strings.Repeat("é", 5000)
			r.replace(r.a[create4], "four", long+"A"+long)
			r.replace(r.b[create4], "four", long+"B"+long)
			r.differs(1, "...éé", "éAé", "éBé", "éé...\n", "!"+long[:200], `!\x`)
		},
		"control characters": func(r *rig) {
			r.b[create4].Headers = append(r.b[create4].Headers, kgo.RecordHeader{Key: "\x1b[2J", Value: []byte("\r\n\x9b\u009b\u202e")})
			r.differs(1, `header \x1b[2J differs`, `\r\n\x9b\u009b\u202e`, "!\x1b")
		},
	}.run(t)
}

func TestNothingToCompare(t *testing.T) {
	cases{
		"no topic": func(r *rig) {
			r.b = nil
			r.fails(`no topic's name starts with "trial."`)
		},
		"no record": func(r *rig) {
			r.a, r.b, r.SkipSnapshots = r.a[:update1], r.b[:update1], true
			r.fails("nothing was compared")
		},
	}.run(t)
}

func TestValidate(t *testing.T) {
	prefixes := [2]string{"a", "b"}
	for want, cfg := range map[string]Config{
		"both prefixes":            {Prefixes: [2]string{"a", "a"}},
		"not a valid topic prefix": {Prefixes: [2]string{"a", ""}},
		"--limit":                  {Prefixes: prefixes, Limit: -1},
		"--settle":                 {Prefixes: prefixes, Settle: -1},
		"percent-encode":           {Prefixes: prefixes, Brokers: []string{"b:1"}, SchemaRegistry: "http://me:12/secret@127.0.0.1"},
	} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
