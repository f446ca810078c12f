package debezium

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Scheme is the start of a source URL that names Debezium's topics.
const Scheme = "kafka://"

// Config says what to read, and how.
type Config struct {
	// Topics selects the topics. It is the zero Subscription if the URL names none.
	Topics kafka.Subscription
	// Name is the mirror's name, which goes in the headers of dead letters.
	Name string
	// Once makes Read return when it has read what the topics held at its start.
	Once bool
	// Recopy makes Read start again from the beginning of the topics that the URL's recopy parameter names.
	Recopy bool
	Logger *slog.Logger

	// mirror is nil unless the topics are read for a mirror.
	mirror *driver.SourceOptions

	cluster          kafka.Cluster
	client           properties.Set
	declared         column.Declared
	placeholder      column.Placeholder
	deadLetters      string
	resnapshotTopics kafka.Subscription
}

var parameters = []string{"topics", "schema_registry", "config", "types", "placeholder", "dead_letter_topic", "recopy"}

// ParseURL reads kafka://HOST:PORT,...?topics=REGEX, and the files that it and the client's settings name. The
// URL's schema_registry takes precedence over registry. No error repeats the URL.
func ParseURL(raw string, client auth.Settings, registry string) (cfg Config, err error) {
	hosts, query, _ := strings.Cut(strings.TrimPrefix(raw, Scheme), "?")
	if hosts = strings.TrimSuffix(hosts, "/"); hosts == "" || strings.ContainsAny(hosts, "@/") {
		return cfg, check.Errorf("the source URL has no host, or has credentials or a path").
			WithFix("write the source as kafka://HOST:PORT?topics=REGEX; credentials go in the file of --kafka-config")
	}
	given := map[string]string{}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		if !slices.Contains(parameters, name) {
			return cfg, check.Errorf("the source URL has an unknown parameter").
				WithFix("it takes %s, and an & in a value is written %%26", strings.Join(parameters, ", "))
		}
		if given[name], err = url.PathUnescape(value); err != nil { // QueryUnescape would turn a pattern's + into a space.
			return cfg, check.Errorf("the source URL's %s has a stray %%", name).WithFix("write it as %%25")
		}
	}
	if cfg.Topics, err = kafka.NewSubscription(nil, given["topics"]); err != nil {
		return cfg, fmt.Errorf("the source URL's topics: %w", err)
	}
	if cfg.resnapshotTopics, err = kafka.NewSubscription(nil, given["recopy"]); err != nil {
		return cfg, fmt.Errorf("the source URL's recopy: %w", err)
	}
	if cfg.placeholder, err = column.ParsePlaceholder(given["placeholder"]); err != nil {
		return cfg, fmt.Errorf("the source URL's placeholder: %w", err)
	}
	cfg.deadLetters = given["dead_letter_topic"]
	if read, _ := cfg.Topics.Has(cfg.deadLetters); read && cfg.deadLetters != "" {
		return cfg, check.Errorf("the source URL's dead_letter_topic is among its topics").WithFix("choose another")
	}
	if path := given["types"]; path != "" {
		content, err := properties.ReadText(path)
		if err != nil {
			return cfg, err
		}
		if cfg.declared, err = column.ParseDeclared(content); err != nil {
			return cfg, fmt.Errorf("%s: %w", path, err)
		}
	}
	if path := given["config"]; path != "" && client.File != "" && path != client.File {
		return cfg, check.Errorf("the source URL's config and --kafka-config name different files").WithFix("give one of them")
	}
	client.File = cmp.Or(client.File, given["config"])
	return cfg, cfg.readClient(client, strings.Split(hosts, ","), cmp.Or(given["schema_registry"], registry))
}

func (c *Config) readClient(settings auth.Settings, seeds []string, registry string) error {
	client, err := settings.For(seeds)
	if err != nil {
		return err
	}
	c.cluster, c.client = client.Cluster, client.WithRegistry(registry).Registry
	var report properties.Report
	converter.NewDetector(c.client.Section(&report))
	if err := report.Err(); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(settings.File, "the source URL"), err)
	}
	return nil
}

// Placeholder returns the text that stands for a value which was not sent.
func (c *Config) Placeholder() column.Placeholder { return c.placeholder }

// RecopiesSome reports whether a re-snapshot covers only some of the topics, so that the others continue from their
// offsets.
func (c *Config) RecopiesSome() bool { return !c.resnapshotTopics.IsZero() }
