package tablestate

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// recorder is a Receiver that is not safe for concurrent use. It fails while err is set.
type recorder struct {
	source.Receiver
	changes []envelope.Change
	commits int
	due     bool
	err     error
}

func (r *recorder) Change(ctx context.Context, c *envelope.Change) error {
	r.changes = append(r.changes, *c)
	return errors.Join(r.err, ctx.Err())
}

func (r *recorder) Commit(context.Context, envelope.Checkpoint) error {
	r.commits++
	return r.err
}

func (r *recorder) Due() bool { return r.due }

func TestChangesOfSeveralGoroutinesAreNumberedInOrder(t *testing.T) {
	to := new(recorder)
	out := NewSequencedReceiver(to)
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for range 500 {
				if err := out.Change(t.Context(), new(envelope.Change)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	if len(to.changes) != 2000 {
		t.Fatalf("%d changes arrived", len(to.changes))
	}
	for i, c := range to.changes {
		if c.Seq != uint64(i) {
			t.Fatalf("change %d has Seq %d", i, c.Seq)
		}
	}
}

func TestDueAndCommitReachTheReceiver(t *testing.T) {
	for _, due := range []bool{false, true} {
		to := &recorder{due: due}
		out := NewSequencedReceiver(to)
		if err := out.Commit(t.Context(), envelope.Checkpoint{}); err != nil || out.Err() != nil || to.commits != 1 || out.Due() != due {
			t.Errorf("due %t: got %v, %v, %d commits, due %t", due, err, out.Err(), to.commits, out.Due())
		}
	}
}

func TestAFailureOfTheReceiverIsFinal(t *testing.T) {
	calls := map[string]func(*SequencedReceiver) error{
		"Change": func(out *SequencedReceiver) error { return out.Change(t.Context(), new(envelope.Change)) },
		"Commit": func(out *SequencedReceiver) error { return out.Commit(t.Context(), envelope.Checkpoint{}) },
	}
	full := errors.New("the disk is full")
	for first, fail := range calls {
		for second, call := range calls {
			to := &recorder{err: full}
			out := NewSequencedReceiver(to)
			failure := fail(out)
			to.err = nil
			if err := call(out); !errors.Is(failure, full) || !errors.Is(err, full) || !errors.Is(out.Err(), full) {
				t.Errorf("%s returned %v, then %s returned %v, and Err %v", first, failure, second, err, out.Err())
			}
			if reached := len(to.changes) + to.commits; reached != 1 || !out.Due() {
				t.Errorf("%s, then %s: %d calls reached the receiver, and Due is %t", first, second, reached, out.Due())
			}
		}
	}
}
