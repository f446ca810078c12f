// Package herder keeps the tasks that are assigned to this worker in the state that the config store asks for, and
// carries out the requests of the REST API.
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

// Logs are the loggers of a herder and of its connectors.
type Logs struct {
	Worker, Connectors *slog.Logger
	// SetLevel is called when a level is set for the whole cluster.
	SetLevel func(logger, level string)
}

// Herder manages a worker's connectors and tasks.
type Herder struct {
	log                        *slog.Logger
	logs                       Logs
	host                       *task.Host
	stallTimeout               time.Duration
	tracksTopics, resetsTopics bool
	// group is nil on a standalone worker, which has no topics either.
	group  *group.Config
	topics storage.Topics
	// startup are the connectors that came as files, and startupChecked are the same ones after validation.
	startup        []storage.Connector
	startupChecked []task.Connector

	registry metrics.Registry
	self     group.Worker
	store    *storage.Store
	// unsupported are the connectors whose unsupported class has already been logged.
	unsupported map[string]bool

	mu         sync.Mutex
	membership *membership
}

// openTimeout is how long Open waits for brokers that are starting at the same time. Connect waits as long.
const openTimeout = time.Minute

// Open connects to Kafka, and reads the config and status stores. After it, requests can be answered.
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

// ClusterID returns the ID of the Kafka cluster.
func (h *Herder) ClusterID() string { return h.host.ClusterID }

// Metrics returns the meters of this worker's tasks.
func (h *Herder) Metrics() *metrics.Registry { return &h.registry }
