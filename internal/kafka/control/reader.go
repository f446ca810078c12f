package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// fetchWait bounds how long a seek can queue behind a fetch that finds nothing.
const fetchWait = 200 * time.Millisecond

// Reader reads a control topic from any offset.
type Reader struct {
	client   *kgo.Client
	topic    string
	next     int64 // the offset that the client delivers next; -1 before the first seek
	buffered []*kgo.Record
	tables   cache.Cache[int64, *envelope.Table]
}

// NewReader connects to the control topic of a prefix.
func NewReader(ctx context.Context, cluster kafka.Cluster, prefix string) (*Reader, error) {
	client, err := cluster.Dial(ctx, kgo.FetchMaxWait(fetchWait), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	return &Reader{client: client, topic: Topic(prefix), next: -1}, nil
}

// Close disconnects.
func (r *Reader) Close() { r.client.Close() }

// End returns the offset after the last entry.
func (r *Reader) End(ctx context.Context) (int64, error) {
	const attempts = 50 // A new topic takes a moment to get a leader.
	for attempt := 1; ; attempt++ {
		listed, err := kadm.NewClient(r.client).ListEndOffsets(ctx, r.topic)
		end, found := listed.Lookup(r.topic, 0)
		if err = errors.Join(err, listed.Error()); err == nil && found {
			return end.Offset, nil
		}
		if attempt == attempts || ctx.Err() != nil || kafka.IsRefusal(err) {
			return 0, kafka.Classify(fmt.Errorf("find the end of topic %s: %w", r.topic, errors.Join(err, ctx.Err())), kafka.Read.OnTopic(r.topic))
		}
		time.Sleep(fetchWait)
	}
}

// At returns the entry at an offset, waiting for it if need be. It reports
// false if the entry is void. Reading offsets in order is cheap.
func (r *Reader) At(ctx context.Context, offset int64) (Entry, bool, error) {
	if ahead := offset - r.next; ahead > 0 && ahead <= int64(len(r.buffered)) {
		r.next, r.buffered = offset, r.buffered[ahead:]
	}
	if offset != r.next {
		r.client.RemoveConsumePartitions(map[string][]int32{r.topic: {0}})
		r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.topic: {0: kgo.NewOffset().At(offset)}})
		r.next, r.buffered = offset, nil
	}
	for len(r.buffered) == 0 {
		wait, cancel := context.WithTimeout(ctx, kafka.VacancyWait)
		fetches := r.client.PollFetches(wait)
		cancel()
		r.buffered = fetches.Records()
		switch err := fetches.Err(); {
		case len(r.buffered) > 0:
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			if kafka.Vacant(ctx, r.client, r.topic, 0, offset, offset+1) {
				return Entry{}, false, r.missing(offset)
			}
		case errors.Is(err, kerr.OffsetOutOfRange):
			return Entry{}, false, r.missing(offset)
		case err != nil:
			return Entry{}, false, kafka.ReadError(r.topic, err)
		}
	}
	record := r.buffered[0]
	if record.Offset != offset {
		return Entry{}, false, r.missing(offset)
	}
	r.next, r.buffered = offset+1, r.buffered[1:]
	entry, valid, err := parseEntry(record)
	if entry.Table != nil {
		entry.Table, _ = r.tables.Get(offset, func() (*envelope.Table, error) { return entry.Table, nil })
	}
	return entry, valid, err
}

func (r *Reader) missing(offset int64) error {
	return check.Errorf("%w: topic %s has lost its record at offset %d", envelope.ErrNeedsSnapshot, r.topic, offset).
		WithFix("it must be neither compacted nor expired")
}

// Table returns the version of a table at an offset.
func (r *Reader) Table(ctx context.Context, offset int64) (*envelope.Table, error) {
	return r.tables.Get(offset, func() (*envelope.Table, error) {
		entry, _, err := r.At(ctx, offset)
		if err == nil && entry.Table == nil {
			err = r.missing(offset)
		}
		return entry.Table, err
	})
}

// List returns the tables of the list at an offset, and their own offsets.
func (r *Reader) List(ctx context.Context, offset int64) ([]*envelope.Table, []int64, error) {
	entry, _, err := r.At(ctx, offset)
	if err == nil && entry.List == nil {
		err = r.missing(offset)
	}
	if err != nil {
		return nil, nil, err
	}
	tables := make([]*envelope.Table, len(entry.List))
	for _, at := range slices.Sorted(slices.Values(entry.List)) {
		if tables[slices.Index(entry.List, at)], err = r.Table(ctx, at); err != nil {
			return nil, nil, err
		}
	}
	return tables, entry.List, nil
}

// Draft returns the snapshot checkpoint at an offset.
func (r *Reader) Draft(ctx context.Context, offset int64) (*Cut, error) {
	entry, _, err := r.At(ctx, offset)
	if err == nil && entry.Draft == nil {
		err = r.missing(offset)
	}
	return entry.Draft, err
}

// LastCut returns the last checkpoint record before an offset, or nil.
func (r *Reader) LastCut(ctx context.Context, before int64) (*Cut, error) {
	last, err := r.last(ctx, before, func(e Entry) bool { return e.Cut != nil })
	return last.Cut, err
}

// LastDraft returns the last snapshot checkpoint before an offset, with its own offset added to its Drafts. It returns
// nil if there is none, or if a checkpoint record has followed it.
func (r *Reader) LastDraft(ctx context.Context, before int64) (*Cut, error) {
	last, err := r.last(ctx, before, func(e Entry) bool { return e.Cut != nil || e.Draft != nil })
	if last.Draft != nil {
		last.Draft.Drafts = append(last.Draft.Drafts, last.Offset)
	}
	return last.Draft, err
}

// last searches backwards, in growing windows, for the last valid entry that wanted accepts.
func (r *Reader) last(ctx context.Context, before int64, wanted func(Entry) bool) (last Entry, err error) {
	for window := int64(8); before > 0 && !wanted(last); window *= 4 {
		start := max(0, before-window)
		for offset := start; offset < before; offset++ {
			entry, valid, err := r.At(ctx, offset)
			if err != nil {
				return Entry{}, err
			}
			if valid && wanted(entry) {
				last = entry
			}
		}
		before = start
	}
	return last, nil
}
