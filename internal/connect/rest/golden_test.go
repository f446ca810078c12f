package rest

import (
	"net/http"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/herd"
	"github.com/tailrace-cdc/tailrace/internal/connect/ledger"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/property"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[plugin](t, "plugin")
	golden.JSON[verdict](t, "validated_property")
}

func TestGoldenReplies(t *testing.T) {
	v := &herd.View{
		Name: "shop", Type: "source", Config: property.Set{"tasks.max": "1"},
		Status: ledger.Status{State: ledger.Running, Worker: "first:8083"},
		Tasks: []herd.TaskView{{
			Config: property.Set{"task": "only"},
			Status: ledger.Status{State: ledger.Failed, Worker: "second:8083", Version: new("1.0"), Trace: new("the cause")},
		}},
	}
	golden.Value(t, "connector_info", info(v))
	golden.Value(t, "connector_status", status(v))
	golden.Value(t, "connector_tasks", tasks(v))
	golden.Value(t, "error", plainly(http.StatusNotFound).body)
}
