package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"maps"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// openRegistry returns the client of the mirror's schema registry, once that has answered. The client comes with any
// error that is tolerable.
func (m *Mirror) openRegistry(ctx context.Context) (*registry.Client, error) {
	settings := properties.Set{}
	if given := m.kafka.WithRegistry(m.cfg.RegistryURL).Registry; len(given) > 0 {
		// Confluent's clients ignore a password unless a second key says to use it. Here the password is enough.
		if given["basic.auth.user.info"]+given["schema.registry.basic.auth.user.info"] != "" {
			settings["basic.auth.credentials.source"] = "USER_INFO"
		}
		maps.Copy(settings, given)
	}
	var report properties.Report
	client := converter.NewRegistry(settings.Section(&report))
	if err := report.Err(); err != nil {
		return nil, fmt.Errorf("the schema registry's settings: %w", err)
	}
	if client == nil {
		return nil, check.WithFix(kafkasink.ErrNoRegistry, "set --schema-registry-url, or change the format with --topic-format")
	}
	err := client.Probe(ctx)
	if err != nil && !retry.IsTransient(err) {
		problem := check.Split(err)
		err = problem.WithFix("%s (the registry's client settings go in %s)", problem.Fix, m.registrySettingsIn())
	}
	return client, err
}

// registrySettingsIn names the place of the registry's client settings, for messages.
func (m *Mirror) registrySettingsIn() string {
	switch {
	case m.cfg.KafkaConfig != "":
		return m.cfg.KafkaConfig
	case m.cfg.WorkerProducer != nil:
		return "the worker's properties after value.converter., or for another registry than the worker's in a file that kafka.config names"
	default:
		return "a file that you give with --kafka-config"
	}
}

// checkRegistry returns the check of the mirror's schema registry. It finds nothing for topics that need none.
func (m *checkedMirror) checkRegistry() check.Check {
	return check.Check{Area: "registry", Run: func(ctx context.Context, n check.Notes) error {
		if m.nextFormat(ctx) != control.FormatAvro {
			m.warnOfUnusedRegistry(n.Logger())
			return nil
		}
		client, err := m.openRegistry(ctx)
		if err == nil {
			n.OK("the schema registry at %s answers; registering a schema, and its compatibility, were not checked", client)
		}
		return err
	}}
}

// nextFormat returns the format in which the next run would write the topics, or "" if that is the default or unknown.
func (m *checkedMirror) nextFormat(ctx context.Context) string {
	if m.cfg.Encoding.Format != "" || !m.hasRun {
		return m.cfg.Encoding.Format
	}
	topics, err := kafkasource.Open(ctx, m.consumerConfig())
	if err != nil {
		return "" // The check of the brokers reports any failure to reach them.
	}
	defer topics.Close()
	last, _ := topics.Encoding(ctx)
	return last.Format
}

// warnOfUnusedRegistry is for a mirror whose topics are not in Avro.
func (m *Mirror) warnOfUnusedRegistry(log *slog.Logger) {
	if m.cfg.RegistryURL != "" && !m.source.Info().InKafka {
		log.Warn("--schema-registry-url is not used, because the topics are not in Avro", "fix", "add --topic-format avro, or leave it out")
	}
}

// connectRegistry gives the producer a schema registry if its topics are in Avro. Only the producer can tell, since the
// topics keep their format where the Config names none.
func (s *session) connectRegistry(ctx context.Context) error {
	if s.producer.Encoding().Format != control.FormatAvro {
		return nil
	}
	client, err := s.openRegistry(ctx)
	if err != nil && !check.Split(err).Tolerable {
		return err
	}
	s.producer.UseRegistry(client)
	return nil
}

// logEncoding logs the encoding that the producer has settled on.
func (s *session) logEncoding(ctx context.Context) {
	e := s.producer.Encoding()
	s.cfg.Logger.InfoContext(ctx, "writing the topics", "topic.format", e.Format, "decimal.handling.mode", e.Decimal, "time.precision.mode", e.Time)
	if e.Format != control.FormatAvro {
		s.warnOfUnusedRegistry(s.cfg.Logger)
	}
}
