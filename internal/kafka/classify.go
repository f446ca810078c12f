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

// producerFaults are fatal to a producer, but not to the producer that replaces it.
var producerFaults = []*kerr.Error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber,
	kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.TransactionCoordinatorFenced, kerr.UnknownServerError,
}

// Classify marks a client's transient failure as ErrUnreachable. Every failure counts as transient, except a broker's
// permanent rejection. It returns nil for nil.
func Classify(err error) error {
	if answer, answered := errors.AsType[*kerr.Error](err); err == nil || (answered && !answer.Retriable && !slices.Contains(producerFaults, answer)) {
		return err
	}
	return unreachableError{err}
}
