// Package connect is the replacement for a Kafka Connect worker. It reads the worker's config, and starts its parts:
//
//   - rest serves the REST API, and herder carries out its requests and keeps this worker's tasks running;
//   - storage holds the connectors' configs, statuses and offsets, where all workers see them;
//   - group decides which worker runs which task, and for how long it may;
//   - task runs a connector's tasks.
package connect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/loggers"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/connect/rest"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

// definitions are the worker's properties, apart from those in auth.Definitions.
var definitions = slices.Concat(rest.Definitions, provider.Definitions, herder.Definitions)

// ErrNoWorker says that neither a file nor the environment describes a worker.
var ErrNoWorker = errors.New("give a worker's properties file, or set BOOTSTRAP_SERVERS or CONNECT_BOOTSTRAP_SERVERS as for a Connect image")

// Worker is a validated worker config, with the connectors that were given to it as files.
type Worker struct {
	logs   *loggers.Set
	herder *herder.Herder
	api    *rest.Config
}

// Load reads a worker's file and then connectors' files, logs their warnings, and returns all their errors. With no
// file it reads the environment. It does not connect to anything.
func Load(log *console.Console, environment []string, paths ...string) (*Worker, error) {
	w := &Worker{logs: loggers.New(log)}
	if len(paths) == 0 {
		given := fromImage(environment)
		if given == nil {
			return nil, ErrNoWorker
		}
		return w, w.check("the environment", given, w.readWorker)
	}
	err := w.load(paths[0], func(given properties.Set, report *properties.Report) {
		if more := prefixed(environment); len(more) > 0 {
			w.logs.Worker().Info("CONNECT_* variables override the worker's file", "keys", slices.Sorted(maps.Keys(more)))
			maps.Copy(given, more)
		}
		w.readWorker(given, report)
	})
	if err != nil {
		return nil, err
	}
	for _, path := range paths[1:] {
		err = errors.Join(err, w.load(path, w.herder.AddAtStart))
	}
	return w, err
}

func (w *Worker) load(path string, read func(properties.Set, *properties.Report)) error {
	given, err := properties.ReadFile(path)
	if err != nil {
		return err
	}
	return w.check(path, given, read)
}

func (w *Worker) check(origin string, given properties.Set, read func(properties.Set, *properties.Report)) error {
	var report properties.Report
	read(given, &report)
	for _, warning := range report.Warnings {
		w.logs.Worker().Warn(warning.String(), "in", origin)
	}
	if err := report.Err(); err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return nil
}

func (w *Worker) readWorker(given properties.Set, report *properties.Report) {
	if _, ok := given["connector.class"]; ok {
		given.Section(report).Fail("connector.class", "belongs in a connector's file").WithFix("give the worker's file first")
		return
	}
	providers := provider.Read(given.Section(report))
	config := providers.Resolve(given, report)
	defer config.RedactReport(report)
	v := config.Section(report).Read(slices.Concat(definitions, auth.Definitions))
	w.api = rest.ReadConfig(v)
	w.herder = herder.New(v, providers, herder.Logs{
		Worker: w.logs.Worker(), Connectors: w.logs.Connectors(), SetLevel: func(logger, level string) { w.logs.SetLevel(logger, level) },
	})
}

// Log returns the connectors' logger.
func (w *Worker) Log() *slog.Logger { return w.logs.Connectors() }

// Metrics returns the meters of this worker's tasks.
func (w *Worker) Metrics() *metrics.Registry { return w.herder.Metrics() }

// Run serves the API and runs connectors until ctx ends.
func (w *Worker) Run(ctx context.Context, version string) error {
	server, err := w.api.Listen(ctx, w.herder, w.logs, version)
	if err != nil {
		return err
	}
	parts, running := errgroup.WithContext(ctx)
	parts.Go(func() error { return server.Serve(running) })
	parts.Go(func() error {
		if err := w.herder.Open(running, server.Self); err != nil {
			return err
		}
		defer w.herder.Close()
		server.Ready()
		return w.herder.Run(running)
	})
	if err := parts.Wait(); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// OnMirror sets a function to call before each run of a mirror. It must be called before Run.
func (w *Worker) OnMirror(do func()) { w.herder.Host().OnMirror = do }
