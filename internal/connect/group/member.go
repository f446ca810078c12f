// Package group makes workers members of one Kafka group, and assigns tasks to them.
package group

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// The protocol type is Connect's but the protocol is not, so the coordinator itself keeps JVM workers and Tailrace
// workers from being in the group at the same time. The protocol's name holds the version of memberMetadata and
// Assignment.
const (
	protocolType = "connect"
	protocol     = "tailrace-1"
)

const leaveTimeout = 2 * time.Second

// ErrOccupied says that Kafka Connect's own workers are still members of the group.
var ErrOccupied = errors.New("JVM workers are still in the group")

// Config describes a group, and this worker in it.
type Config struct {
	Cluster                       kafka.Cluster
	ID                            string
	Self                          Worker
	Session, Heartbeat, Rebalance time.Duration
}

// Member is a worker's membership of a group, for the life of one lease.
type Member struct {
	Lease *Lease

	cfg             Config
	client          *kgo.Client
	attempt         int
	startHeartbeats sync.Once
	finished        sync.WaitGroup

	mu    sync.Mutex
	state memberState
}

// memberState is a member's identity in one generation of the group.
type memberState struct {
	id         string
	generation int32
	// syncing is set from the answer to JoinGroup until the answer to SyncGroup.
	syncing bool
	// outdated is closed when the next rebalance has begun.
	outdated chan struct{}
}

// NewMember connects to the cluster. It does not join the group.
func NewMember(ctx context.Context, cfg Config) (*Member, error) {
	client, err := cfg.Cluster.Dial(ctx)
	return &Member{Lease: NewLease(), cfg: cfg, client: client}, err
}

func (m *Member) currentState() memberState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// Outdated returns a channel that is closed when a rebalance is waiting for this member to join again.
func (m *Member) Outdated() <-chan struct{} { return m.currentState().outdated }

// Join takes part in a rebalance, and starts one if none is under way. held are the tasks that this member still runs.
// If this member is the leader, it calls tasks to list all that are to be assigned.
func (m *Member) Join(ctx context.Context, held []string, tasks func(context.Context) ([]string, error)) (*Assignment, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.Lease.ctx, cancel)()
	for {
		assignment, err := m.rebalance(ctx, held, tasks)
		switch {
		case errors.Is(err, kerr.MemberIDRequired) || errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration):
			continue
		case errors.Is(err, kerr.UnknownMemberID) || m.Lease.Check() != nil:
			m.Lease.end()
			return nil, ErrLost
		case errors.Is(err, kerr.InconsistentGroupProtocol):
			return nil, m.occupiedError(ctx)
		case errors.Is(err, kerr.InvalidSessionTimeout):
			return nil, check.Errorf("session.timeout.ms is outside the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms").
				WithFix("change it")
		case err != nil:
			return nil, kafka.Classify(fmt.Errorf("join group %s: %w", m.cfg.ID, err), kafka.Read.OnGroup(m.cfg.ID))
		}
		m.startHeartbeats.Do(func() { m.finished.Go(m.heartbeatLoop) })
		return assignment, nil
	}
}

// rebalance makes one attempt to join and sync the group.
func (m *Member) rebalance(ctx context.Context, held []string, tasks func(context.Context) ([]string, error)) (*Assignment, error) {
	m.attempt++
	metadata, _ := json.Marshal(memberMetadata{m.cfg.Self, held, m.attempt}) // Marshalling strings and numbers cannot fail.
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.MemberID, join.ProtocolType = m.cfg.ID, m.currentState().id, protocolType
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = int32(m.cfg.Session.Milliseconds()), int32(m.cfg.Rebalance.Milliseconds())
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocol, Metadata: metadata}}
	joined, err := join.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	if err = kerr.ErrorForCode(joined.ErrorCode); err == nil || errors.Is(err, kerr.MemberIDRequired) {
		m.mu.Lock()
		m.state = memberState{id: joined.MemberID, generation: joined.Generation, syncing: true, outdated: make(chan struct{})}
		m.mu.Unlock()
		defer m.endSync()
	}
	if err != nil {
		return nil, err
	}

	request := kmsg.NewPtrSyncGroupRequest()
	request.Group, request.MemberID, request.Generation = m.cfg.ID, joined.MemberID, joined.Generation
	request.ProtocolType, request.Protocol = new(protocolType), new(protocol)
	if joined.LeaderID == joined.MemberID {
		if request.GroupAssignment, err = assignAsLeader(ctx, joined.Members, tasks); err != nil {
			return nil, err
		}
	}
	sent := time.Now()
	synced, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(synced.ErrorCode); err != nil {
		return nil, err
	}
	m.Lease.renew(sent, m.cfg.Session)
	assignment := &Assignment{Generation: joined.Generation, Self: joined.MemberID, Leader: joined.LeaderID}
	return assignment, json.Unmarshal(synced.MemberAssignment, assignment)
}

func (m *Member) endSync() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.syncing = false
}

// assignAsLeader computes the assignment, and returns a copy of it for each member.
func assignAsLeader(
	ctx context.Context, members []kmsg.JoinGroupResponseMember, tasks func(context.Context) ([]string, error),
) (shares []kmsg.SyncGroupRequestGroupAssignment, err error) {
	all, err := tasks(ctx)
	metadata := map[string]memberMetadata{}
	for _, member := range members {
		var o memberMetadata
		err = cmp.Or(err, json.Unmarshal(member.ProtocolMetadata, &o))
		metadata[member.MemberID] = o
	}
	if err != nil {
		return nil, err
	}
	assignment, err := json.Marshal(assign(all, metadata))
	for member := range metadata {
		shares = append(shares, kmsg.SyncGroupRequestGroupAssignment{MemberID: member, MemberAssignment: assignment})
	}
	return shares, err
}

// occupiedError explains why the coordinator rejects this worker's protocol.
func (m *Member) occupiedError(ctx context.Context) error {
	described, _ := kadm.NewClient(m.client).DescribeGroups(ctx, m.cfg.ID) // The description only adds detail to the message.
	found := described[m.cfg.ID]
	if found.ProtocolType != "" && found.ProtocolType != protocolType {
		return check.Errorf("group %s is one of the type %s, and not of Connect", m.cfg.ID, found.ProtocolType).
			WithFix("choose another group.id")
	}
	var others []string
	for _, member := range found.Members {
		others = append(others, member.ClientID)
	}
	slices.Sort(others)
	return fmt.Errorf("%w %s (%s), and the two kinds cannot share its connectors; this worker takes over once they have all stopped",
		ErrOccupied, m.cfg.ID, strings.Join(others, ", "))
}

// Leave ends the lease and leaves the group, so that the other members need not wait for the session to time out. All
// tasks must have stopped.
func (m *Member) Leave() {
	m.Lease.end()
	m.finished.Wait()
	defer m.client.Close()
	if id := m.currentState().id; id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		leave := kmsg.NewPtrLeaveGroupRequest()
		leave.Group, leave.MemberID, leave.Members = m.cfg.ID, id, []kmsg.LeaveGroupRequestMember{{MemberID: id}}
		_, _ = leave.RequestWith(ctx, m.client)
	}
}
