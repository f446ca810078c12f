package debezium

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/safeurl"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Driver is how a mirror reaches Debezium's topics.
var Driver = driver.SourceDriver{Prefixes: []string{Scheme}, Parse: parse}

// defaultName names a mirror of topics that is given no name. It does not follow from the topics' pattern, which may
// change.
const defaultName = "kafka"

// topicSet is a parsed kafka:// URL.
type topicSet struct {
	cfg     Config
	address string
}

func parse(url string, settings driver.SourceSettings) (driver.Source, error) {
	cfg, err := ParseURL(url, settings.KafkaClient, settings.RegistryURL)
	switch {
	case err != nil:
		return nil, err
	case cfg.Topics.IsZero():
		return nil, check.Errorf("the source names no topics").WithFix(`add a pattern, as in ?topics=shop\..*`)
	case settings.Selection:
		return nil, check.Errorf("a mirror of topics takes all their tables and columns").
			WithFix("choose tables with the source's pattern, and leave out or mask columns in the connector")
	case settings.Publication || settings.Kafka:
		return nil, errors.New("--publication and --kafka are for a postgres:// source")
	case settings.RecopyOnGap || settings.WALCeiling:
		return nil, errors.New("--on-gap and --wal-ceiling are for a postgres:// source; a mirror cannot take a new snapshot of topics")
	}
	return topicSet{cfg, safeurl.WithoutSecrets(url)}, nil
}

func (t topicSet) Info() driver.SourceInfo {
	return driver.SourceInfo{DefaultName: defaultName, Address: t.address, InKafka: true, PartialRecopy: t.cfg.RecopiesSome()}
}

func (t topicSet) config(opts driver.SourceOptions) Config {
	cfg := t.cfg
	cfg.Name, cfg.Once, cfg.Recopy, cfg.Logger = opts.Mirror, opts.Once, opts.Recopy, opts.Logger
	cfg.mirror = &opts
	return cfg
}

func (t topicSet) Open(ctx context.Context, opts driver.SourceOptions) (driver.Conn, error) {
	s, err := Open(ctx, t.config(opts))
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Preview implements driver.Source. A topic that a run would quarantine fails it only if no topic has a table.
func (t topicSet) Preview(ctx context.Context, opts driver.SourceOptions) ([]*envelope.Table, error) {
	samples, err := Describe(ctx, t.config(opts))
	if err != nil && samples != nil {
		opts.Logger.WarnContext(ctx, "a run will quarantine some topics", "cause", err)
		err = nil
	}
	return tablesOf(samples), err
}

func (t topicSet) Check(opts driver.SourceOptions, in driver.CheckInput) check.Check {
	return check.Check{Area: "topics", Run: func(ctx context.Context, n check.Notes) error {
		opts.Logger = n.Logger()
		samples, err := Describe(ctx, t.config(opts))
		tables := tablesOf(samples)
		in.Found(tables)
		if tables != nil {
			n.OK("the last records of %s can be read as changes", humanize.Counted(len(tables), "topic"))
		}
		if tables != nil && t.cfg.deadLetters != "" {
			n.Report(t.cfg.deadLetterQueue().Needs().Check(ctx, n.In("ACLs")))
		}
		return err
	}}
}

func tablesOf(samples []*Sample) (tables []*envelope.Table) {
	for _, sample := range samples {
		if sample.Table != nil {
			tables = append(tables, sample.Table)
		}
	}
	return tables
}

// Identity implements driver.Conn. It names the cluster.
func (s *Source) Identity(context.Context) (string, error) { return s.identity, nil }

// Differs implements driver.Conn.
func (s *Source) Differs(_ context.Context, identity string, at envelope.Checkpoint) (string, error) {
	return driver.CompareIdentity(s.identity, identity, at), nil
}

// Tables implements driver.Conn. Without a position, it reads the tables from the last records of each topic.
func (s *Source) Tables(ctx context.Context, from envelope.Checkpoint) ([]*envelope.Table, error) {
	if !from.IsZero() {
		return from.Tables, nil
	}
	samples, err := s.Sample(ctx)
	return tablesOf(samples), err
}

// Describe implements driver.Conn.
func (s *Source) Describe(ctx context.Context, _ string, at envelope.Checkpoint, stage *driver.Stage) error {
	unread, err := s.Backlog(ctx, at)
	if err == nil {
		stage.Lag = &driver.Lag{Count: unread, Unit: "records"}
	}
	return err
}
