package debezium

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// A stale table is replaced by reading its topic again. Changes cannot be taken back once they are delivered, so the
// topic is first read in a rehearsal, which delivers nothing. If that meets a fault, the topic is quarantined and its
// tables keep their rows. The rehearsal also finds the scale that each decimal ends up with.

// rehearseStale rehearses the topics that have a stale table, and returns those that can be read to their ends.
func (r *reader) rehearseStale(ctx context.Context, from envelope.Checkpoint) (sound map[string]bool, err error) {
	stale, err := r.staleTopics(from)
	if err != nil || len(stale) == 0 {
		return nil, err
	}
	found, err := r.cfg.Topics.Find(ctx, r.client)
	if err != nil {
		return nil, err
	}
	rehearsal, err := r.rehearse(ctx, stale, found)
	if err != nil {
		return nil, err
	}
	sound = map[string]bool{}
	for _, topic := range stale {
		if q, failed := rehearsal.quarantined[topic]; failed {
			r.quarantined[topic], r.unfit[topic] = quarantine{reason: q.reason, tried: true}, found[topic].ID
			r.logQuarantine(ctx, topic, q.reason)
			continue
		}
		sound[topic] = true
		r.cfg.Logger.InfoContext(ctx, "the topic is read again from its start, and replaces its tables", "topic", topic)
		for _, t := range rehearsal.tablesOf(topic) {
			r.scaled[tableKey{topic, t.entry.Schema}] = t.entry
		}
	}
	return sound, nil
}

// staleTopics returns the selected topics that have a stale table, and that the run does not read again anyway.
func (s *Source) staleTopics(from envelope.Checkpoint) (topics []string, err error) {
	for _, entry := range from.Tables {
		if s.cfg.mirror == nil || s.cfg.mirror.IsStale == nil || isStandIn(entry) || !s.cfg.mirror.IsStale(entry) {
			continue
		}
		topic := topicOf(entry)
		selected, selectedErr := s.cfg.Topics.Has(topic)
		recopied, recopiedErr := s.recopies(from, topic)
		if err := errors.Join(selectedErr, recopiedErr); err != nil {
			return nil, err
		}
		if selected && !recopied && !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return topics, nil
}

// rehearse reads topics from their starts to their present ends, and returns the reader that has done so.
func (r *reader) rehearse(ctx context.Context, topics []string, found kadm.TopicDetails) (*reader, error) {
	client, err := r.cfg.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// Reading a topic that has lost its first records takes the user's consent, which the URL's recopy gives.
	cfg := r.cfg
	cfg.Recopy, cfg.Logger = true, slog.New(slog.DiscardHandler)
	rehearsal := (&Source{cfg: cfg, client: client}).newReader(discard{})
	rehearsal.isRehearsal = true
	rehearsal.at = position{MaxVersion: r.at.MaxVersion, Topics: map[string]*topicProgress{}, Former: slices.Clone(topics)}

	var present []string
	for _, topic := range topics {
		if found.Has(topic) {
			present = append(present, topic)
		} else if err := rehearsal.isolate(ctx, hidden(topic)); err != nil {
			return nil, err
		}
	}
	err = rehearsal.followAll(ctx, present, found, true)
	for err == nil && len(rehearsal.behind) > 0 {
		_, err = rehearsal.poll(ctx)
	}
	return rehearsal, err
}

// checkUnfit ends the read, so that the next one rehearses again, once a topic that failed has been created anew.
func (r *reader) checkUnfit(found kadm.TopicDetails) error {
	for _, topic := range slices.Sorted(maps.Keys(r.unfit)) {
		if found.Has(topic) && found[topic].ID != r.unfit[topic] {
			return source.Interrupted(fmt.Errorf("topic %s has been created again, and is to be read from its start", topic))
		}
	}
	return nil
}

// discard is the source.Receiver of a rehearsal, which only ever gets changes.
type discard struct{ source.Receiver }

func (discard) Change(context.Context, *envelope.Change) error { return nil }
