package mirror

import (
	"context"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// answerPoll is the time between two reads of a process's status. answerTimeout bounds a wait for a status that has
	// no other limit.
	answerPoll    = 200 * time.Millisecond
	answerTimeout = time.Minute
)

// await returns the status of the mirror's process once wanted accepts it, or no process is running.
func (lm *loadedMirror) await(ctx context.Context, wanted func(metastore.Status) bool) (status metastore.Status, err error) {
	err = retry.Poll(ctx, answerPoll, func() (_ bool, err error) {
		status, err = lm.store.Status(ctx)
		return !status.Alive() || wanted(status), err
	})
	return status, err
}

// awaitAnswer is await with a timeout, for a command whose change is already stored.
func (lm *loadedMirror) awaitAnswer(ctx context.Context, wanted func(metastore.Status) bool) (metastore.Status, error) {
	timed, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	status, err := lm.await(timed, wanted)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		err = check.Errorf("the request is stored, and the process has not acted on it within %s", answerTimeout).WithFix("see its log")
	}
	return status, err
}

const noProcess = "nothing is running it now; its next run applies this change"
