package herder

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// offsetsOwner builds the connector from its stored config, which says where its offsets are.
func (h *Herder) offsetsOwner(c *storage.Connector) (task.Connector, error) {
	if c == nil {
		return nil, ErrNotFound
	}
	var report properties.Report
	if connector := h.host.New(c.Config, &report); connector != nil {
		return connector, nil
	}
	return nil, fmt.Errorf("the config, which says where the offsets are, cannot be used: %w", report.Err())
}

// Offsets returns a connector's stored offsets.
func (h *Herder) Offsets(ctx context.Context, name string) ([]task.Offset, error) {
	connector, err := h.offsetsOwner(h.store.Connector(name))
	if err != nil {
		return nil, err
	}
	return connector.Offsets(ctx)
}

// AlterOffsets changes the offsets of a stopped connector, or removes them all if changes is nil. It runs as a config
// update that writes nothing, so that the connector cannot be resumed meanwhile.
func (h *Herder) AlterOffsets(ctx context.Context, name string, changes []task.Offset) error {
	m, err := h.awaitMembership(ctx)
	if err != nil {
		return err
	}
	return h.updateExisting(ctx, name, func(_ *storage.ConfigUpdate, c *storage.Connector) error {
		if c.Target != storage.Stop {
			return RequestError{ErrInvalid, "Connectors must be in the STOPPED state before their offsets can be modified. " +
				"This can be done for the specified connector by issuing a 'PUT' request to the '/connectors/" + name + "/stop' endpoint"}
		}
		connector, err := h.offsetsOwner(c)
		if err == nil {
			err = h.awaitStopped(ctx, name)
		}
		if err == nil {
			err = connector.Fence(ctx, m.lease)
		}
		if err == nil && changes == nil {
			changes, err = connector.Offsets(ctx)
			for i := range changes {
				changes[i].Offset = nil
			}
		}
		if err == nil {
			err = connector.AlterOffsets(ctx, m.lease, changes)
		}
		if errors.Is(err, task.ErrBadOffset) {
			return RequestError{ErrInvalid, err.Error()}
		}
		return err
	})
}

// awaitStopped waits until a connector has stopped, so that a task's last offset cannot overwrite the user's.
func (h *Herder) awaitStopped(ctx context.Context, name string) error {
	err := retry.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
		h.Refresh(ctx)
		v := h.View(name)
		return v == nil || v.Status.State == storage.Stopped, nil
	})
	if err != nil {
		return RequestError{ErrConflict, fmt.Sprintf("Connector %s has not finished stopping; send the request again", name)}
	}
	return nil
}
