package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// These types are the two parts of a sink's Offset. Numbers may be given as strings.
type (
	sinkPartition struct {
		Partition json.Number `json:"kafka_partition"`
		Topic     string      `json:"kafka_topic"`
	}
	sinkOffset struct {
		Offset json.Number `json:"kafka_offset"`
	}
)

// administer makes requests about the connector's group, which need some ACLs.
func (c *sinkConnector) administer(ctx context.Context, guard func() error, needed []kafka.ACL, work func(*kadm.Client) error) error {
	cluster := c.consumer.cluster
	cluster.Guard = guard
	client, err := cluster.Dial(ctx)
	if err != nil {
		return c.redact(err)
	}
	defer client.Close()
	if err := kafka.Retry(ctx, func() error { return work(kadm.NewClient(client)) }); err != nil {
		return c.redact(kafka.NameRefusal(fmt.Errorf("consumer group %s: %w", c.consumer.group, err), needed...))
	}
	return nil
}

func (c *sinkConnector) Offsets(ctx context.Context) ([]Offset, error) {
	found := []Offset{}
	err := c.administer(ctx, nil, []kafka.ACL{c.consumer.groupACL()}, func(admin *kadm.Client) error {
		committed, err := admin.FetchOffsets(ctx, c.consumer.group)
		if err = cmp.Or(err, committed.Error()); errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		for _, o := range committed.Sorted() {
			partition, _ := json.Marshal(sinkPartition{json.Number(fmt.Sprint(o.Partition)), o.Topic})
			if offset, _ := json.Marshal(sinkOffset{json.Number(fmt.Sprint(o.At))}); o.At >= 0 && err == nil {
				found = append(found, Offset{partition, offset})
			}
		}
		return err
	})
	return found, err
}

// Fence waits for the tasks to leave their consumer group, which accepts no offset from outside while it has members.
func (c *sinkConnector) Fence(ctx context.Context, lease Lease) error {
	const pause = 100 * time.Millisecond
	return c.administer(ctx, lease.Check, []kafka.ACL{c.consumer.groupACL()}, func(admin *kadm.Client) error {
		for {
			groups, err := admin.DescribeGroups(ctx, c.consumer.group)
			if err != nil || len(groups[c.consumer.group].Members) == 0 {
				return err
			}
			if retry.Sleep(ctx, pause) != nil {
				return check.Errorf("it still has members").WithFix("stop whatever else consumes in it, and send the request again")
			}
		}
	})
}

func (c *sinkConnector) AlterOffsets(ctx context.Context, lease Lease, changes []Offset) error {
	var set kadm.Offsets
	var removed kadm.TopicsSet
	var topics []string
	for _, change := range changes {
		var p sinkPartition
		var o sinkOffset
		partitionErr, offsetErr := json.Unmarshal(change.Partition, &p), json.Unmarshal(change.Offset, &o)
		number, numberErr := p.Partition.Int64()
		switch at, atErr := o.Offset.Int64(); {
		case partitionErr != nil || numberErr != nil || p.Topic == "" || number < 0 || number != int64(int32(number)):
			return fmt.Errorf(`%w: write a sink's partition as {"kafka_topic": "NAME", "kafka_partition": NUMBER}`, ErrBadOffset)
		case change.Offset == nil:
			removed.Add(p.Topic, int32(number))
		case offsetErr != nil || atErr != nil || at < 0:
			return fmt.Errorf(`%w: write a sink's offset as {"kafka_offset": NUMBER}, or null`, ErrBadOffset)
		default:
			set.AddOffset(p.Topic, int32(number), at, -1)
		}
		topics = append(topics, p.Topic)
	}
	needed := []kafka.ACL{c.consumer.groupACL(), kafka.Read.OnTopic(strings.Join(slices.Compact(slices.Sorted(slices.Values(topics))), ", "))}
	if removed != nil {
		needed[0] = (kafka.Read | kafka.Delete).OnGroup(c.consumer.group)
	}
	return c.administer(ctx, lease.Check, needed, func(admin *kadm.Client) error {
		if set != nil {
			if err := admin.CommitAllOffsets(ctx, c.consumer.group, set); errors.Is(err, kerr.UnknownTopicOrPartition) {
				return fmt.Errorf("%w: one of the partitions does not exist", ErrBadOffset)
			} else if err != nil {
				return err
			}
		}
		if removed == nil {
			return nil
		}
		deleted, err := admin.DeleteOffsets(ctx, c.consumer.group, removed)
		if err = cmp.Or(err, deleted.Error()); errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
}
