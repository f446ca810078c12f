package connector

import (
	"errors"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin/plugintest"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestNoOffsetIsStoredAfterAFailedNotification(t *testing.T) {
	given := properties.Set{"topic.prefix": "shop", "notification.enabled.channels": "sink", "notification.sink.topic.name": "notes"}
	c := Class.New(given.Section(new(properties.Report)).Read(Class.Definitions)).(*config)
	errRejected := errors.New("rejected")
	worker := plugintest.NewTask(&plugintest.Output{
		OnSend: func(*plugin.Message) error { return errRejected },
		OnStore: func(offset []byte) error {
			t.Errorf("the offset %s is stored", offset)
			return nil
		},
	})
	run := newTask(t.Context(), worker, c.newTableFilter())
	run.Emit = debezium.NewEmitter(c.Settings(), worker, c.kind, "")
	run.hidden, _ = debezium.ParseHiddenColumns(c.Settings(), "")
	if err := run.endSnapshot(t.Context(), offset{File: "binlog.000001"}); !errors.Is(err, errRejected) {
		t.Errorf("the snapshot ends with %v", err)
	}
}
