package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// These flags, which make test-redpanda passes, put somebody's own cluster in the place of ApacheKafka.
var (
	givenBrokers = flag.String("kafka", "", "run the broker scenarios on the cluster at `HOST:PORT,...`")
	givenConfig  = flag.String("kafka-config", "", "a `file` of Java client properties for that cluster")
)

// brokerScenarios are the only tests that may use a given cluster. Each takes every name of a topic, a group or a
// transactional id from UniqueName, and depends on no default of the brokers.
var brokerScenarios = []string{
	// Mirrors with --kafka
	"TestDeleteIsNotLost", "TestStopAndStart", "TestCopyUnderLoadIsNeverSeenInPart", "TestRecordsThatAreNotTheMirrorsDoNotReachIt",
	"TestExpiredRecordsStopTheMirror", "TestTopicPrefixServesOneMirror", "TestRecordPastTheTopicsLimitQuarantinesUntilItIsRaised",
	// Workers and source connectors
	"TestThreeWorkersUnderLoad", "TestConnectorsSpreadOverWorkersAndMove", "TestOffsetsInTheConnectorsOwnTopic",
	"TestConnectorRepeatsNothingAfterACleanStop", "TestConnectorLosesNothingWhenKilled", "TestTransactionThatIsLeftPartwayIsResumedExactly",
	// Mirrors of Debezium's topics
	"TestTopicsAreMirroredInEachFormat", "TestTopicsOfAnotherDatabase", "TestWhatATopicCannotTellQuarantinesIt", "TestRowsOutliveTheirRecords",
	// The S3 sink
	"TestSinkKilledAtRandomLeavesEachOffsetInOneObject", "TestSinkGoesOnFromTheOldSinksGroup", "TestUnreadableRecordStopsTheSinkOrIsSetAside",
}

const cleanupTimeout = 2 * time.Minute

// given is the cluster of the flags. Its Seeds are nil without them.
var given kafka.Cluster

// useGivenKafka prepares the tests, and the processes that they start, for the cluster of the flags. It returns the
// function that deletes what they have left there.
func useGivenKafka() (cleanup func() error, err error) {
	client, err := auth.Settings{File: *givenConfig}.For(strings.Split(*givenBrokers, ","))
	if err != nil {
		return nil, err
	}
	given = client.Cluster
	namePrefix = "tailrace_test_" + UniqueName()[1:7] + "_"

	variables := map[string]string{}
	if *givenConfig != "" {
		variables["TAILRACE_KAFKA_CONFIG"] = *givenConfig
	}
	for key, value := range client.Registry {
		if family, _, _ := strings.Cut(key, "."); family == "security" || family == "ssl" || family == "sasl" {
			variables["CONNECT_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))] = value
		}
	}
	for _, topic := range []string{"CONFIG", "OFFSET", "STATUS"} {
		variables["CONNECT_"+topic+"_STORAGE_REPLICATION_FACTOR"] = "-1"
	}
	for name, value := range variables {
		err = errors.Join(err, os.Setenv(name, value))
	}
	if flag.Lookup("test.run").Value.String() == "" {
		err = errors.Join(err, flag.Set("test.run", "^("+strings.Join(brokerScenarios, "|")+")$"))
	}
	return deleteOwnNames, err
}

// ApacheKafka returns the address of a shared broker, or that of the given cluster.
func ApacheKafka(t testing.TB) string {
	t.Helper()
	if given.Seeds == nil {
		return startedKafka(t)
	}
	if test, _, _ := strings.Cut(t.Name(), "/"); !slices.Contains(brokerScenarios, test) {
		t.Fatalf("%s is not among the scenarios that keep to names of their own, so it may not use the given cluster", test)
	}
	return *givenBrokers
}

// clusterAt says how a test's own client reaches an address.
func clusterAt(address string) kafka.Cluster {
	if address == *givenBrokers {
		return given
	}
	return kafka.Cluster{Seeds: []string{address}}
}

// deleteOwnNames deletes the topics and groups that have this process's namePrefix in their names.
func deleteOwnNames() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	client, err := given.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	own := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, namePrefix) })
	}

	topics, err := admin.ListTopics(ctx)
	if names := own(topics.Names()); len(names) > 0 {
		deleted, deleteErr := admin.DeleteTopics(ctx, names...)
		err = errors.Join(deleteErr, deleted.Error())
	}
	groups, groupErr := admin.ListGroups(ctx)
	for _, name := range own(groups.Groups()) {
		groupErr = errors.Join(groupErr, deleteGroup(ctx, admin, name))
	}
	if err := errors.Join(err, groupErr); err != nil {
		return fmt.Errorf("delete the topics and groups that have %s in their names: %w", namePrefix, err)
	}
	return nil
}

// deleteGroup waits until the sessions of the processes that were killed have timed out.
func deleteGroup(ctx context.Context, admin *kadm.Client, name string) error {
	return retry.Poll(ctx, time.Second, func() (bool, error) {
		switch _, err := admin.DeleteGroup(ctx, name); {
		case errors.Is(err, kerr.NonEmptyGroup):
			return false, nil
		case errors.Is(err, kerr.GroupIDNotFound):
			return true, nil
		default:
			return true, err
		}
	})
}
