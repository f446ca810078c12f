package task

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage/offsets"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Components are the parts of a connector, for tailrace check. A part whose settings have errors must not be used.
type Components struct {
	Connector Connector
	// Config has its placeholders resolved and the worker's converters added. Redact removes the providers' values from
	// a text.
	Config properties.Set
	Redact func(string) string
	// Converters are indexed by their key, such as value.converter.
	Converters map[string]converter.Converter
	// Transforms is nil for a mirror.
	Transforms *transform.Chain
	Cluster    kafka.Cluster

	// One of these three is set.
	Source plugin.Connector
	Sink   plugin.Sink
	Mirror *mirror.Config

	// Topics and Group are set only for a sink.
	Topics kafka.Subscription
	Group  string
}

// Inspect is like New, for a config that may have errors. It returns nil if the class is unsupported or the config
// names a file that it may not use. A placeholder that no provider resolves is an error here, since its value cannot be
// checked.
func (h *Host) Inspect(given properties.Set, report *properties.Report) *Components {
	for _, key := range h.providers.Unresolved(given) {
		given.Section(report).Fail(key, "has a placeholder that no config provider resolves").
			WithFix("give the worker's properties, with its alias in config.providers")
	}
	parts := &Components{Connector: h.build(given, report), Converters: map[string]converter.Converter{}}
	var b *base
	switch j := parts.Connector.(type) {
	case *sourceConnector:
		b, parts.Source, parts.Cluster = &j.base, j.source, j.producer.cluster
	case *sinkConnector:
		b, parts.Sink, parts.Cluster, parts.Topics, parts.Group = &j.base, j.sink, j.consumer.cluster, j.topics, j.consumer.group
	case *Mirror:
		b, parts.Mirror = &j.base, &j.cfg
	default:
		return nil
	}
	parts.Config, parts.Redact, parts.Transforms = b.config.Set, b.config.Redact, b.chain
	for role, made := range b.converters {
		if made != nil {
			parts.Converters[converterKeys[role]] = made
		}
	}
	return parts
}

// PeekOffset returns the offset that a source would resume from, or nil. Unlike Offsets, it creates no topic and does
// not need an open Host.
func (parts *Components) PeekOffset(ctx context.Context) ([]byte, error) {
	c := parts.Connector.(*sourceConnector)
	key := string(offsets.Key(c.name, offsets.Partition(c.source.Profile().Server)))
	if own, has := c.ownOffsetTopic(); has {
		if found, err := offsets.PeekTopic(ctx, own); err != nil || found[key] != nil {
			return found[key], err
		}
	}
	if c.host.offsetPath != "" {
		found, err := offsets.PeekFile(c.host.offsetPath)
		return found[key], err
	}
	found, err := offsets.PeekTopic(ctx, c.host.offsetTopic)
	return found[key], err
}

// Storage returns where the worker keeps its state: some topics, or a file, or neither if its properties have errors.
func (h *Host) Storage() (topics []kafka.Compacted, file string) {
	for _, topic := range []kafka.Compacted{h.Topic("config"), h.offsetTopic, h.Topic("status")} {
		if topic.Name != "" {
			topics = append(topics, topic)
		}
	}
	return topics, h.offsetPath
}
