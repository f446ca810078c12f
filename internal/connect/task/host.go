// Package task validates a connector's config and runs its tasks. It takes a source's records through transforms and
// converters to Kafka, takes a sink's records the opposite way, or runs a mirror.
package task

import (
	"context"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage/offsets"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Host holds the settings and services that a worker shares with its connectors.
type Host struct {
	// Cluster is the Kafka cluster that has the worker's own topics.
	Cluster kafka.Cluster
	// ClusterID is known once the host is open.
	ClusterID string
	// OnMirror, which may be nil, is called before each run of a mirror.
	OnMirror func()

	log       *slog.Logger
	config    properties.Values
	providers provider.Providers
	files     allowedFiles
	// group is empty on a standalone worker.
	group         string
	exactlyOnce   bool
	storeInterval time.Duration
	createsTopics bool

	offsetPath  string
	offsetFile  *offsets.File // nil if there is no path, and until the host is open
	offsetTopic kafka.Compacted
}

// NewHost validates a worker's properties. It does not connect to anything.
func NewHost(v properties.Values, providers provider.Providers, group string, log *slog.Logger) *Host {
	h := &Host{
		Cluster: auth.Read(v.Section, v.Brokers("bootstrap.servers")), log: log, config: v, providers: providers, group: group,
		exactlyOnce:   v.Text("exactly.once.source.support") == "enabled",
		storeInterval: v.Millis("offset.flush.interval.ms"), createsTopics: v.Bool("topic.creation.enable"),
		offsetPath: v.Text("offset.storage.file.filename"), files: v.List(filesKey),
	}
	h.offsetTopic = h.Topic("offset")
	h.offsetTopic.Partitions = v.Int("offset.storage.partitions")

	_, grouped := v.Raw("group.id")
	switch {
	case h.offsetTopic.Name == "" && group != "":
		v.Fail("offset.storage.topic", "is required of a distributed worker").WithFix("set it")
	case h.offsetTopic.Name == "" && h.offsetPath == "":
		v.Fail("offset.storage.file.filename", "is required, or else offset.storage.topic").WithFix("set one")
	case h.offsetTopic.Name != "" && h.offsetPath != "" && grouped:
		v.Warn("offset.storage.file.filename", "is ignored, as by a distributed worker; offsets are kept in offset.storage.topic")
		h.offsetPath = ""
	case h.offsetTopic.Name != "" && h.offsetPath != "":
		v.Warn("offset.storage.topic", "is ignored, as by a standalone worker; offsets are kept in offset.storage.file.filename")
		h.offsetTopic.Name = ""
	}
	if h.exactlyOnce && group == "" {
		v.Fail("exactly.once.source.support", "needs a distributed worker, as in Connect").WithFix("set group.id and the three storage topics")
	}
	auth.Read(v.Under("producer").Read(producerDefinitions).Section, nil)
	auth.Read(v.Under("consumer").Read(consumerDefinitions).Section, nil)
	auth.Read(v.Under("admin").Read(adminDefinitions).Section, nil)
	for role, name := range converterKeys {
		if class, _ := v.Raw(name); class != "" {
			converter.New(v.Section, name, converter.Role(role))
		}
	}
	return h
}

// Topic returns the worker's config, offset or status topic, with one partition.
func (h *Host) Topic(kind string) kafka.Compacted {
	v, prefix := h.config, kind+".storage."
	topic := kafka.Compacted{Cluster: h.Cluster, Name: v.Text(prefix + "topic"), Partitions: 1, Replicas: v.Int(prefix + "replication.factor"), Config: map[string]*string{}}
	for _, name := range v.Family(prefix + "*") {
		if setting := name[len(prefix):]; setting != "partitions" {
			topic.Config[setting] = new(v.Text(name))
		}
	}
	return topic
}

// Open connects to the cluster, and opens the offsets file or creates the offsets topic.
func (h *Host) Open(ctx context.Context) error {
	client, err := h.Cluster.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err != nil {
		return kafka.Classify(err)
	}
	h.ClusterID = metadata.Cluster
	if h.offsetPath != "" {
		h.offsetFile, err = offsets.OpenFile(h.offsetPath)
	} else {
		_, err = h.offsetTopic.Ensure(ctx, client)
	}
	return err
}

// Close undoes Open.
func (h *Host) Close() {
	if h.offsetFile != nil {
		h.offsetFile.Close()
	}
}
