package herder

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Definitions are the worker's properties that New reads.
var Definitions = slices.Concat(properties.Definitions{
	{Name: "group.id", Note: "With the config and status topics, it makes the worker a distributed one."},
	{Name: "config.storage.topic"},
	{Name: "config.storage.replication.factor", Kind: properties.Int, Default: "3"},
	{Name: "config.storage.*"},
	{Name: "status.storage.topic"},
	{Name: "status.storage.partitions", Kind: properties.Int, Default: "5"},
	{Name: "status.storage.replication.factor", Kind: properties.Int, Default: "3"},
	{Name: "status.storage.*"},
	{Name: "session.timeout.ms", Kind: properties.Int, Default: "10000"},
	{Name: "heartbeat.interval.ms", Kind: properties.Int, Default: "3000", Note: "It is limited to a third of session.timeout.ms."},
	{Name: "rebalance.timeout.ms", Kind: properties.Int, Default: "60000"},
	{Name: "scheduled.rebalance.max.delay.ms", Support: properties.Ignored, Note: "The connectors of a lost worker are reassigned at once."},
	{Name: "topic.tracking.enable", Kind: properties.Bool, Default: "true"},
	{Name: "topic.tracking.allow.reset", Kind: properties.Bool, Default: "true"},
	{Name: "tailrace.stall.timeout.ms", Kind: properties.Int, Default: "60000", Note: "Tailrace only. A task that is not idle and makes no progress for this long is shown as FAILED."},
}, task.HostDefinitions, properties.IgnoredKeys(`
	offset.flush.timeout.ms task.shutdown.graceful.timeout.ms connect.protocol worker.sync.timeout.ms worker.unsync.backoff.ms
	inter.worker.* plugin.* internal.*`))

// New validates a worker's properties. It does not connect to anything.
func New(v properties.Values, providers provider.Providers, logs Logs) *Herder {
	h := &Herder{
		log: logs.Worker, stallTimeout: v.MillisAtLeast("tailrace.stall.timeout.ms", 1000),
		tracksTopics: v.Bool("topic.tracking.enable"), resetsTopics: v.Bool("topic.tracking.allow.reset"),
		logs: logs, membership: &membership{leaderChanged: make(chan struct{})},
	}
	if v.Text("config.storage.topic") == "" && v.Text("status.storage.topic") == "" {
		h.host = task.NewHost(v, providers, "", logs.Connectors)
		return h
	}
	for _, name := range []string{"group.id", "config.storage.topic", "status.storage.topic"} {
		if v.Text(name) == "" {
			v.Fail(name, "is required of a distributed worker").WithFix("set it")
		}
	}
	h.host = task.NewHost(v, providers, v.Text("group.id"), logs.Connectors)
	h.topics = storage.Topics{Config: h.host.Topic("config"), Status: h.host.Topic("status")}
	h.topics.Status.Partitions = v.Int("status.storage.partitions")
	h.topics.TransactionalID = h.host.TransactionalID()
	names := []string{h.topics.Config.Name, h.topics.Status.Name, v.Text("offset.storage.topic")}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		v.Fail("config.storage.topic", "must differ from status.storage.topic and offset.storage.topic, and those from each other")
	}
	session := v.MillisAtLeast("session.timeout.ms", 1000)
	h.group = &group.Config{
		Cluster: h.host.Cluster, ID: v.Text("group.id"), Session: session, Rebalance: max(session, v.Millis("rebalance.timeout.ms")),
		Heartbeat: min(v.MillisAtLeast("heartbeat.interval.ms", 1), session/3),
	}
	return h
}
