package compat

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const giveWorker = "give the worker's properties with --worker-file"

// standIn is the worker config that is used if none is given. It allows everything that a worker can allow, and its
// broker is never dialled.
var standIn = properties.Set{
	"bootstrap.servers": "worker.invalid:9092", "exactly.once.source.support": "enabled",
	"group.id": "g", "config.storage.topic": "(config)", "offset.storage.topic": "(offsets)", "status.storage.topic": "(status)",
	"tailrace.files.dir": "/",
	"key.converter":      "JsonConverter", "value.converter": "JsonConverter",
}

// clientKeys are the prefixes of the properties that say how to reach a broker.
var clientKeys = []string{"bootstrap.", "security.", "ssl.", "sasl.", "producer.", "consumer."}

// worker is the worker against which connectors are checked.
type worker struct {
	host *task.Host
	// given is false for the standIn. reachable is false for the standIn too, and also if the brokers' settings have
	// errors.
	given, reachable bool
}

// readWorker reads and checks the worker's file. It returns the standIn if there is no usable file.
func readWorker(ctx context.Context, path string, environment []string) (worker, []check.Finding) {
	w := worker{host: connect.ReadHost(standIn, nil, new(properties.Report))}
	if path == "" {
		return w, nil
	}
	n := check.NewNotes("config", nil)
	given, err := properties.ReadFile(path)
	if !n.Report(err) {
		return w, check.Under("worker", n.Findings())
	}
	var report properties.Report
	if host := connect.ReadHost(given, environment, &report); host != nil {
		w = worker{host: host, given: true, reachable: hasNoErrors(&report, clientKeys...)}
	}
	addReport(n, &report)
	if report.Errors == nil {
		n.OK("every setting can be used")
	}
	var checks []check.Check
	topics, file := w.host.Storage()
	if w.reachable {
		checks = append(checks, kafka.CheckCluster(w.host.Cluster, func(ctx context.Context, n check.Notes, client *kgo.Client, brokers int) (err error) {
			for _, topic := range topics {
				err = errors.Join(err, checkTopic(ctx, n, client, topic, brokers))
			}
			return err
		}))
	}
	if file != "" {
		checks = append(checks, check.Check{Area: "offsets", Run: func(_ context.Context, n check.Notes) error {
			if _, err := os.Stat(filepath.Dir(file)); err != nil {
				return check.Errorf("cannot keep offsets in %s: %w", file, err).
					WithFix("create the folder, or choose another offset.storage.file.filename")
			}
			return objectstore.CheckFile(n, file)
		}})
	}
	found := check.Run(ctx, nil, checks...)
	if w.reachable && topics != nil {
		found = append(found, kafka.CheckACLs(ctx, nil, found, w.host.Needs())...)
	}
	return w, check.Under("worker", slices.Concat(n.Findings(), found))
}

func checkTopic(ctx context.Context, n check.Notes, client *kgo.Client, topic kafka.Compacted, brokers int) error {
	switch partitions, err := topic.Find(ctx, client); {
	case kafka.IsRefusal(err): // The check of the ACLs reports it.
	case err != nil:
		return err
	case partitions > 0:
		n.OK("topic %s exists, and carries over", topic.Name)
	case topic.Replicas > brokers:
		return check.Errorf("topic %s does not exist, and cannot have %d replicas on %s", topic.Name, topic.Replicas, humanize.Counted(brokers, "broker")).
			WithFix("lower its replication.factor in the worker's properties")
	default:
		n.OK("topic %s does not exist, and will be made", topic.Name)
	}
	return nil
}

// canDial reports whether a connector's cluster can be dialled. The cluster must be that of a real worker, or one that
// the connector names itself.
func (w worker) canDial(cluster kafka.Cluster) bool {
	return w.reachable || (!w.given && !slices.Equal(cluster.Seeds, w.host.Cluster.Seeds))
}
