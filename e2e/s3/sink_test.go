//go:build interop

package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

const partitioners = "partitioner.class=io.confluent.connect.storage.partitioner."

func mustHoldObjects(t *testing.T, sink *rig.Sink, topic string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for name, content := range sink.Objects() {
		got[strings.ReplaceAll(name, topic, "T")] = string(content)
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSinkKilledAtRandomLeavesEachOffsetInOneObject(t *testing.T) {
	t.Parallel()
	broker := rig.ApacheKafka(t)
	topic, cluster := rig.NewTopic(t, broker, rig.UniqueName(), 4), rig.NewCluster(t, broker)
	workers := []*rig.Worker{cluster.Start(), cluster.Start()}
	var sinks []*rig.Sink
	for _, properties := range [][]string{
		{"flush.size=37", "s3.compression.type=gzip"},
		{partitioners + "FieldPartitioner", "partition.field.name=kind"},
		{partitioners + "TimeBasedPartitioner", "partition.duration.ms=1000", "path.format=HH-mm-ss", "timezone=UTC"},
	} {
		sink := rig.NewSink(t, slices.Concat(properties, fixture.StampOffsets, []string{"topics=" + topic.Name, "tasks.max=2", "rotate.interval.ms=400"})...)
		sink.Put(workers[0].API)
		sinks = append(sinks, sink)
	}
	for _, sink := range sinks {
		workers[0].AwaitStates(sink.Name, "RUNNING", "RUNNING", "RUNNING")
	}

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			topic.Client.Produce(t.Context(), &kgo.Record{Partition: rand.Int32N(4), Value: fmt.Appendf(nil, `{"kind":"k%d","n":%d}`, rand.IntN(3), n)}, nil)
			time.Sleep(10 * time.Millisecond) // the pace
		}
	})
	for round := range 6 {
		time.Sleep(rand.N(2 * time.Second))
		victim := rand.IntN(2)
		if round%3 == 2 { // until the other has its tasks, and then it wakes up in the middle of its work
			workers[victim].Signal(syscall.SIGSTOP)
			time.Sleep(9 * time.Second)
			workers[victim].Signal(syscall.SIGCONT)
			workers[victim].AwaitHealth("healthy")
			continue
		}
		workers[victim].Kill()
		workers[victim] = cluster.Start()
	}
	stop()
	load.Wait()
	if err := topic.Client.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, sink := range sinks {
		sink.AwaitCommitted(broker, topic.Name)
		fixture.MustHaveEachOffsetOnce(t, sink, broker, topic.Name)
	}
	rig.Eventually(t, func() error {
		tasks := map[string]int{}
		for _, sink := range sinks {
			for _, task := range workers[0].Status(sink.Name).Tasks {
				tasks[task.State+" "+task.WorkerID]++
			}
		}
		if tasks["RUNNING "+workers[0].Address] != 3 || tasks["RUNNING "+workers[1].Address] != 3 {
			return fmt.Errorf("the tasks are not spread: %v", tasks)
		}
		return nil
	})
}

func numbered(from, to int) (records []string, lines string) {
	for n := from; n < to; n++ {
		records, lines = append(records, fmt.Sprintf(`k {"n":%d}`, n)), lines+fmt.Sprintf("{\"n\":%d}\n", n)
	}
	return records, lines
}

// The old sink was killed between two uploads and their commit, and cut its files elsewhere.
func TestSinkGoesOnFromTheOldSinksGroup(t *testing.T) {
	t.Parallel()
	broker := rig.ApacheKafka(t)
	topic := rig.NewTopic(t, broker, rig.UniqueName(), 1)
	sink := rig.NewSink(t, "topics="+topic.Name, "flush.size=4", "rotate.interval.ms=300")
	lines := func(from, to int) string {
		_, text := numbered(from, to)
		return text
	}
	name := func(topic string, offset int) string {
		return fmt.Sprintf("%s/partition=0/%[1]s+0+%010d.json", topic, offset)
	}
	records, _ := numbered(0, 20)
	topic.Write(0, records...)
	sink.Plant(name(topic.Name, 5), lines(5, 12))
	sink.Plant(name(topic.Name, 12), lines(12, 14))
	var committed kadm.Offsets
	committed.AddOffset(topic.Name, 0, 5, -1)
	rig.Eventually(t, func() error {
		return kadm.NewClient(topic.Client).CommitAllOffsets(t.Context(), "connect-"+sink.Name, committed)
	})

	worker := rig.NewCluster(t, broker).Start()
	sink.Put(worker.API)
	sink.AwaitCommitted(broker, topic.Name)
	want := map[string]string{name("T", 5): lines(5, 12), name("T", 12): lines(12, 14), name("T", 14): lines(14, 17), name("T", 17): lines(17, 20)}
	mustHoldObjects(t, sink, topic.Name, want)

	offsets := func(at string) string {
		return `{"offsets":[{"partition":{"kafka_partition":0,"kafka_topic":"` + topic.Name + `"},"offset":{"kafka_offset":` + at + `}}]}`
	}
	if got := worker.Must(http.MethodGet, sink.Path+"/offsets", nil); strings.TrimSpace(got) != offsets("20") {
		t.Error(got)
	}
	worker.Must(http.MethodPut, sink.Path+"/stop", nil)
	if code, reply := worker.Call(http.MethodPatch, sink.Path+"/offsets", offsets(`"x"`)); code != http.StatusBadRequest {
		t.Error(code, reply)
	}
	worker.Must(http.MethodDelete, sink.Path+"/offsets", nil)
	if got := worker.Must(http.MethodGet, sink.Path+"/offsets", nil); strings.TrimSpace(got) != `{"offsets":[]}` {
		t.Error(got)
	}
	worker.Must(http.MethodPatch, sink.Path+"/offsets", offsets(`"12"`))
	sink.Set("flush.size=5")
	sink.Put(worker.API)
	worker.Must(http.MethodPut, sink.Path+"/resume", nil)
	sink.AwaitCommitted(broker, topic.Name)
	mustHoldObjects(t, sink, topic.Name, want)
}

func TestSinkNeitherReplacesAnObjectNorPassesOverAGap(t *testing.T) {
	t.Parallel()
	broker := rig.ApacheKafka(t)
	topic, worker := rig.NewTopic(t, broker, rig.UniqueName(), 1), rig.NewCluster(t, broker).Start()
	sink, admin := rig.NewSink(t, "topics.regex="+topic.Name+"|other", "flush.size=2"), kadm.NewClient(topic.Client)
	mustFail := func(phrase string) {
		t.Helper()
		rig.Eventually(t, func() error {
			if status := worker.Status(sink.Name); len(status.Tasks) == 0 || !strings.Contains(status.Tasks[0].Trace, phrase) {
				return fmt.Errorf("no %q in %v", phrase, status)
			}
			return nil
		})
	}
	topic.Write(0, `k "first"`, `k "second"`)
	sink.Put(worker.API)
	sink.AwaitCommitted(broker, topic.Name)

	worker.Must(http.MethodPut, sink.Path+"/pause", nil)
	worker.AwaitStates(sink.Name, "PAUSED", "PAUSED")
	topic.Write(0, `k "expires"`, `k "stays"`)
	topic.Expire(0, 3)
	worker.Must(http.MethodPut, sink.Path+"/resume", nil)
	mustFail("partition 0 no longer has the next offset")

	worker.Must(http.MethodPut, sink.Path+"/stop", nil)
	worker.Must(http.MethodDelete, sink.Path+"/offsets", nil)
	if _, err := admin.DeleteTopic(t.Context(), topic.Name); err != nil {
		t.Fatal(err)
	}
	rig.NewTopic(t, broker, topic.Name, 1).Write(0, `k "other"`, `k "records"`)
	worker.Must(http.MethodPut, sink.Path+"/resume", nil)
	mustFail("holds other records than topic " + topic.Name)
	mustHoldObjects(t, sink, topic.Name, map[string]string{"T/partition=0/T+0+0000000000.json": "\"first\"\n\"second\"\n"})
}

func TestUnreadableRecordStopsTheSinkOrIsSetAside(t *testing.T) {
	t.Parallel()
	broker := rig.ApacheKafka(t)
	topic, worker := rig.NewTopic(t, broker, rig.UniqueName(), 2), rig.NewCluster(t, broker).Start()
	const exact = `{"n":12345678901234567890.123456789}`
	topic.Write(1, "a "+exact, `b {"n":`, "c "+rig.Null, `d {"n":2}`)
	sink := rig.NewSink(t, "topics="+topic.Name)
	sink.Put(worker.API)
	if trace := worker.AwaitStates(sink.Name, "RUNNING", "FAILED").Tasks[0].Trace; !strings.Contains(trace, "topic "+topic.Name+", partition 1, offset 1: its value cannot be read") {
		t.Error(trace)
	}
	want := map[string]string{"T/partition=1/T+1+0000000000.json": exact + "\n"}
	mustHoldObjects(t, sink, topic.Name, want)

	dead := topic.Name + "-dead"
	sink.Set("errors.tolerance=all", "errors.deadletterqueue.topic.name="+dead, "errors.deadletterqueue.context.headers.enable=true", "flush.size=1")
	sink.Put(worker.API)
	sink.AwaitCommitted(broker, topic.Name)
	want["T/partition=1/T+1+0000000003.json"] = "{\"n\":2}\n"
	mustHoldObjects(t, sink, topic.Name, want)
	var letters []string
	for _, r := range rig.ReadTopics(t, broker, dead) {
		said := map[string]string{}
		for _, h := range r.Headers {
			said[strings.TrimPrefix(h.Key, "__connect.errors.")] = string(h.Value)
		}
		letters = append(letters, fmt.Sprintln(string(r.Key), string(r.Value), said["topic"] == topic.Name, said["partition"], said["offset"], said["stage"]))
	}
	if diff := gocmp.Diff([]string{"b {\"n\": true 1 1 VALUE_CONVERTER\n", "c  true 1 2 TASK_PUT\n"}, letters); diff != "" {
		t.Error(diff)
	}
}

func TestSinkStoresKeysTombstonesTagsAndEncryption(t *testing.T) {
	t.Parallel()
	broker := rig.ApacheKafka(t)
	topic, worker := rig.NewTopic(t, broker, rig.UniqueName(), 1), rig.NewCluster(t, broker).Start()
	at := time.Date(2026, time.March, 1, 23, 30, 0, 0, time.UTC)
	err := topic.Client.ProduceSync(t.Context(),
		&kgo.Record{Key: []byte("a"), Value: []byte("1"), Timestamp: at, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}},
		&kgo.Record{Key: []byte("a"), Timestamp: at}).FirstErr()
	if err != nil {
		t.Fatal(err)
	}
	const json = "io.confluent.connect.s3.format.json.JsonFormat"
	sink := rig.NewSink(t, "topics="+topic.Name, "flush.size=2", partitioners+"HourlyPartitioner", "timezone=Asia/Kolkata", "timestamp.extractor=Record",
		"behavior.on.null.values=write", "store.kafka.keys=true", "store.kafka.headers=true", "keys.format.class="+json, "headers.format.class="+json,
		"s3.ssea.name=aws:kms", "s3.sse.kms.key.id="+peer.KeyID, "s3.object.tagging=true", "s3.object.tagging.key.value.pairs=team:data eng")
	for _, wrong := range [][2]string{{"s3.bucket.name", "missing"}, {"aws.secret.access.key", "not-the-secret"}} {
		config := maps.Clone(sink.Config)
		config[wrong[0]] = wrong[1]
		if code, reply := worker.Call(http.MethodPut, sink.Path+"/config", config); code != http.StatusBadRequest || !strings.Contains(reply, wrong[0]) || strings.Contains(reply, "not-the") {
			t.Error(code, reply)
		}
	}
	sink.Put(worker.API)
	sink.AwaitCommitted(broker, topic.Name)
	const stem = "T/year=2026/month=03/day=02/hour=05/T+0+0000000000"
	mustHoldObjects(t, sink, topic.Name, map[string]string{
		stem + ".json": "1\n", stem + ".keys.json": "\"a\"\n", stem + ".headers.json": `[{"key":"h","value":"v"}]` + "\n",
		"T/tombstone/T+0+0000000001.keys.json": "\"a\"\n", "T/tombstone/T+0+0000000001.headers.json": "[]\n",
	})
	key := sink.Name + "/" + strings.ReplaceAll(stem, "T", topic.Name) + ".json"
	head, headErr := sink.Bucket.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: new(peer.Bucket), Key: &key})
	tags, tagsErr := sink.Bucket.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: new(peer.Bucket), Key: &key})
	if err := errors.Join(headErr, tagsErr); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{"encryption": string(head.ServerSideEncryption)}
	for _, tag := range tags.TagSet {
		got[*tag.Key] = *tag.Value
	}
	if diff := gocmp.Diff(map[string]string{"encryption": "aws:kms", "team": "data eng", "startOffset": "0", "endOffset": "0", "recordCount": "1"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheckOfASink(t *testing.T) {
	t.Parallel()
	sink := rig.NewSink(t, "topics=absent-"+rig.UniqueName(), "consumer.override.bootstrap.servers="+rig.ApacheKafka(t))
	checked := func() []check.Finding {
		config, _ := json.Marshal(sink.Config)
		return fixture.Check(t, fixture.WriteFile(t, "sink.json", string(config)))
	}
	fixture.MustFind(t, checked(), "ok bucket: answers", "warning broker: no topic yet", "ok offsets: no consumer group")
	sink.Set("s3.bucket.name=absent")
	fixture.MustFind(t, checked(), "problem bucket: absent")
}
