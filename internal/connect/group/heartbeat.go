package group

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// heartbeatLoop renews the lease until it is lost. It keeps running during a rebalance, which takes a whole session
// timeout if a member has died.
func (m *Member) heartbeatLoop() {
	ticker := time.NewTicker(m.cfg.Heartbeat)
	defer ticker.Stop()
	for m.Lease.Check() == nil {
		select {
		case <-m.Lease.ctx.Done():
			return
		case <-ticker.C:
		}
		state, sent := m.currentState(), time.Now()
		err := m.heartbeat(state)
		rebalancing := errors.Is(err, kerr.RebalanceInProgress)
		if rebalancing && state.syncing {
			// Redpanda answers so while the generation that was just joined waits for its assignment, and does not extend
			// the session. If another rebalance has really begun, SyncGroup or the next heartbeat says so.
			continue
		}
		switch {
		case err == nil || rebalancing:
			m.Lease.renew(sent, m.cfg.Session)
		case errors.Is(err, kerr.UnknownMemberID):
			m.Lease.end()
		}
		if rebalancing || errors.Is(err, kerr.IllegalGeneration) {
			select {
			case <-state.outdated:
			default:
				close(state.outdated)
			}
		}
	}
}

func (m *Member) heartbeat(state memberState) error {
	ctx, cancel := context.WithTimeout(m.Lease.ctx, m.cfg.Session/3)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.Generation = m.cfg.ID, state.id, state.generation
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}
