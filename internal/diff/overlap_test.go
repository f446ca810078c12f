package diff

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// earlier returns the first side's create4 as it would have been a day before, under another key.
func (r *rig) earlier(id int) *kgo.Record {
	record := *recorded(r.T, "dbz")[create4]
	record.Key, record.Timestamp = fmt.Appendf(nil, `{"id":%d}`, id), epoch.Add(-24*time.Hour)
	r.replace(&record, `"lsn":1011`, `"lsn":11`)
	r.replace(&record, fmt.Sprint(epoch.UnixMilli()+create4*1000), fmt.Sprint(record.Timestamp.UnixMilli()))
	return &record
}

func TestOverlap(t *testing.T) {
	cases{
		"changes before a snapshot": func(r *rig) {
			r.a = append(log{r.earlier(9)}, r.a...)
			r.equal(16, "public.keyed 11 1 0 0 none", "starts with the snapshot of trial, at 2026-01-31T12:00:00.005Z")
		},
		"changes before the first": func(r *rig) {
			r.a, r.b = append(log{r.earlier(9)}, r.a[update1:]...), r.b[update1:]
			r.equal(11, "public.keyed 8 1 0 0 none", "starts with the first record of trial")
		},
		"a topic that has been quiet since": func(r *rig) {
			r.a = append(r.a, r.earlier(9))
			r.a[len(r.a)-1].Topic = "dbz.public.quiet"
			r.equal(16, "public.quiet 0 1 0 0 none")
		},
		"a tombstone goes with its delete": func(r *rig) {
			old := r.earlier(9)
			r.replace(old, `"op":"c"`, `"op":"d"`)
			r.a = append(log{old, {Topic: old.Topic, Partition: old.Partition, Key: old.Key, Timestamp: epoch.Add(time.Hour)}}, r.a...)
			r.equal(16, "public.keyed 11 2 0 0 none")
		},
		"records with no source": func(r *rig) {
			r.a, r.b = append(log{r.earlier(4)}, r.a[update1:]...), r.b[update1:]
			r.replace(r.a[0], "four", "old")
			r.both(func(_ string, record *kgo.Record) { unwrap(record) })
			r.equal(10, "public.keyed 7 3 0 0 none") // dbz wrote update1 before trial's start, so both count as outside
		},
		"lost first change after a snapshot": func(r *rig) {
			r.a, r.b = append(log{r.earlier(9)}, r.a...), r.b.without(update1)
			r.differs(1, `{"id":1}: only dbz`)
		},
		"lost first change, begun before the snapshot": func(r *rig) {
			r.replace(r.a[update1], `"lsn":1005`, `"lsn":12`)
			r.b = r.b.without(update1)
			r.differs(1, `{"id":1}: only dbz`)
		},
		"lost first change, committed before the snapshot's time": func(r *rig) {
			r.replace(r.a[update1], fmt.Sprint(epoch.UnixMilli()+update1*1000), fmt.Sprint(epoch.UnixMilli()+4))
			r.b = r.b.without(update1)
			r.differs(1, `{"id":1}: only dbz`)
		},
		"lost first change of sides that start together": func(r *rig) {
			r.a, r.b = r.a[update1:], r.b[update1+1:]
			r.differs(1, `{"id":1}: only dbz`, "give --since 2026-01-31T12:00:06Z")
			r.Since = epoch.Add(6 * time.Second)
			r.equal(10)
		},
		"snapshots of different times": func(r *rig) {
			r.replace(r.b[read1], "one", "uno")
			r.b = r.b.without(read2)
			r.differs(2, "give --skip-snapshots")
			r.SkipSnapshots = true
			r.equal(11, "public.keyed 8 0 5 0 none")
		},
		"writes go on": func(r *rig) {
			lagging, newer := r.b[create4], r.a[create5]
			r.a, r.b, r.Settle = r.a.without(create5), r.b.without(create4, create5), 500*time.Millisecond
			r.flush()
			// A broker is asked for its offsets a second time only after the wait.
			asked, write := map[int32]bool{}, sync.OnceFunc(func() { r.produce(r.client, lagging, newer) })
			r.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				if node := r.cluster.CurrentNode(); asked[node] {
					r.holdRequestFor(write)
				} else {
					asked[node] = true
				}
				return nil, nil, false
			})
			r.equal(15, "public.keyed 10 0 0 1 none")
		},
	}.run(t)
}

func TestReading(t *testing.T) {
	cases{
		"transactions": func(r *rig) {
			client, stray := r.dial(kgo.TransactionalID("trial")), new(*r.b[create5])
			stray.Key = []byte("aborted")
			for i, records := range []log{r.b, {stray}, {stray}} {
				must(r.T, client.BeginTransaction())
				r.produce(client, records...)
				if i < 2 { // the last stays open
					must(r.T, client.EndTransaction(r.Context(), i == 0))
				}
			}
			r.b = nil
			r.equal(16)
		},
		"empty partitions": func(r *rig) {
			r.a, r.b = r.a[:1], r.b[:1]
			r.equal(1)
		},
		"compacted offsets": func(r *rig) {
			for _, prefix := range r.Prefixes {
				must(r.T, r.cluster.CreateTopic(prefix+".public.keyed", 3, map[string]string{"cleanup.policy": "compact"}))
			}
			for _, record := range slices.Concat(r.a, r.b) {
				r.produce(r.client, record)
			}
			r.a, r.b = nil, nil
			r.cluster.Compact()
			if text, err := r.run("!Compared 16", "!expired"); err != nil {
				r.Error(text)
			}
		},
		"offsets with no record up to the end": func(r *rig) {
			r.a, r.b = r.a[:1], r.b[:1]
			r.cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				r.cluster.KeepControl()
				response, topic := request.ResponseKind().(*kmsg.FetchResponse), request.(*kmsg.FetchRequest).Topics[0]
				response.Topics = []kmsg.FetchResponseTopic{{TopicID: topic.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 1, LastStableOffset: 1}}}}
				return response, nil, true
			})
			r.fails("nothing was compared")
		},
		"expired offsets": func(r *rig) {
			r.b, r.SkipSnapshots = r.b.without(delete2), true
			r.flush()
			must(r.T, r.cluster.DeleteRecords("trial.public.keyed", 0, 5))
			r.differs(1, `{"id":2}: only dbz`, "public.keyed 4 3 ")
		},
		"a partition that has wholly expired": func(r *rig) {
			r.flush()
			must(r.T, r.cluster.DeleteRecords("dbz.public.keyed", 2, 2))
			r.differs(2, "All records of dbz.public.keyed partition 2 have expired")
		},
		"leaders move": func(r *rig) {
			r.flush()
			move := sync.OnceFunc(func() {
				must(r.T, r.cluster.MoveTopicPartition("trial.public.keyed", 0, 1-r.cluster.LeaderFor("trial.public.keyed", 0)))
			})
			r.cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				r.holdRequestFor(move)
				return nil, nil, false
			})
			r.equal(16)
		},
		"only reads": func(r *rig) {
			r.flush()
			reads := []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.ListOffsets, kmsg.Fetch}
			r.cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
				metadata, _ := request.(*kmsg.MetadataRequest)
				if key := kmsg.Key(request.Key()); !slices.Contains(reads, key) || metadata != nil && metadata.AllowAutoTopicCreation {
					r.Errorf("sent %s", key.Name())
				}
				return nil, nil, false
			})
			r.equal(16)
		},
	}.run(t)
}

// holdRequestFor delays the request of the running control function until work returns. It then removes the function,
// because SleepControl races when a connection sleeps twice in a row.
func (r *rig) holdRequestFor(work func()) {
	r.cluster.SleepControl(work)
	r.cluster.DropControl()
}

// many fills both logs with changes to count keys, which each side spreads over partitions alike.
func (r *rig) many(count int) {
	for s, l := range []*log{&r.a, &r.b} {
		model := recorded(r.T, r.Prefixes[s])[create4]
		*l = nil
		for i := range count {
			record := *model
			record.Key, record.Partition, record.Timestamp = fmt.Appendf(nil, `{"id":%d}`, i), int32(i%3), model.Timestamp.Add(time.Duration(i)*time.Millisecond)
			r.replace(&record, `"lsn":1011`, fmt.Sprint(`"lsn":`, 2000+i))
			*l = append(*l, &record)
		}
		r.backlogBytes = 200 << 10 // about 120 records
	}
}

func TestBacklog(t *testing.T) {
	cases{
		"stays short across a gap": func(r *rig) {
			r.many(3000)
			r.b = slices.Delete(r.b, 100, 130)
			r.differs(30, "public.keyed 2970 0 0 0 30 one-sided", "!Too many")
		},
		"is capped": func(r *rig) {
			r.many(1000)
			r.b = r.b[:500]
			r.differs(500, "Too many records of public.keyed waited")
		},
	}.run(t)
}
