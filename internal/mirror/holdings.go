package mirror

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// holdings is what a mirror has stored, as one who does not write it finds it.
type holdings struct {
	// Checkpoint is the zero one until the first copy is whole. It lists no Incoming or Dropped table.
	envelope.Checkpoint
	slot string

	log  *stage.Log // nil for a lake, and if there is none
	last stage.Manifest

	reader *iceberg.Reader
	view   *iceberg.View // nil without a cut
}

func (m *Mirror) readHoldings(ctx context.Context) (h holdings, err error) {
	if m.lake != nil {
		err = h.readLake(ctx, *m.lake)
	} else {
		err = h.readStage(ctx, m.folder())
	}
	h.slot = cmp.Or(h.slot, m.newSlot())
	h.Tables = slices.DeleteFunc(slices.Clone(h.Tables), func(t *envelope.Table) bool { return t.Status == envelope.Incoming || t.Status == envelope.Dropped })
	slices.SortFunc(h.Tables, func(a, b *envelope.Table) int { return cmp.Compare(a.String(), b.String()) })
	return h, err
}

func (h *holdings) readStage(ctx context.Context, folder objectstore.Location) error {
	store, err := objectstore.Connect(ctx, folder)
	if err != nil {
		return err
	}
	log, err := stage.ReadLog(ctx, store)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	h.log, h.slot = log, log.Slot
	h.last, h.Checkpoint, err = log.End(ctx)
	return err
}

func (h *holdings) readLake(ctx context.Context, t iceberg.Target) (err error) {
	if h.reader, err = iceberg.NewReader(ctx, t); err != nil {
		return err
	}
	switch h.view, err = h.reader.View(ctx); {
	case errors.Is(err, iceberg.ErrNoCheckpoint):
		h.slot, err = h.reader.Slot(ctx)
	case err == nil:
		h.Checkpoint, h.slot = envelope.Checkpoint{Position: h.view.Position, Tables: h.view.Tables}, h.view.Slot
	}
	return err
}

// upstream returns the source's own position as of the holdings, and how many later changes wait in Kafka.
func (m *Mirror) upstream(ctx context.Context, h holdings) (envelope.Position, uint64, error) {
	if len(m.cfg.Brokers) == 0 || h.IsZero() {
		return h.Position, 0, nil
	}
	topics, err := kafkasource.Open(ctx, kafkasource.Config{Brokers: m.cfg.Brokers, Prefix: m.cfg.TopicPrefix})
	if err != nil {
		return envelope.Position{}, 0, err
	}
	defer topics.Close()
	return topics.Upstream(ctx, h.Checkpoint)
}
