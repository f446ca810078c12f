package debezium

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/source"
)

// A topic that cannot be mirrored is quarantined: the reader stops reading it, and goes on with the others. Its offsets
// stay before the record at fault, and its tables keep their lineages. Each run tries it again from there, so a fix
// of the settings ends the quarantine with nothing lost.

// A topicError is a fault of one topic, which no retry cures.
type topicError struct {
	topic string
	error
}

func (e topicError) Unwrap() error { return e.error }

// faultAt returns the error that quarantines a topic at a record.
func faultAt(record *kgo.Record, cause error) error {
	return topicError{record.Topic, fmt.Errorf("at %s: %w", kafka.RecordLocation(record), cause)}
}

// A quarantine is the state of a quarantined topic.
type quarantine struct {
	reason string
	// tried is set once this run has met the fault. The topic is then not read again, unless it is only hidden.
	tried bool
	// hidden is set if the cluster does not show the topic, which may pass.
	hidden bool
}

// isBarred reports whether a topic is not to be read any more in this run.
func (r *reader) isBarred(topic string) bool {
	q := r.quarantined[topic]
	return q.tried && !q.hidden
}

// isolate quarantines the topic of a topicError, and returns any other error. It stops the mirror instead if a table
// would be replaced by only a part of its topic.
func (r *reader) isolate(ctx context.Context, err error) error {
	fault, ofOneTopic := errors.AsType[topicError](err)
	if !ofOneTopic {
		return err
	}
	topic := fault.topic
	if r.isReplacing(topic) {
		return fmt.Errorf("%w, and its tables stay as they were: %w", source.ErrStopped, fault.error)
	}
	if was := r.quarantined[topic]; !was.tried || was.reason != fault.Error() {
		r.logQuarantine(ctx, topic, fault.Error())
	}
	if deletion := r.waiting[topic]; deletion != nil {
		r.at.Topics[topic].Next[deletion.Partition] = deletion.Offset
	}
	r.unfollow(topic)
	r.quarantined[topic] = quarantine{reason: fault.Error(), tried: true, hidden: errors.Is(err, errHidden)}
	return nil
}

func (r *reader) logQuarantine(ctx context.Context, topic, reason string) {
	r.cfg.Logger.ErrorContext(ctx, "the topic is quarantined, and its tables keep their last rows until the cause is gone",
		"topic", topic, "cause", reason)
}

// isReplacing reports whether a topic is being read again, and has yet to be read to its end.
func (r *reader) isReplacing(topic string) bool {
	replaces := slices.ContainsFunc(slices.Collect(maps.Values(r.replaced)), func(t *envelope.Table) bool { return topicOf(t) == topic })
	return replaces && (!r.following[topic] || r.isBehind(topic))
}

func (r *reader) isBehind(topic string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.behind)), func(p partition) bool { return p.topic == topic })
}

// lift ends a topic's quarantine, if it has one.
func (r *reader) lift(ctx context.Context, topic string) {
	if _, was := r.quarantined[topic]; was {
		delete(r.quarantined, topic)
		r.cfg.Logger.InfoContext(ctx, "a quarantined topic is read again from where it stopped", "topic", topic)
	}
}

// standIn returns the entry that shows the quarantine of a topic which has no table. It has the topic's name.
func standIn(topic string) *envelope.Table {
	t := &envelope.Table{ID: topic + "/", Schema: "topic", Name: topic, Replays: true}
	if dot := strings.LastIndexByte(topic, '.'); dot > 0 && dot < len(topic)-1 {
		t.Schema, t.Name = topic[:dot], topic[dot+1:]
	}
	return t
}

func isStandIn(t *envelope.Table) bool { return t.Copy == 0 }

// list returns the tables of a checkpoint. It lists the tables of the topics in asFollowing without their quarantine.
func (r *reader) list(asFollowing map[string]bool) (listed []*envelope.Table) {
	topics := slices.AppendSeq(slices.Collect(maps.Keys(r.tables)), maps.Keys(r.quarantined))
	slices.Sort(topics)
	for _, topic := range slices.Compact(topics) {
		q, isQuarantined := r.quarantined[topic]
		if r.tables[topic] == nil {
			listed = append(listed, r.withQuarantine(standIn(topic), q))
		}
		for _, t := range r.tablesOf(topic) {
			if isQuarantined && !asFollowing[topic] {
				listed = append(listed, r.withQuarantine(t.entry, q))
			} else {
				listed = append(listed, t.entry)
			}
		}
	}
	return listed
}

// withQuarantine returns a table's entry with the status Quarantined. An entry that has not changed keeps its address.
func (r *reader) withQuarantine(entry *envelope.Table, q quarantine) *envelope.Table {
	marked := new(*entry)
	marked.Status, marked.Reason = envelope.Quarantined, q.reason
	if !reflect.DeepEqual(marked, r.marked[entry.ID]) {
		r.marked[entry.ID] = marked
	}
	return r.marked[entry.ID]
}
