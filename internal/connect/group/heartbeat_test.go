package group

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/kafka/kafkatest"
)

// While a generation waits for its assignment, Redpanda answers its heartbeats with REBALANCE_IN_PROGRESS, and lets the
// session run on.
func TestHeartbeatBeforeTheAssignmentRenewsNothingAndStartsNoRebalance(t *testing.T) {
	broker, ctx := kafkatest.Start(t), kafkatest.Patience(t)
	member, err := NewMember(ctx, Config{Cluster: broker.Address, ID: "g", Session: time.Minute, Heartbeat: 10 * time.Millisecond, Rebalance: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Leave()
	if _, err := member.Join(ctx, nil, func(context.Context) ([]string, error) { return nil, nil }); err != nil {
		t.Fatal(err)
	}

	_, err = member.Join(ctx, nil, func(ctx context.Context) ([]string, error) { // The leader calls this between JoinGroup and SyncGroup.
		generation := member.currentState().generation
		heartbeats := broker.Fault(kfake.Fault{
			Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.RebalanceInProgress, Count: -1,
			When: func(request kmsg.Request) bool { return request.(*kmsg.HeartbeatRequest).Generation == generation },
		})
		defer heartbeats.Remove()
		if err := heartbeats.Wait(ctx, 1); err != nil { // Any earlier heartbeat has had its effect by then.
			return nil, err
		}
		until := member.Lease.until.Load()
		err := heartbeats.Wait(ctx, heartbeats.Hits()+3)
		if member.Lease.until.Load() != until {
			t.Error("the lease was renewed, though the session was not")
		}
		return nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-member.Outdated():
		t.Error("the member would join again")
	default:
	}
}
