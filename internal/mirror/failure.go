package mirror

import (
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
)

func needsSnapshot(err error) bool {
	return errors.Is(err, envelope.ErrNeedsSnapshot)
}

// errTargetUnavailable marks a failure to open a target that the process has had open before.
var errTargetUnavailable = retry.Transient(errors.New("cannot open the target again"))

// markOpenFailure makes a failure to open the target transient, if the process has started before.
func (r *run) markOpenFailure(err error) error {
	if err == nil || !r.started || needsSnapshot(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errTargetUnavailable, err)
}

func isPasswordError(err error) bool { return errors.Is(err, source.ErrPassword) }
