package postgres

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source"
)

// eagerReceiver wants a checkpoint after every transaction. It notes the last value of each new row, and each
// checkpoint that follows a change.
type eagerReceiver struct {
	source.Receiver
	events []string
	last   envelope.Checkpoint
}

func (*eagerReceiver) Copy(context.Context) error                       { return nil }
func (*eagerReceiver) Draft(context.Context, envelope.Checkpoint) error { return nil }
func (*eagerReceiver) Due() bool                                        { return true }

func (r *eagerReceiver) Change(_ context.Context, c *envelope.Change) error {
	if c.After != nil {
		r.events = append(r.events, string(c.After[len(c.After)-1].Text))
	}
	return nil
}

func (r *eagerReceiver) Commit(_ context.Context, at envelope.Checkpoint) error {
	if r.last = at; len(r.events) > 0 {
		r.events = slices.Compact(append(r.events, "checkpoint"))
	}
	return nil
}

func TestNoCheckpointHasAValueFromItsFuture(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec(`CREATE TABLE t (id int PRIMARY KEY, n int, body text, size int GENERATED ALWAYS AS (length(body) + n) STORED);
		ALTER TABLE t ALTER body SET STORAGE EXTERNAL; INSERT INTO t VALUES (1, 0, repeat('x', 5000)); CREATE PUBLICATION p FOR TABLE t`)
	to := &eagerReceiver{}
	run := func(transactions ...string) []string {
		for _, sql := range transactions {
			exec(sql)
		}
		s, err := Open(t.Context(), url, driver.SourceOptions{
			Publication: "p", External: true, Once: true, ComputeGenerated: true, Logger: slog.New(slog.DiscardHandler),
			Admit: func(*envelope.Table) func(*envelope.Change) error { return func(*envelope.Change) error { return nil } },
		})
		must(t, err)
		defer s.Close()
		to.events = nil
		must(t, s.Claim(t.Context(), "slot"))
		must(t, s.Read(t.Context(), to.last, to))
		return to.events
	}
	run()
	if got, want := run("UPDATE t SET n = 1", "INSERT INTO t VALUES (2, 2, '')"), []string{"5001", "checkpoint", "2", "checkpoint"}; !slices.Equal(got, want) {
		t.Errorf("with a row that is as its change left it, got %q, want %q", got, want)
	}
	// The first update is given the body of the second, and the row never had that size.
	got := run("UPDATE t SET n = 3 WHERE id = 1", "UPDATE t SET n = 4, body = repeat('y', 6000) WHERE id = 1")
	if want := []string{"6003", "6004", "checkpoint"}; !slices.Equal(got, want) {
		t.Errorf("with a row that has changed since, got %q, want %q", got, want)
	}
}
