package mirror

import (
	"log/slog"

	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// producerConfig says how to write the mirror's topics, as the producer that has an ID.
func (m *Mirror) producerConfig(id string) kafkasink.Config {
	return kafkasink.Config{
		Brokers: m.cfg.Brokers, Security: m.kafka.Cluster, Prefix: m.cfg.TopicPrefix, Mirror: id, Encoding: m.cfg.Encoding, Logger: m.cfg.Logger,
	}
}

// consumerConfig says how to read the mirror's topics back.
func (m *Mirror) consumerConfig() kafkasource.Config {
	return kafkasource.Config{Brokers: m.cfg.Brokers, Security: m.kafka.Cluster, Prefix: m.cfg.TopicPrefix}
}

// warnOfKafkaConfig logs what is doubtful about --kafka-config. Its bootstrap.servers do not put Kafka into a mirror,
// because the same file may be given to every command.
func (m *Mirror) warnOfKafkaConfig(log *slog.Logger) {
	m.kafka.LogWarnings(log)
	if m.cfg.KafkaConfig != "" && len(m.cfg.Brokers) == 0 && !m.source.Info().InKafka {
		log.Warn("--kafka-config is not used, because this mirror does not pass through Kafka", "fix", "add --kafka HOST:PORT, or leave it out")
	}
}
