// Package recipe writes the SQL that mirrors tables in Snowflake from the S3 sink's files alone. Each table gets a
// staging table, a pipe, a Snowflake stream and a Snowflake task.
//
// The Snowflake stream only tells which keys have new changes. The row of each such key is recomputed from all its
// staged changes, ordered by offset, so it does not matter in what order files are loaded, or how often.
package recipe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/source/debezium"
)

// Config says what to write the SQL for.
type Config struct {
	Sink Sink
	// Source reads the topics. Unless it names topics itself, it reads the sink's topics.
	Source debezium.Config
	// Database, Warehouse and Integration are read as SQL reads them. With no Warehouse the tasks are serverless.
	Database, Warehouse, Integration string
	// Schema holds every object except the mirrored tables. It defaults to the sink's name.
	Schema   string
	Interval time.Duration
}

// SetSource sets the Source from its kafka:// URL. The file of its client's properties and the registry's URL may be empty.
func (c *Config) SetSource(url, kafkaConfig, registry string, logger *slog.Logger) (err error) {
	if !strings.HasPrefix(url, debezium.Scheme) {
		return check.Errorf("--s3-sink takes the tables from the sink's topics").WithFix("give --source kafka://HOST:PORT")
	}
	c.Source, err = debezium.ParseURL(url, auth.Settings{File: kafkaConfig}, registry)
	c.Source.Logger = logger
	return err
}

// Plan reads the last records of the topics, and returns statements that may be run again.
func Plan(ctx context.Context, cfg Config) ([]string, error) {
	if cfg.Source.Topics.IsZero() {
		cfg.Source.Topics = cfg.Sink.topics
	}
	samples, err := debezium.Describe(ctx, cfg.Source)
	if err != nil {
		return nil, err
	}
	return write(cfg, samples, cfg.Source.Placeholder())
}

// script is what the statements of all tables have in common.
type script struct {
	Config
	database, schema string
	placeholder      column.Placeholder
}

func (s *script) own(name string) string { return s.schema + "." + snowsql.Quote(name) }

func write(cfg Config, samples []*debezium.Sample, placeholder column.Placeholder) ([]string, error) {
	s := &script{Config: cfg, database: snowsql.Identifier(cfg.Database), placeholder: placeholder}
	s.schema = s.database + "." + snowsql.Identifier(cfg.Schema)
	if cfg.Schema == "" {
		s.schema = s.database + "." + snowsql.Quote(strings.NewReplacer("-", "_", ".", "_").Replace(cfg.Sink.name))
	}
	problems := snowsql.CheckSchedule(cfg.Interval)
	var schemas, statements []string
	decimals, topicOf := false, map[string]string{}
	for _, sample := range samples {
		t := s.newTable(sample)
		if stored, err := cfg.Sink.topics.Has(sample.Topic); err != nil || !stored {
			problems = errors.Join(problems, check.Errorf("the sink does not read topic %s", sample.Topic).
				WithFix("leave it out of the source's pattern"))
		}
		if other, taken := topicOf[t.staging]; taken {
			problems = errors.Join(problems, check.Errorf("topics %s and %s would share %s", other, sample.Topic, t.staging).
				WithFix("plan each into a database of its own, with &topics= in the source"))
		}
		if strings.Contains(t.merge()+t.prune()+t.retyped()+cfg.Sink.root.Path, "$$") {
			problems = errors.Join(problems, check.Errorf("a Snowflake task cannot hold the $$ in a name that topic %s uses", sample.Topic).
				WithFix("remove the $$ from that name, or leave the topic out"))
		}
		topicOf[t.staging], decimals = sample.Topic, decimals || t.hasDecimals
		schemas, statements = append(schemas, "CREATE SCHEMA IF NOT EXISTS "+t.schema), append(statements, t.statements()...)
	}
	slices.Sort(schemas)
	shared := append(slices.Compact(schemas),
		"CREATE SCHEMA IF NOT EXISTS "+s.schema,
		"CREATE FILE FORMAT IF NOT EXISTS "+s.own("json_lines")+" TYPE = JSON COMPRESSION = AUTO",
		fmt.Sprintf("CREATE STAGE IF NOT EXISTS %s URL = %s STORAGE_INTEGRATION = %s", s.own("files"),
			snowsql.Literal(strings.TrimSuffix(cfg.Sink.root.String(), "/")+"/"), snowsql.Identifier(cfg.Integration)))
	if decimals {
		shared = append(shared, s.decimalFunctions()...)
	}
	return append(shared, statements...), problems
}
