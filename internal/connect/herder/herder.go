// Package herder keeps a worker's share of the connectors running as the ledger
// says, and carries out what users ask of them.
package herder

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// Logs are where a herder and its connectors write.
type Logs struct {
	Worker, Connectors *slog.Logger
	// SetLevel is called when a level is set for the whole cluster.
	SetLevel func(logger, level string)
}

// Herder is the inside of a worker.
type Herder struct {
	log                        *slog.Logger
	logs                       Logs
	host                       *task.Host
	stallTimeout               time.Duration
	tracksTopics, resetsTopics bool
	// group is nil on a standalone worker, which has no topics either.
	group  *group.Config
	topics storage.Topics
	// startup are the connectors that came as files, and startupChecked what they were checked as.
	startup        []storage.Connector
	startupChecked []task.Connector

	registry metrics.Registry
	self     group.Worker
	store    *storage.Store
	// unsupported are the connectors that have been reported as being of another class.
	unsupported map[string]bool

	mu         sync.Mutex
	membership *membership
}

// openTimeout is how long Connect too waits for brokers that are started along with it.
const openTimeout = time.Minute

// Open reaches Kafka and reads the ledger. From then on requests can be answered.
func (h *Herder) Open(ctx context.Context, self group.Worker) error {
	deadline := time.Now().Add(openTimeout)
	for first := true; ; first = false {
		err := h.open(ctx, self)
		if !retry.IsTransient(err) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		if first {
			h.log.WarnContext(ctx, "waiting for Kafka", "up_to", openTimeout, "because", err)
		}
		if err := retry.Sleep(ctx, rejoinPause); err != nil {
			return err
		}
	}
}

func (h *Herder) open(ctx context.Context, self group.Worker) (err error) {
	if err := h.host.Open(ctx); err != nil {
		return err
	}
	h.self, h.store = self, storage.InMemory(h.log)
	if h.group != nil {
		h.group.Self = self
		if h.store, err = storage.Open(ctx, h.topics, h.log); err != nil {
			h.host.Close()
			return err
		}
	}
	h.store.OnLevel(h.logs.SetLevel)
	return nil
}

// Close undoes Open.
func (h *Herder) Close() {
	h.store.Close()
	h.host.Close()
}

// ClusterID returns Kafka's.
func (h *Herder) ClusterID() string { return h.host.ClusterID }

// Metrics returns the meters of the tasks that this worker has.
func (h *Herder) Metrics() *metrics.Registry { return &h.registry }
