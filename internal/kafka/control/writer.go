package control

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/sink"
)

// Writer appends to a control topic, for as long as its claim is the latest.
type Writer struct {
	*Reader
	mirror string
	end    int64
	// Epoch is the offset of the writer's claim.
	Epoch int64
}

// Definition describes the control topic of a prefix, as it is to be created.
func Definition(prefix string) kafka.Topic { return kafka.Lasting(Topic(prefix)) }

// Claim takes over the control topic of a prefix, and creates the topic if necessary. It rejects a topic that belongs
// to another mirror.
func Claim(ctx context.Context, cluster kafka.Cluster, prefix, mirror string) (*Writer, error) {
	reader, err := NewReader(ctx, cluster, prefix)
	if err != nil {
		return nil, err
	}
	w := &Writer{Reader: reader, mirror: mirror}
	if err := w.claim(ctx, prefix); err != nil {
		reader.Close()
		return nil, err
	}
	return w, nil
}

func (w *Writer) claim(ctx context.Context, prefix string) (err error) {
	if err := Definition(prefix).Ensure(ctx, w.client); err != nil {
		return err
	}
	if w.end, err = w.End(ctx); err != nil {
		return err
	}
	if w.end > 0 {
		switch last, _, err := w.At(ctx, w.end-1); {
		case errors.Is(err, envelope.ErrNeedsSnapshot): // Every entry has expired. Resume reports that, and a new snapshot recovers.
		case err != nil:
			return err
		case last.Mirror != w.mirror:
			return check.Errorf("topic %s belongs to another mirror", w.topic).
				WithFix("choose another --topic-prefix, or delete that topic if its mirror is gone")
		}
	}
	w.Epoch, err = w.append(ctx, Entry{})
	return err
}

// AppendTable stores a version of a table, and returns its offset.
func (w *Writer) AppendTable(ctx context.Context, t *envelope.Table) (int64, error) {
	return w.append(ctx, Entry{Table: t})
}

// AppendList stores a list of the offsets of tables, and returns the list's offset.
func (w *Writer) AppendList(ctx context.Context, offsets []int64) (int64, error) {
	return w.append(ctx, Entry{List: append([]int64{}, offsets...)})
}

// AppendCut commits a checkpoint record, or fails with sink.ErrFenced.
func (w *Writer) AppendCut(ctx context.Context, cut *Cut) error {
	_, err := w.append(ctx, Entry{Cut: cut})
	return err
}

// AppendDraft stores a snapshot checkpoint, and returns its offset.
func (w *Writer) AppendDraft(ctx context.Context, draft *Cut) (int64, error) {
	return w.append(ctx, Entry{Draft: draft})
}

// append retries until the entry lands at the offset that it states. An entry lands later only because of a newer
// claim, which fences this writer off, or because of an older writer's void entries.
func (w *Writer) append(ctx context.Context, entry Entry) (int64, error) {
	entry.Format, entry.Mirror = format, w.mirror
	for {
		entry.Offset = w.end
		value, err := json.Marshal(entry)
		if err != nil {
			return 0, err
		}
		record, err := kafka.ProduceSync(ctx, w.client, &kgo.Record{Topic: w.topic, Value: value})
		if err != nil {
			return 0, kafka.WriteError(w.topic, err)
		}
		w.end = record.Offset + 1
		if record.Offset == entry.Offset {
			return entry.Offset, nil
		}
		if record.Offset < entry.Offset {
			return 0, w.missing(entry.Offset - 1)
		}
		for offset := entry.Offset; offset < record.Offset; offset++ {
			other, valid, err := w.At(ctx, offset)
			if err != nil {
				return 0, err
			}
			if valid && other.isClaim() {
				return 0, sink.ErrFenced
			}
		}
	}
}
