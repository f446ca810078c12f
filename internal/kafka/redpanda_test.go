package kafka_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/kafkatest"
)

func TestFollowerReachesTheEndOfALogWhoseLastRecordIsGone(t *testing.T) {
	t.Parallel()
	for _, want := range [][]string{nil, {"one", "two"}} {
		broker := kafkatest.Start(t, kafkatest.WithoutTopicIDs(), kfake.SeedTopics(1, "state"))
		for _, value := range want {
			broker.Write("state", value, value)
		}
		broker.EndWithEmptyBatch("state")
		var got []string
		follower, err := kafka.Compacted{Cluster: broker.Address, Name: "state"}.Follow(t.Context(), func(r *kgo.Record) { got = append(got, string(r.Value)) })
		if err != nil {
			t.Fatal(err)
		}
		err = follower.Sync(kafkatest.Patience(t))
		if follower.Close(); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestOnlyTheFetchPositionShowsThatOffsetsAreVacant(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t, kafkatest.WithoutTopicIDs(), kfake.SeedTopics(1, "state"))
	broker.Write("state", "k", "v")
	vacant := func(start, end int64) bool { return kafka.Vacant(t.Context(), broker.Client, "state", 0, start, end) }
	broker.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return kafkatest.FetchResponse(request, 1, nil), nil, true
	})
	if vacant(0, 1) {
		t.Error("a busy broker's empty answer hides a record")
	}
	broker.EndWithEmptyBatch("state")
	if withRecord, without, unwritten := vacant(0, 2), vacant(1, 2), vacant(2, 3); withRecord || !without || unwritten {
		t.Errorf("vacant with a record: %v; without: %v; past the end: %v", withRecord, without, unwritten)
	}
}

func TestNewTopicHasThreeReplicasWhereTheDefaultIsOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		brokers                int
		byDefault, given, want int16
	}{
		"a default of one":   {brokers: 3, byDefault: 1, want: 3},
		"a hidden default":   {brokers: 3, byDefault: -1, want: 3},
		"a default of two":   {brokers: 3, byDefault: 2, want: -1},
		"too few brokers":    {brokers: 2, byDefault: 1, want: -1},
		"the user's own one": {brokers: 3, byDefault: 1, given: 1, want: 1},
	} {
		broker, asked := kafkatest.Start(t, kfake.NumBrokers(c.brokers)), make(chan int16, 1)
		broker.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			broker.KeepControl()
			if create := request.(*kmsg.CreateTopicsRequest); !create.ValidateOnly {
				asked <- create.Topics[0].ReplicationFactor
				return nil, nil, false
			}
			response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
			response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "t", ReplicationFactor: c.byDefault}}
			return response, nil, true
		})
		if err := (kafka.Topic{Name: "t", Partitions: 1, Replicas: c.given}).Ensure(t.Context(), broker.Client); err != nil {
			t.Fatal(err)
		}
		if got := <-asked; got != c.want {
			t.Errorf("%s: asked for %d replicas, want %d", name, got, c.want)
		}
	}
}

func TestCheckKnowsThatBrokersCreateNoTopicOnFirstUse(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]check.Level{"false": check.Problem, "true": check.OK} {
		broker := kafkatest.Start(t, kfake.BrokerConfigs(map[string]string{"auto.create.topics.enable": setting}))
		needs := kafka.Needs{Client: "the producer", Cluster: broker.Address, Topics: []kafka.Topic{{Name: "t"}}, AutoCreationFix: "create it"}
		found := kafka.CheckACLs(t.Context(), nil, nil, needs)
		if len(found) == 0 || found[0].Level != want || broker.TopicInfo("t") != nil {
			t.Errorf("with auto.create.topics.enable=%s it finds %v", setting, found)
		}
	}
}

func TestRefusedProducerIDNamesMSKsAction(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t, kfake.SeedTopics(1, "t"))
	broker.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		response := request.ResponseKind().(*kmsg.InitProducerIDResponse)
		response.ErrorCode = kerr.ClusterAuthorizationFailed.Code
		return response, nil, true
	})
	_, err := kafka.ProduceSync(kafkatest.Patience(t), broker.Client, &kgo.Record{Topic: "t"})
	if fix := check.Split(kafka.WriteError("t", err)).Fix; !strings.Contains(fix, "Write on topic t") || !strings.Contains(fix, "WriteDataIdempotently") {
		t.Errorf("the fix of %v is %q", err, fix)
	}
}
