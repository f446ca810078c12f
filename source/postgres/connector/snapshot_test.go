package connector

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var errRefused = errors.New("refused")

// refusingOutput takes no record.
type refusingOutput struct {
	plugin.Output
	stored bool
}

func (*refusingOutput) Send(context.Context, *plugin.Message) error { return errRefused }

func (o *refusingOutput) Store(context.Context, []byte) error {
	o.stored = true
	return errRefused
}

func TestNoOffsetIsStoredAfterAFailedNotification(t *testing.T) {
	given := properties.Set{"topic.prefix": "shop", "database.hostname": "db", "database.user": "cdc", "database.dbname": "shop",
		"notification.enabled.channels": "sink", "notification.sink.topic.name": "notes"}
	c := Class.New(given.Section(new(properties.Report)).Read(Class.Definitions)).(*config)
	out := new(refusingOutput)
	run := &task{config: c, Task: plugin.Task{Output: out, Meter: new(metrics.Meter), Logger: slog.New(slog.DiscardHandler)},
		catalog: new(catalog), origin: new(envelope.Origin), midSnapshot: true}
	run.emit = debezium.NewEmitter(c.settings, run.Task, "postgresql", "shop")
	run.catalog.hidden, _ = debezium.ParseHiddenColumns(c.settings, "")
	if err := run.endSnapshot(t.Context(), "COMPLETED"); !errors.Is(err, errRefused) || out.stored {
		t.Errorf("the snapshot ends with %v, and an offset is stored: %v", err, out.stored)
	}
}
