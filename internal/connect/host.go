package connect

import (
	"io"
	"maps"

	"github.com/tailrace-cdc/tailrace/internal/connect/loggers"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

// ReadHost reads a worker's properties as Load does, and returns the Host that its connectors would get, even if the
// report has errors. It returns nil if the properties are a connector's.
func ReadHost(given properties.Set, environment []string, report *properties.Report) *task.Host {
	w, given := &Worker{logs: loggers.New(console.New(io.Discard, false))}, maps.Clone(given)
	maps.Copy(given, prefixed(environment))
	w.readWorker(given, report)
	if w.herder == nil {
		return nil
	}
	return w.herder.Host()
}
