package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/lookup"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
)

const (
	// lookupWait bounds a lookup, most of which is the wait for the target to have the last checkpoint.
	lookupWait = 30 * time.Minute
	// lookupAttempts bounds the attempts at a lookup of a table that is altered meanwhile.
	lookupAttempts = 3
)

var errAlteredMeanwhile = errors.New("the table was altered meanwhile")

// lookup is the session's driver.LookupFunc.
func (s *session) lookup(ctx context.Context, l driver.Lookup, each func(envelope.Row) error) error {
	var found verify.RowFile
	defer found.Clear()
	timed, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	err := errAlteredMeanwhile
	for attempt := 0; attempt < lookupAttempts && errors.Is(err, errAlteredMeanwhile); attempt++ {
		err = s.tryLookup(timed, l, &found)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		s.cfg.Logger.InfoContext(ctx, driver.ErrNoLookup.Error(), "table", l.Table.String(), "because", s.cfg.redactError(err))
		return driver.ErrNoLookup
	}
	return found.Each(each)
}

// tryLookup queries the target once it has the source's last checkpoint. Later checkpoints may follow at any time, so
// the result counts only if the table has the same columns afterwards.
func (s *session) tryLookup(ctx context.Context, l driver.Lookup, into *verify.RowFile) error {
	if s.consumer != nil {
		if err := s.consumer.Flush(ctx); err != nil {
			return fmt.Errorf("wait for the changes in Kafka: %w", err)
		}
	}
	state, stored, err := s.storedTable(ctx, l.Table.Lineage())
	if err != nil {
		return err
	}
	if batches, isStaged := s.writing.(driver.Flusher); isStaged {
		if err := batches.Flush(ctx); err != nil {
			return fmt.Errorf("apply the staged changes: %w", err)
		}
	}
	tables, _, err := state.OpenTables(ctx)
	if err != nil {
		return err
	}
	defer tables.Close()
	query := lookup.Query{Lookup: l, Stored: stored, Verbatim: s.producer != nil}
	queryErr := tables.Read(ctx, stored, func(m verify.Mirrored) error { return query.Run(ctx, m, into) })
	_, now, err := s.storedTable(ctx, l.Table.Lineage())
	if err == nil && (now.String() != stored.String() || !sameColumns(now, stored)) {
		return errAlteredMeanwhile
	}
	return cmp.Or(queryErr, err)
}

// storedTable returns the mirror's state, and its entry for a lineage.
func (m *Mirror) storedTable(ctx context.Context, lineage string) (driver.State, *envelope.Table, error) {
	state, err := m.readState(ctx)
	if err != nil {
		return state, nil, err
	}
	at := slices.IndexFunc(state.Tables, func(t *envelope.Table) bool { return t.Lineage() == lineage })
	if at < 0 {
		return state, nil, driver.ErrNoTable
	}
	return state, state.Tables[at], nil
}

// sameColumns reports whether two entries of a lineage have the same columns and key. The digits that an unbounded
// decimal has needed so far may differ.
func sameColumns(a, b *envelope.Table) bool {
	return slices.Equal(a.Key, b.Key) && slices.EqualFunc(a.Columns, b.Columns, func(x, y envelope.Column) bool {
		return x.ID == y.ID && x.Name == y.Name && x.Type == y.Type
	})
}
