package kafka

import (
	"context"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
)

const (
	// framing is an upper bound on what a batch, and the headers that every record has, add to a record.
	framing = 512
	// maxGrowth is an upper bound on the bytes that one byte of a value or a name takes in a record.
	maxGrowth = 32
)

// Admit returns a function that fails for a change which is too large for the table's topic, so that a source can
// quarantine the table instead of failing. It may be called concurrently with the sink's other methods.
func (s *Sink) Admit(ctx context.Context, t *envelope.Table) func(*envelope.Change) error {
	var to topic
	var encoder *envelope.Encoder
	fixed := framing + len(t.Schema) + len(t.Name)
	for _, column := range t.Columns {
		fixed += len(column.Name) + maxGrowth
	}
	return func(c *envelope.Change) (err error) {
		if to.name == "" {
			if to, err = s.topic(ctx, control.DataTopic(s.cfg.Prefix, t)); err != nil {
				return nil //nolint:nilerr // the table is not the cause, and Write fails with the same error
			}
		}
		size := fixed
		for _, row := range [...]envelope.Row{c.Before, c.After} {
			for i := range row {
				size += len(row[i].Text)
			}
		}
		if size*maxGrowth < to.maxBytes {
			return nil
		}
		if encoder == nil {
			if encoder, err = s.newEncoder(t); err != nil {
				return nil //nolint:nilerr // the change's size is not the cause, and Write fails with the same error
			}
		}
		for _, r := range encoder.Encode(c, time.Now()) {
			const slack = 128 // for the stamp, and for headers whose text of a key is longer than its JSON
			if err := to.fits(c, slack+len(r.Key)+len(r.Value)+len(r.Residue)+len(r.Exact)+len(r.NewKey)+len(r.OldKey)); err != nil {
				return err
			}
		}
		return nil
	}
}

// fits checks that the topic accepts a record whose key, value and own headers total size bytes.
func (to topic) fits(c *envelope.Change, size int) error {
	if size += framing + len(to.name); size > to.maxBytes {
		return check.Errorf("%s makes a record of %d bytes, and topic %s takes %d", c, size, to.name, to.maxBytes).
			WithFix("raise its max.message.bytes (up to %d is used) and restart, exclude the column, or mirror without Kafka", kafka.MaxRecordBytes)
	}
	return nil
}
