package kafka

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const brokerArea = "broker"

// CheckCluster returns the check of a cluster. If the cluster answers, the check continues with more, which may be nil.
func CheckCluster(cluster Cluster, more func(ctx context.Context, n check.Notes, client *kgo.Client, brokers int) error) check.Check {
	return check.Check{Area: brokerArea, Run: func(ctx context.Context, n check.Notes) error {
		client, err := cluster.Dial(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
		if err != nil {
			return fmt.Errorf("list the brokers: %w", err)
		}
		// A seed may answer although the addresses that it advertises are unreachable.
		var answering int
		for _, b := range metadata.Brokers {
			if _, err := client.Broker(int(b.NodeID)).Request(ctx, kmsg.NewPtrApiVersionsRequest()); err != nil {
				n.Add(check.Problem, fmt.Sprintf("broker %d gives its address as %s:%d, and does not answer there: %v", b.NodeID, b.Host, b.Port, err),
					"start it, or correct its advertised.listeners")
			} else {
				answering++
			}
		}
		if answering == 0 {
			return nil
		}
		n.OK("%s can be reached through %s", humanize.Counted(answering, "broker"), strings.Join(cluster.Seeds, ","))
		if more == nil {
			return nil
		}
		return more(ctx, n, client, len(metadata.Brokers))
	}}
}
