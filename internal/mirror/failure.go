package mirror

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A quarantineError ends a run that has otherwise caught up.
type quarantineError struct{ error }

func quarantined(tables []*envelope.Table) (err error) {
	for _, t := range tables {
		if t.Status == envelope.Quarantined {
			err = errors.Join(err, quarantineError{fmt.Errorf("table %s is quarantined, and the others have caught up: %s", t, t.Reason)})
		}
	}
	return err
}

func needsCopy(err error) bool {
	return errors.Is(err, envelope.ErrNeedsSnapshot)
}

// errTargetAway marks a failure to open a target that the process has had open before.
var errTargetAway = errors.New("cannot open the target again")

// MayPass reports whether a mirror that failed is worth another attempt.
func MayPass(err error) bool {
	passing := []error{source.ErrInterrupted, kafka.ErrUnreachable, objectstore.ErrUnavailable, iceberg.ErrUnavailable, errTargetAway}
	return isPasswordError(err) || slices.ContainsFunc(passing, func(kind error) bool { return errors.Is(err, kind) })
}

// reopening marks the error of a target, if the process has started before.
func (r *run) reopening(err error) error {
	if err == nil || !r.started || needsCopy(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errTargetAway, err)
}

func isPasswordError(err error) bool { return pg.IsPasswordError(err) || binlog.IsPasswordError(err) }
