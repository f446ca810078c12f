//go:build interop

package bench

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// A product starts a connector, and returns the id of the process that runs it.
type product func(*testing.B, *rig.Capture) (pid int, stop func())

// workers has each capture's, which keeps its offsets from one start to the next.
var workers = map[*rig.Capture]*rig.Tailrace{}

func tailrace(_ *testing.B, c *rig.Capture) (int, func()) {
	if workers[c] == nil {
		workers[c] = c.Tailrace()
	}
	worker := workers[c]
	delete(worker.Worker, "offset.flush.interval.ms")
	process := worker.Launch()
	return process.PID(), process.Stop
}

func debezium(b *testing.B, c *rig.Capture) (int, func()) {
	c.Set("max.batch.size=8192", "max.queue.size=32768", "poll.interval.ms=5", "producer.override.batch.size=524288", "producer.override.linger.ms=5")
	api, pid := rig.DebeziumWorker(b)
	api.Must(http.MethodPut, "/connectors/"+c.Config["name"]+"/config", c.Config)
	return pid, func() { api.Must(http.MethodDelete, "/connectors/"+c.Config["name"], nil) }
}

// A trial is one connector's run, with a topic and a slot of its own.
type trial struct {
	*rig.Capture
	topic string
	admin *kadm.Client
}

func (w workload) newTrial(b *testing.B, source *rig.Source) (t trial, clean func()) {
	broker, prefix := rig.ApacheKafka(b), rig.UniqueName()
	c := rig.NewCapture(b, source, broker, prefix, "publication.name=bench", "publication.autocreate.mode=disabled", "status.update.interval.ms", "poll.interval.ms",
		"producer.override.compression.type=lz4", "producer.override.acks=all")
	for _, side := range []string{"key", "value"} {
		if w.converter == "avro" {
			registry := srfake.New()
			b.Cleanup(registry.Close)
			c.Set(side+".converter=io.confluent.connect.avro.AvroConverter", side+".converter.schema.registry.url="+registry.URL())
		} else {
			c.Set(side+".converter=org.apache.kafka.connect.json.JsonConverter", fmt.Sprint(side, ".converter.schemas.enable=", w.converter == "schemas"))
		}
	}
	slot := c.Config["slot.name"]
	if w.perCommit > 0 {
		c.Set("snapshot.mode=no_data")
		source.Exec("SELECT FROM pg_copy_logical_replication_slot(current_database(), '" + slot + "')")
	}
	topic := rig.NewTopic(b, broker, prefix+".public.t", 3)
	t = trial{c, topic.Name, kadm.NewClient(topic.Client)}
	return t, func() {
		_, err := t.admin.DeleteTopic(b.Context(), t.topic)
		must(b, err)
		topic.Client.Close()
		rig.Eventually(b, func() error { return source.Try("SELECT pg_drop_replication_slot('" + slot + "')") })
	}
}

// reading is how far a trial had come at one moment.
type reading struct {
	records int64
	at      time.Time
	cpu     time.Duration
}

func (t trial) await(b *testing.B, pid int, records int64) (r reading) {
	for deadline := time.Now().Add(rig.Patience); r.records < records; time.Sleep(10 * time.Millisecond) {
		ends, err := t.admin.ListEndOffsets(b.Context(), t.topic)
		must(b, err)
		if time.Now().After(deadline) {
			b.Fatalf("%d of %d records have arrived", r.records, records)
		}
		r = reading{at: time.Now(), cpu: rig.CPUOf(b, pid)}
		ends.Each(func(end kadm.ListedOffset) { r.records += max(0, end.Offset) })
	}
	return r
}

// awaitReader returns once the server has begun to decode for the trial's slot.
func (t trial) awaitReader(b *testing.B, pid int) reading {
	query := "SELECT active FROM pg_replication_slots WHERE slot_name = '" + t.Config["slot.name"] + "'"
	for deadline := time.Now().Add(rig.Patience); t.Source.Value(query) != "t"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatal("nothing reads the slot")
		}
	}
	return reading{at: time.Now(), cpu: rig.CPUOf(b, pid)}
}

// measure leaves out each product's start. For a backlog in Postgres the clock starts when the slot is opened, since a
// product may have the server decode much before the first record. Otherwise it starts at the first record.
func (w workload) measure(b *testing.B, source *rig.Source, start product) sample {
	t, clean := w.newTrial(b, source)
	defer clean()
	return w.drain(b, t, start)
}

func (w workload) drain(b *testing.B, t trial, start product) sample {
	pid, stop := start(b, t.Capture)
	var first reading
	if t.Config["slot.name"] != "" && w.perCommit > 0 {
		first = t.awaitReader(b, pid)
	} else {
		first = t.await(b, pid, 1)
	}
	last := t.await(b, pid, int64(w.rows))
	events := float64(last.records - first.records)
	s := sample{events / last.at.Sub(first.at).Seconds(), float64((last.cpu - first.cpu).Microseconds()) / events, rig.PeakMiBOf(b, pid) * 1.048576}
	stop()
	must(b, w.check(b, t))
	return s
}

// check fails unless each row has arrived once.
func (w workload) check(b *testing.B, t trial) error {
	client := rig.KafkaClient(b, t.Broker, kgo.ConsumeTopics(t.topic))
	defer client.Close()
	seen := make([]bool, w.rows)
	for count := 0; count < w.rows; {
		fetches := client.PollFetches(b.Context())
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			id, _ := binary.Varint(r.Key[5:]) // after the registry's framing
			if w.converter != "avro" {
				id = numberAfter(r.Key, `"id":`)
			}
			if seen[id] || len(r.Value) == 0 {
				return errors.New("a row has arrived twice, or empty")
			}
			seen[id], count = true, count+1
		}
	}
	return nil
}

// numberAfter returns the number that follows the first of some text.
func numberAfter(document []byte, text string) int64 {
	_, rest, _ := bytes.Cut(document, []byte(text))
	n, _ := strconv.ParseInt(string(rest[:bytes.IndexAny(rest, ",}")]), 10, 64)
	return n
}
