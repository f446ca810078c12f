// Package diff compares the topics that two connectors have written from
// one database under two prefixes, and names each difference.
//
// A comparison lists the topics and fixes how far to read (topics.go), finds
// where each side starts (overlap.go), and then takes one pair of topics at a
// time. Records are decoded (document.go), have what cannot be equal masked
// (ignore.go), and are read in step (merge.go) into a matcher that pairs them
// (matcher.go). It writes nothing to the cluster, and joins no group.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// ErrDifferent is the result of a comparison that has found differences.
var ErrDifferent = errors.New("the topics differ")

// Config says what to compare.
type Config struct {
	// Brokers default to the bootstrap.servers of KafkaConfig, which is the path of a Java client's properties.
	Brokers     []string
	KafkaConfig string
	Prefixes    [2]string
	// SchemaRegistry is the URL of the registry, which Avro records need. No error repeats its credentials.
	SchemaRegistry string
	// SkipSnapshots leaves out the records whose op is r.
	SkipSnapshots bool
	// Since is the start of the overlap. If it is zero, the start is inferred from the records.
	Since time.Time
	// Settle is how far one side may lag behind the other.
	Settle time.Duration
	// Limit is the most differences to print. All are counted.
	Limit int

	backlogBytes int // zero for defaultBacklogBytes
}

// A side is an index of Config.Prefixes.
type side int

var sides = [2]side{0, 1}

func (s side) other() side { return 1 - s }

var topicName = regexp.MustCompile(`^[\w.-]+$`)

// Validate returns an error for wrong usage. It contacts no server.
func (c *Config) Validate() error {
	_, _, err := c.clients()
	return err
}

func (c *Config) validateComparison() error {
	for _, prefix := range c.Prefixes {
		if !topicName.MatchString(prefix) {
			return check.Errorf("%q is not a valid topic prefix", prefix).WithFix("use only letters, digits, dots, hyphens and underscores")
		}
	}
	switch {
	case c.Prefixes[0] == c.Prefixes[1]:
		return check.Errorf("both prefixes are %s", c.Prefixes[0]).WithFix("give each connector's own topic.prefix")
	case c.Limit < 0:
		return errors.New("--limit cannot be negative")
	case c.Settle < 0:
		return errors.New("--settle cannot be negative")
	}
	return nil
}

// clients returns the cluster, and the schema registry or nil. It fails for any wrong usage.
func (c *Config) clients() (kafka.Cluster, *registry.Client, error) {
	if err := c.validateComparison(); err != nil {
		return kafka.Cluster{}, nil, err
	}
	client, err := auth.Settings{File: c.KafkaConfig}.For(c.Brokers)
	if err != nil {
		return kafka.Cluster{}, nil, err
	}
	if len(client.Cluster.Seeds) == 0 {
		return kafka.Cluster{}, nil, check.Errorf("no brokers are given").WithFix("give --kafka HOST:PORT, or a --kafka-config that has bootstrap.servers")
	}
	var report properties.Report
	schemaRegistry := converter.NewRegistry(client.WithRegistry(strings.TrimSuffix(c.SchemaRegistry, "/")).Registry.Section(&report))
	if err := report.Err(); err != nil {
		return kafka.Cluster{}, nil, fmt.Errorf("%s: %w", cmp.Or(c.KafkaConfig, "--schema-registry"), err)
	}
	return client.Cluster, schemaRegistry, nil
}

// Run prints the differences and a summary. It returns nil only if it has
// compared some records and found all equal.
func Run(ctx context.Context, cfg Config, out io.Writer) error {
	cluster, schemaRegistry, err := cfg.clients()
	if err != nil {
		return err
	}
	client, err := cluster.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()

	cfg.backlogBytes = cmp.Or(cfg.backlogBytes, defaultBacklogBytes)
	c := comparison{Config: cfg, client: client, registry: schemaRegistry, report: newReport(out, cfg)}
	pairs, err := c.listPairs(ctx)
	if err != nil {
		return err
	}
	starts, err := c.findStarts(ctx, pairs)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		if err := c.merge(ctx, pair, newMatcher(&c.Config, pair, starts, c.report)); err != nil {
			return err
		}
	}
	return c.report.summarize()
}

// A comparison is one call of Run.
type comparison struct {
	Config
	client   *kgo.Client
	registry *registry.Client // nil if none was given
	report   *report
}
