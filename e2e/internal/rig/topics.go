package rig

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaClient returns a client that lasts as long as the test.
func KafkaClient(t testing.TB, address string, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := clusterAt(address).Dial(t.Context(), opts...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// Topics returns the names of the topics that have a text in them.
func Topics(t testing.TB, address, text string) []string {
	t.Helper()
	client := KafkaClient(t, address)
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopics(t.Context())
	must(t, err)
	return slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.Contains(name, text) })
}

// ReadTopics returns all that the topics hold, in order within each partition,
// as a read_committed consumer sees it: up to the first transaction that is open.
func ReadTopics(t testing.TB, address string, topics ...string) (records []*kgo.Record) {
	t.Helper()
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	// A transaction's marker is kept, because it may be a partition's last record.
	client := KafkaClient(t, address, kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	var ends kadm.ListedOffsets
	Eventually(t, func() (err error) { // a new topic may have no leader yet
		ends, err = kadm.NewClient(client).ListCommittedOffsets(ctx, topics...)
		return cmp.Or(err, ends.Error())
	})
	type partition struct {
		topic  string
		number int32
	}
	unread := map[partition]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[partition{end.Topic, end.Partition}] = end.Offset
		}
	})
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			p := partition{r.Topic, r.Partition}
			if r.Offset < unread[p] && !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[p] {
				delete(unread, p)
			}
		}
	}
	return records
}

// LastValues returns the last value of each key of a topic, with Null for a tombstone.
func LastValues(t testing.TB, address, topic string) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, r := range ReadTopics(t, address, topic) {
		values[string(r.Key)] = string(r.Value)
		if r.Value == nil {
			values[string(r.Key)] = Null
		}
	}
	return values
}
