package s3

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var seeds = flag.Uint64("seeds", 8, "how many random runs each layout gets")

var only = plugin.Partition{Topic: "t"}

// consumed has its offset for a key, and in its value. Some are tombstones.
func consumed(offset int64) *plugin.Consumed {
	r := &plugin.Consumed{From: only, Checksum: uint32(offset), Record: record.Record{Topic: "t", Offset: offset, Key: record.Datum{Value: offset}}}
	if offset%7 != 6 {
		r.Value.Value = schemas.Map{{Key: "o", Value: offset}, {Key: "kind", Value: offset * offset % 11 % 3}}
	}
	return r
}

// group is a consumer group of one partition, which only its latest member may commit to.
type group struct {
	store     *memory
	committed plugin.Progress
	latest    *member
}

type member struct {
	*writer
	next int64
}

func newGroup(seed uint64) *group {
	return &group{store: &memory{objects: map[string]stored{}, random: rand.New(rand.NewPCG(seed, 1))}}
}

func (g *group) join(t *testing.T, s *Sink) *member {
	m := &member{next: g.committed.Offset}
	commit := func(_ context.Context, moved map[plugin.Partition]plugin.Progress) error {
		if m != g.latest || g.store.fails() {
			return errors.New("the commit is refused")
		}
		g.committed = moved[only]
		return nil
	}
	m.writer = newWriter(s, plugin.SinkTask{Commit: commit, Stored: func() {}, Logger: slog.New(slog.DiscardHandler)}, g.store.bucket(s))
	t.Cleanup(m.Close)
	m.Assign(only, g.committed.Note)
	g.latest = m
	return m
}

func (m *member) readTo(t *testing.T, end int64) error {
	for ; m.next < end; m.next++ {
		if err := m.Put(consumed(m.next)); err != nil {
			t.Fatal(err)
		}
	}
	return m.Flush(t.Context(), false)
}

// Each run closes its files at other offsets and dies at a random request, while superseded runs keep writing.
func TestEveryOffsetEndsInOneObject(t *testing.T) {
	const end = 150
	for name, layout := range map[string]string{
		"default":    "",
		"field":      "partitioner.class=P.FieldPartitioner partition.field.name=kind",
		"wall clock": "partitioner.class=P.TimeBasedPartitioner partition.duration.ms=60000 path.format=HHmm timezone=UTC",
	} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g, random := newGroup(seed), rand.New(rand.NewPCG(seed, 2))
					join := func() *member {
						return g.join(t, newSink(t, fmt.Sprintf("%s flush.size=%d rotate.interval.ms=90000 behavior.on.null.values=write store.kafka.keys=true keys.format.class=%s",
							layout, 1+random.IntN(30), jsonFormat)))
					}
					var members []*member
					for g.store.failures = 12; g.committed.Offset < end; {
						if !slices.Contains(members, g.latest) || random.IntN(8) == 0 {
							members = append(members, join())
						}
						i := len(members) - 1 - random.IntN(min(3, len(members)))
						time.Sleep(time.Duration(random.IntN(40)) * time.Second)
						if members[i].readTo(t, min(end, members[i].next+random.Int64N(20))) != nil {
							members = slices.Delete(members, i, i+1)
						}
					}
					mustHoldEachOnce(t, g.store, end)
				})
			})
		}
	}
}

func mustHoldEachOnce(t *testing.T, store *memory, end int64) {
	t.Helper()
	holders := map[string][]string{}
	for name, object := range store.objects {
		stem, isKeys := strings.CutSuffix(name, ".keys.json")
		if !isKeys {
			if _, has := store.objects[strings.TrimSuffix(name, ".json")+".keys.json"]; !has {
				t.Errorf("%s has no keys", name)
			}
			continue
		}
		keys, values := strings.Fields(string(object.content)), strings.Fields(string(store.objects[stem+".json"].content))
		for i, key := range keys {
			holders[key] = append(holders[key], name)
			if !strings.Contains(name, "tombstone") && (len(values) != len(keys) || !strings.HasPrefix(values[i], `{"o":`+key+",")) {
				t.Fatalf("%s has keys %q for %q", stem, keys, values)
			}
		}
	}
	for offset := range end {
		if in := holders[fmt.Sprint(offset)]; len(in) != 1 {
			t.Fatalf("offset %d is in %q", offset, in)
		}
	}
}

func (m *memory) names() []string { return slices.Sorted(maps.Keys(m.objects)) }

func TestForeignObjectIsTrustedOnlyUpToAGap(t *testing.T) {
	g := newGroup(0)
	g.store.objects["t/partition=0/t+0+0.json"] = stored{[]byte("0\n1\n2\n3\n"), http.Header{"Last-Modified": {time.Now().UTC().Format(http.TimeFormat)}}}
	m := g.join(t, newSink(t, "topics.dir= filename.offset.zero.pad.width=0 flush.size=100"))
	for _, offset := range []int64{0, 3, 4, 5} { // 1 and 2 have been compacted away, so a count of four would take 4 and 5 along
		if err := m.Put(consumed(offset)); err != nil {
			t.Fatal(err)
		}
	}
	if err := m.Flush(t.Context(), true); err != nil || g.committed.Offset != 6 || strings.Count(string(g.store.objects["t/partition=0/t+0+3.json"].content), "\n") != 3 {
		t.Error(err, g.committed, g.store.names())
	}
}

func TestFilesAreClosedOnTime(t *testing.T) {
	for settings, after := range map[string]time.Duration{
		"":                         10 * time.Minute,
		"rotate.interval.ms=60000": time.Minute,
		"rotate.schedule.interval.ms=3600000 timezone=Asia/Kolkata": 30 * time.Minute, // the clock starts at midnight UTC
	} {
		synctest.Test(t, func(t *testing.T) {
			g := newGroup(0)
			m := g.join(t, newSink(t, settings))
			for i, pause := range []time.Duration{0, after - time.Second, time.Second} {
				time.Sleep(pause)
				if err := m.readTo(t, 1); err != nil || len(g.store.objects) != i/2 {
					t.Errorf("%q, at step %d: %v %v", settings, i, g.store.names(), err)
				}
			}
		})
	}
}

func TestLargestFilesGoWhenThereIsNoRoom(t *testing.T) {
	g := newGroup(0)
	m := g.join(t, newSink(t, "flush.size=1000000 tailrace.spool.bytes=65536 behavior.on.null.values=ignore"))
	small := consumed(0)
	small.From.Number = 1
	m.Assign(small.From, "")
	if err := errors.Join(m.Put(small), m.readTo(t, 2000)); err != nil || !slices.Equal(g.store.names(), []string{"topics/t/partition=0/t+0+0000000000.json"}) {
		t.Error(g.store.names(), err)
	}
}

func TestCustomersKeyGoesWithEachObject(t *testing.T) {
	g, key := newGroup(0), strings.Repeat("A", 43)+"="
	if err := g.join(t, newSink(t, "s3.ssea.name=AES256 s3.acl.canned=private s3.sse.customer.key="+key)).readTo(t, 3); err != nil {
		t.Fatal(err)
	}
	const prefix = "X-Amz-Server-Side-Encryption"
	h := g.store.objects[g.store.names()[0]].header
	if got := []string{h.Get(prefix), h.Get(prefix + "-Customer-Key"), h.Get(prefix + "-Customer-Key-Md5"), h.Get("X-Amz-Acl")}; !slices.Equal(got, []string{"", key, "cLyPS3KoaSFGi/joRB3OUQ==", "private"}) {
		t.Error(got)
	}
}
