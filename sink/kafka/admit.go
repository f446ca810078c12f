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

// Admit returns a function that fails for a change which the table's topic cannot take, because it is too large or has
// no schema in the registry. A source can then quarantine the table instead of failing. Admit may be called
// concurrently with the sink's other methods.
func (s *Sink) Admit(ctx context.Context, t *envelope.Table) func(*envelope.Change) error {
	var to topic
	var z *serializer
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
		// Most changes in JSON are so small that they need not be encoded to be admitted.
		room := to.maxBytes - (fixed+textBytes(c))*maxGrowth
		if s.encoding.Format == control.FormatJSON && room > 0 {
			return nil
		}
		if z == nil {
			if z, err = s.newSerializer(t); err != nil {
				return nil //nolint:nilerr // the change is not the cause, and Write fails with the same error
			}
		}
		if s.encoding.Format == control.FormatConnectJSON && room > z.schemaBytes {
			return nil
		}
		records := z.encoder.Encode(c, time.Now())
		for i := range records {
			const slack = 128 // for the stamp, and for headers whose text of a key is longer than its JSON
			r := &records[i]
			if _, err := z.serialize(ctx, r); concernsOneTable(err) {
				return err
			} else if err != nil {
				return nil //nolint:nilerr // the registry fails for every table, and Write fails with the same error
			}
			if err := to.fits(c, slack+len(r.Key)+len(r.Value)+len(r.Residue)+len(r.Exact)+len(r.NewKey)+len(r.OldKey)); err != nil {
				return err
			}
		}
		return nil
	}
}

// textBytes returns the total size of a change's values.
func textBytes(c *envelope.Change) (size int) {
	for _, row := range [...]envelope.Row{c.Before, c.After} {
		for i := range row {
			size += len(row[i].Text)
		}
	}
	return size
}

// fits checks that the topic accepts a record whose key, value and own headers total size bytes.
func (to topic) fits(c *envelope.Change, size int) error {
	if size += framing + len(to.name); size > to.maxBytes {
		return check.Errorf("%s makes a record of %d bytes, and topic %s takes %d", c, size, to.name, to.maxBytes).
			WithFix("raise its max.message.bytes (up to %d is used) and restart, exclude the column, or mirror without Kafka", kafka.MaxRecordBytes)
	}
	return nil
}
