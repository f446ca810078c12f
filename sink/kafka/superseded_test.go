package kafka

import (
	"log/slog"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestSnapshotRowUndoesNoChangeOnItsTopic(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	must(err)
	defer cluster.Close()
	s, err := Open(t.Context(), Config{Brokers: cluster.ListenAddrs(), Prefix: "p", Mirror: "m", Logger: slog.New(slog.DiscardHandler)})
	must(err)
	defer s.Close()
	_, err = s.Claim(t.Context())
	must(err)

	table := &envelope.Table{ID: "1", Schema: "s", Name: "t", Status: envelope.Incoming, Key: []int{0}, Columns: []envelope.Column{{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int32}}}}
	for seq, change := range []string{"u1", "r1", "r2", "u2"} {
		row := envelope.Row{{State: envelope.Present, Text: []byte(change[1:])}}
		must(s.Write(t.Context(), &envelope.Change{Table: table, Op: envelope.Op(change[0]), Seq: uint64(seq), After: row}))
	}
	must(s.Cut(t.Context(), envelope.Checkpoint{Tables: []*envelope.Table{table}}))

	ends, err := kadm.NewClient(s.client).ListEndOffsets(t.Context(), "p.s.t", "__tailrace-overtaken.p")
	must(err)
	if onTopic, superseded := ends["p.s.t"][0].Offset, ends["__tailrace-overtaken.p"][0].Offset; onTopic != 3 || superseded != 1 {
		t.Errorf("the table's topic has %d records, and the topic of superseded keys has %d", onTopic, superseded)
	}
}

func TestOnlyChangedKeysAreSupersededHoweverManyChange(t *testing.T) {
	const changed = 2*hashesInMemory + 1000
	var o supersededKeys
	defer o.reset()
	change := &envelope.Change{Table: &envelope.Table{ID: "1"}, Op: envelope.Update}
	for id := range changed {
		if _, err := o.note(change, strconv.AppendInt(nil, int64(id), 10)); err != nil {
			t.Fatal(err)
		}
	}
	change.Op = envelope.Read
	for id := 0; id < 2*changed; id += 101 {
		if found, err := o.note(change, strconv.AppendInt(nil, int64(id), 10)); err != nil || found != (id < changed) {
			t.Fatalf("key %d is superseded: %t, %v", id, found, err)
		}
	}
}
