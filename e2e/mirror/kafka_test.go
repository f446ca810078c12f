package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// The comparison with Debezium leaves the marks out. The topic has NULL, as the source and the mirror have.
func TestSnapshotMarksAndNullInAColumnWithADefault(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE a (id int PRIMARY KEY, v int DEFAULT 7); CREATE TABLE b (LIKE a INCLUDING ALL); CREATE TABLE c (LIKE a INCLUDING ALL);
		INSERT INTO a VALUES (1, NULL), (2, NULL), (3, NULL); INSERT INTO b VALUES (4, NULL), (5, NULL)`)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Sync()

	var got []string
	for _, record := range rig.ReadTopics(t, m.Broker, rig.Topics(t, m.Broker, source.Name+".")...) {
		var value struct {
			After  json.RawMessage
			Source struct{ Snapshot string }
		}
		if err := json.Unmarshal(record.Value, &value); err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("%s %s", value.After, value.Source.Snapshot))
	}
	slices.Sort(got)
	want := []string{
		`{"id":1,"v":null} first`, `{"id":2,"v":null} true`, `{"id":3,"v":null} last_in_data_collection`,
		`{"id":4,"v":null} first_in_data_collection`, `{"id":5,"v":null} last`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRecordsThatAreNotTheMirrorsDoNotReachIt(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, setups.ThroughKafka)
	topic := source.Name + ".public.t"
	old := rig.ReadTopics(t, m.Broker, topic)
	client := rig.KafkaClient(t, m.Broker)

	process := m.Start("--refresh-interval", "2s")
	for n := range 50 {
		source.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 'new'); DELETE FROM t WHERE id < 3", 10+n))
		replayed := old[n%len(old)]
		err := client.ProduceSync(t.Context(),
			&kgo.Record{Topic: topic, Key: replayed.Key, Value: replayed.Value, Headers: slices.Clone(replayed.Headers)},
			&kgo.Record{Topic: topic, Value: []byte("not even JSON")}).FirstErr()
		if err != nil {
			t.Fatal(err)
		}
	}
	m.AwaitEqual()
	process.Stop()
}

func TestExpiredRecordsStopTheMirror(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric(5, 2))")
	m := setups.ThroughKafka.Mirror(t, source)
	m.Stage = rig.Folder(t)
	m.Sync()
	// A stage that has lost its last batch leaves that cut in Kafka, unread.
	restore := saveStageAndLoseTarget(t, m)
	source.Exec("INSERT INTO t VALUES (1, 1); DELETE FROM t")
	m.Sync()
	restore()

	admin := kadm.NewClient(rig.KafkaClient(t, m.Broker))
	ends, err := admin.ListEndOffsets(context.Background(), source.Name+".public.t")
	if err == nil {
		_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	}
	if err != nil {
		t.Fatal(err)
	}
	m.Once().MustFail(t, "holds 0 of the 2 changes", "retention", "--recopy")
	m.Sync("--recopy")
}

func TestTopicPrefixServesOneMirror(t *testing.T) {
	t.Parallel()
	source, _ := fixture.MirrorOfOneTable(t, setups.ThroughKafka)
	other := setups.ThroughKafka.Mirror(t, rig.NewSource(t, fixture.OneTable))
	mustRefuse(t, other, []string{"--topic-prefix", source.Name}, "belongs to another mirror", "--topic-prefix")
}

func TestRecordPastTheTopicsLimitQuarantinesUntilItIsRaised(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	m := setups.ThroughKafka.Mirror(t, source)
	admin, topic := kadm.NewClient(rig.KafkaClient(t, m.Broker)), source.Name+".public.t"
	if _, err := admin.CreateTopic(t.Context(), 2, -1, map[string]*string{"max.message.bytes": new("100000")}, topic); err != nil {
		t.Fatal(err)
	}
	m.Sync()
	source.Exec("INSERT INTO t VALUES (3, repeat('x', 200000)), (4, 'small')")
	m.Once().MustFail(t, "is quarantined", "table public.t, key id=3", "max.message.bytes")

	if _, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000000")}}, topic); err != nil {
		t.Fatal(err)
	}
	m.Sync()
}
