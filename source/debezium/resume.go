package debezium

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

func (s *Source) newReader(to source.Receiver) *reader {
	return &reader{
		Source: s, decoder: newDecoder(s.cfg), to: to, advancedAt: time.Now(),
		tables: map[string]map[string]*table{}, replaced: map[string]*envelope.Table{}, waiting: map[string]*message{},
		behind: map[partition]int64{}, following: map[string]bool{}, misplaced: map[string]bool{}, changed: map[string]bool{},
		quarantined: map[string]quarantine{}, marked: map[string]*envelope.Table{}, unfit: map[string]kadm.TopicID{},
		admissions: map[string]admission{},
	}
}

// resume returns a reader that goes on from a checkpoint, or that reads again the topics whose tables are to be replaced.
func (s *Source) resume(ctx context.Context, from envelope.Checkpoint, to source.Receiver) (r *reader, err error) {
	if !from.IsZero() && from.Position.Source != s.identity {
		return nil, fmt.Errorf("%w: its snapshot came from %s, and the source is now %s", envelope.ErrNeedsSnapshot, from.Position.Source, s.identity)
	}
	r = s.newReader(to)
	if r.at, err = parsePosition(from); err != nil {
		return nil, err
	}
	rehearsed, err := r.rehearseStale(ctx, from)
	if err != nil {
		return nil, err
	}
	for _, entry := range from.Tables {
		topic := topicOf(entry)
		recopied, err := s.recopies(from, topic)
		switch {
		case err != nil:
		case isStandIn(entry): // None of the topic's records has counted.
			delete(r.at.Topics, topic)
			err = r.keepQuarantine(entry)
		case recopied || rehearsed[topic]:
			r.replaced[entry.ID] = entry
			delete(r.at.Topics, topic)
			if recopied && !s.cfg.widensDecimals() {
				r.scaled[tableKey{topic, entry.Schema}] = entry
			}
		default:
			err = r.continueTable(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// recopies reports whether the run was asked to read a topic from its start.
func (s *Source) recopies(from envelope.Checkpoint, topic string) (bool, error) {
	named, err := s.cfg.resnapshotTopics.Has(topic)
	return from.IsZero() || (named && s.cfg.Recopy), err
}

// continueTable resumes a table where the checkpoint left it.
func (r *reader) continueTable(entry *envelope.Table) error {
	t, err := resumeTable(entry)
	if err != nil {
		return err
	}
	r.put(t)
	if at := r.at.Topics[topicOf(entry)]; at != nil && at.Sources == nil {
		at.Sources, at.Merged = map[string]map[string]int64{entry.ID: {unknownSource: 0}}, true
	}
	return r.keepQuarantine(entry)
}

// keepQuarantine keeps the quarantine that a checkpoint's entry shows, until the topic has been tried again. A topic
// that is no longer selected loses it.
func (r *reader) keepQuarantine(entry *envelope.Table) error {
	topic := topicOf(entry)
	selected, err := r.cfg.Topics.Has(topic)
	if selected && entry.Status == envelope.Quarantined && !r.quarantined[topic].tried {
		r.quarantined[topic], r.marked[entry.ID] = quarantine{reason: entry.Reason}, entry
	}
	return err
}
