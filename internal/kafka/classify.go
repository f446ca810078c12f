package kafka

import (
	"errors"
	"fmt"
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
// permanent rejection. If the broker has refused for lack of an ACL, the error's fix names that ACL, out of those that
// the request needed. Classify returns nil for nil.
func Classify(err error, needed ...ACL) error {
	if answer, answered := errors.AsType[*kerr.Error](err); err == nil || (answered && !answer.Retriable && !slices.Contains(producerFaults, answer)) {
		return NameRefusal(err, needed...)
	}
	return unreachableError{err}
}

// WriteError describes and classifies a failure to write to a topic. The write may have needed more ACLs.
func WriteError(topic string, err error, more ...ACL) error {
	return Classify(fmt.Errorf("write to topic %s: %w", topic, err), append(more, Write.OnTopic(topic))...)
}

// ReadError describes and classifies a failure to read a topic.
func ReadError(topic string, err error) error {
	return Classify(fmt.Errorf("read topic %s: %w", topic, err), Read.OnTopic(topic))
}
