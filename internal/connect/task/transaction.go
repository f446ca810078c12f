package task

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

const abortTimeout = 2 * time.Second

// transactions puts everything that an output sends into Kafka transactions. A transaction begins with its first
// record, and must end before the broker's timeout aborts it.
type transactions struct {
	*output
	// open and overdue are written under mu. unresumable lasts until the next offset.
	open, overdue, unresumable atomic.Bool

	mu    sync.Mutex
	began time.Time
	timer *time.Timer
}

func (t *transactions) produce(ctx context.Context, r *kafka.PooledRecord) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.open.Load() {
		err := t.err()
		if err == nil {
			err = t.client.BeginTransaction()
		}
		if err != nil {
			return kafka.Classify(err, t.transactionACL())
		}
		t.open.Store(true)
		began := time.Now()
		t.began = began
		t.timer = time.AfterFunc(t.producer.transactionTimeout/2, func() { t.expire(ctx, began) })
	}
	r.Send(ctx, t.client)
	return nil
}

// expire runs when half of a transaction's timeout has passed. If the connector has an offset to end the transaction
// with, it is asked to end it. Otherwise the transaction is committed without an offset.
func (t *transactions) expire(ctx context.Context, began time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case !t.open.Load() || !t.began.Equal(began):
	case !t.unresumable.Load():
		t.overdue.Store(true)
	default:
		if err := t.commit(ctx); err != nil {
			t.failure.CompareAndSwap(nil, &err)
		}
	}
}

// finish commits the transaction with an offset as its last record. The offset and the records before it must be
// committed together.
func (t *transactions) finish(ctx context.Context, offset *kafka.PooledRecord) error {
	t.unresumable.Store(false)
	if err := t.produce(ctx, offset); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.commit(ctx)
}

func (t *transactions) commit(ctx context.Context) error {
	t.timer.Stop()
	if err := cmp.Or(t.client.Flush(ctx), t.err()); err != nil {
		return err
	}
	if err := t.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return kafka.Classify(check.Errorf("commit to Kafka: %w", err).
			WithFix("if the transaction timed out, raise producer.override.transaction.timeout.ms"), t.transactionACL())
	}
	t.open.Store(false)
	t.overdue.Store(false)
	return nil
}

// abort aborts an open transaction, so that consumers need not wait for the next run or for the timeout.
func (t *transactions) abort() {
	t.unresumable.Store(false)
	if t.open.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
		defer cancel()
		if t.client.AbortBufferedRecords(ctx) == nil {
			_ = t.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
}
