package mirror

import (
	"cmp"
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// readState returns how far the mirror has come. The state lists only the tables that users can query, and always names a slot.
func (m *Mirror) readState(ctx context.Context) (driver.State, error) {
	state, err := m.storage.State(ctx)
	state.Slot, state.Tables = cmp.Or(state.Slot, m.newSlot()), driver.Mirrored(state.Tables)
	return state, err
}

// acceptLostFiles is for a caller of readState that must reach the slot even if the mirror's files were partly deleted.
// It marks such a state as Missing, because the state has no tables.
func acceptLostFiles(state driver.State, err error) (driver.State, error) {
	if _, lost := errors.AsType[driver.LostFileError](err); lost {
		state.Missing, err = true, nil
	}
	return state, err
}

// upstream returns the source's own position as of a state, and how many later changes wait in Kafka.
func (m *Mirror) upstream(ctx context.Context, state driver.State) (envelope.Position, uint64, error) {
	if len(m.cfg.Brokers) == 0 || state.IsZero() {
		return state.Position, 0, nil
	}
	topics, err := kafkasource.Open(ctx, m.consumerConfig())
	if err != nil {
		return envelope.Position{}, 0, err
	}
	defer topics.Close()
	return topics.Upstream(ctx, state.Checkpoint)
}

// stores reports whether a name from --exclude-columns means a column that the mirror has ever had. The source may have
// dropped that column since.
func (m *Mirror) stores(ctx context.Context, name string) bool {
	state, err := m.readState(ctx)
	return err == nil && state.Stores(ctx, name)
}
