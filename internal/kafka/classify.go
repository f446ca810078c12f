package kafka

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// unreachableError is an ErrUnreachable that keeps its cause's message.
type unreachableError struct{ error }

func (unreachableError) Is(target error) bool { return errors.Is(ErrUnreachable, target) }
func (p unreachableError) Unwrap() error      { return p.error }

// producerFaults are final for a producer, but not for the one that replaces it.
var producerFaults = []*kerr.Error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber,
	kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.TransactionCoordinatorFenced, kerr.UnknownServerError,
}

// Classify marks as ErrUnreachable a failure of the client that may pass: all
// but a broker's refusal. It keeps nil as nil.
func Classify(err error) error {
	if answer, answered := errors.AsType[*kerr.Error](err); err == nil || (answered && !answer.Retriable && !slices.Contains(producerFaults, answer)) {
		return err
	}
	return unreachableError{err}
}
