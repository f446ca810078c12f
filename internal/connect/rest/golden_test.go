package rest

import (
	"net/http"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[plugin](t, "plugin")
	golden.JSON[validatedProperty](t, "validated_property")
}

func TestGoldenReplies(t *testing.T) {
	v := &herder.View{
		Name: "shop", Type: "source", Config: properties.Set{"tasks.max": "1"},
		Status: storage.Status{State: storage.Running, Worker: "first:8083"},
		Tasks: []herder.TaskView{{
			Config: properties.Set{"task": "only"},
			Status: storage.Status{State: storage.Failed, Worker: "second:8083", Version: new("1.0"), Trace: new("the cause")},
		}},
	}
	golden.Value(t, "connector_info", info(v))
	golden.Value(t, "connector_status", status(v))
	golden.Value(t, "connector_tasks", tasks(v))
	golden.Value(t, "error", statusReply(http.StatusNotFound).body)
}
