package mirror

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/debezium"
)

// topicsName is the default name of a mirror of topics. It does not follow from their pattern, which may change.
const topicsName = "kafka"

// readTopics checks the source of a mirror of another producer's topics.
func readTopics(cfg Config) (*debezium.Config, error) {
	topics, err := debezium.ParseURL(cfg.Source)
	switch {
	case err != nil:
		return nil, err
	case topics.Topics.IsZero():
		return nil, check.Errorf("the source names no topics").WithFix(`add a pattern, as in ?topics=shop\..*`)
	case len(cfg.Tables)+len(cfg.Schemas)+len(cfg.ExcludeTables)+len(cfg.ExcludeColumns)+len(cfg.AllowColumns) > 0:
		return nil, check.Errorf("a mirror of topics takes all their tables and columns").
			WithFix("choose tables with the source's pattern, and leave out columns in the connector")
	case cfg.Publication != "" || len(cfg.Brokers) > 0:
		return nil, errors.New("--publication and --kafka are for a postgres:// source")
	}
	topics.Once, topics.Logger = cfg.Once, cfg.Logger
	return &topics, nil
}

func (r *run) dialTopics(ctx context.Context) (*debezium.Source, error) {
	cfg := *r.topics
	cfg.Name, cfg.Recopy = r.cfg.Name, r.recopy
	return debezium.Open(ctx, cfg)
}

// openTopics returns the tables that the mirror has, or is about to get.
func (s *session) openTopics(ctx context.Context) ([]*envelope.Table, error) {
	topics, err := s.dialTopics(ctx)
	if err != nil {
		return nil, err
	}
	s.source = topics
	s.add(topics.Close)
	log, err := s.openLog(ctx, func(string) error { return s.admitSource(ctx, topicsOrigin{topics}) })
	if err == nil {
		err = s.resumeStage(ctx, log)
	}
	if err != nil || !s.staged.IsZero() {
		return s.staged.Tables, err
	}
	samples, err := topics.Sample(ctx)
	return tablesOf(samples), err
}

func tablesOf(samples []*debezium.Sample) (tables []*envelope.Table) {
	for _, sample := range samples {
		if sample.Table != nil {
			tables = append(tables, sample.Table)
		}
	}
	return tables
}

func (m *Mirror) sampleTables(ctx context.Context) ([]*envelope.Table, error) {
	samples, err := debezium.Describe(ctx, *m.topics)
	return tablesOf(samples), err
}
