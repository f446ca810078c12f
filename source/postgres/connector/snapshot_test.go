package connector

import (
	"errors"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin/plugintest"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestNoOffsetIsStoredAfterAFailedNotification(t *testing.T) {
	given := properties.Set{"topic.prefix": "shop", "database.hostname": "db", "database.user": "cdc", "database.dbname": "shop",
		"notification.enabled.channels": "sink", "notification.sink.topic.name": "notes"}
	c := Class.New(given.Section(new(properties.Report)).Read(Class.Definitions)).(*config)
	errRejected := errors.New("rejected")
	worker := plugintest.NewTask(&plugintest.Output{
		OnSend: func(*plugin.Message) error { return errRejected },
		OnStore: func(offset []byte) error {
			t.Errorf("the offset %s is stored", offset)
			return nil
		},
	})
	run := c.newTask(t.Context(), worker, "shop")
	run.catalog, run.origin, run.midSnapshot = new(catalog), new(envelope.Origin), true
	run.catalog.hidden, _ = debezium.ParseHiddenColumns(c.Settings(), "")
	if err := run.endSnapshot(t.Context(), debezium.Completed); !errors.Is(err, errRejected) {
		t.Errorf("the snapshot ends with %v", err)
	}
}
