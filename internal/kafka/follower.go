package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Follower reads the committed records of a topic from its start, and as they come.
type Follower struct {
	topic  string
	client *kgo.Client
	done   chan struct{}

	mu      sync.Mutex
	next    map[int32]int64
	failure error         // of the latest fetch
	moved   chan struct{} // closed and replaced after each fetch
}

// Follow starts a Follower, which calls each for every record, from one goroutine, until Close.
func (t Compacted) Follow(ctx context.Context, each func(*kgo.Record)) (*Follower, error) {
	client, err := t.Cluster.Dial(ctx, kgo.FetchMaxWait(500*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords()) // Control records count towards the end offset.
	if err != nil {
		return nil, err
	}
	if err := TryReading(ctx, client, t.Name); err != nil {
		client.Close()
		return nil, err
	}
	client.AddConsumeTopics(t.Name)
	f := &Follower{topic: t.Name, client: client, done: make(chan struct{}), next: map[int32]int64{}, moved: make(chan struct{})}
	go f.run(each)
	return f, nil
}

func (f *Follower) run(each func(*kgo.Record)) {
	defer close(f.done)
	for {
		fetches := f.client.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		next, replaced := map[int32]int64{}, errors.Is(fetches.Err(), kerr.UnknownTopicID)
		if replaced { // The topic was created again, and is read from its start.
			f.client.PurgeTopicsFromClient(f.topic)
			f.client.AddConsumeTopics(f.topic)
		}
		for r := range fetches.RecordsAll() {
			next[r.Partition] = r.Offset + 1
			if !r.Attrs.IsControl() {
				each(r)
			}
		}
		f.mu.Lock()
		maps.Copy(f.next, next)
		if replaced {
			clear(f.next)
		}
		close(f.moved)
		f.failure, f.moved = fetches.Err(), make(chan struct{})
		f.mu.Unlock()
	}
}

// Close stops the Follower, and returns once no more records are delivered.
func (f *Follower) Close() {
	f.client.Close()
	<-f.done
}

// Sync returns once every record that was written before the call has been delivered. It also waits for open
// transactions to end.
func (f *Follower) Sync(ctx context.Context) error {
	unread, err := f.bounds(ctx)
	ticker := time.NewTicker(VacancyWait)
	defer ticker.Stop()
	for waited := false; err == nil; waited = true {
		f.mu.Lock()
		maps.DeleteFunc(unread, func(partition int32, b bounds) bool { return f.next[partition] >= b.end })
		moved, failure := f.moved, f.failure
		f.mu.Unlock()
		if len(unread) == 0 {
			return nil
		}
		if err = failure; err != nil && waited {
			break
		}
		select {
		case <-moved:
		case <-ticker.C:
			f.skipVacant(ctx, unread)
		case <-ctx.Done():
		}
		err = ctx.Err()
	}
	return ReadError(f.topic, err)
}

// skipVacant moves to the end of each partition that has no record left before it.
func (f *Follower) skipVacant(ctx context.Context, unread map[int32]bounds) {
	for partition, b := range unread {
		f.mu.Lock()
		next := f.next[partition]
		f.mu.Unlock()
		if !Vacant(ctx, f.client, f.topic, partition, max(b.start, next), b.end) {
			return
		}
		f.mu.Lock()
		if f.next[partition] == next {
			f.next[partition] = max(next, b.end)
		}
		f.mu.Unlock()
	}
}

// bounds are a partition's first offset, and the offset after its last.
type bounds struct{ start, end int64 }

// bounds returns the bounds of each partition that is not empty.
func (f *Follower) bounds(ctx context.Context) (map[int32]bounds, error) {
	admin, found := kadm.NewClient(f.client), map[int32]bounds{}
	return found, Retry(ctx, func() error {
		starts, startErr := admin.ListStartOffsets(ctx, f.topic)
		ends, endErr := admin.ListEndOffsets(ctx, f.topic)
		for partition, end := range ends[f.topic] {
			if start := starts[f.topic][partition].Offset; start < end.Offset {
				found[partition] = bounds{start, end.Offset}
			}
		}
		return cmp.Or(startErr, endErr, starts.Error(), ends.Error())
	})
}
