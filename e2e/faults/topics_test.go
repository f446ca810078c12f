//go:build interop

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/workload"
)

// A killed process keeps its place in a group for this long.
const sessionMillis = "2000"

// worker is the subject of the Postgres connector.
type worker struct {
	*trial
	capture *rig.Capture
	promise workload.Promise
	// files are the worker's properties, and then its connectors'.
	files []string
}

func atLeastOnceTopics(tr *trial) subject {
	return newWorker(tr, workload.AtLeastOnce, "offset.storage.file.filename="+filepath.Join(tr.t.TempDir(), "offsets"))
}

func exactlyOnceTopics(tr *trial) subject {
	group := rig.NewCluster(tr.t, tr.broker(), "exactly.once.source.support=enabled", "session.timeout.ms="+sessionMillis, "heartbeat.interval.ms=200")
	return newWorker(tr, workload.ChangesOnce, group.Properties...)
}

func newWorker(tr *trial, promise workload.Promise, properties ...string) *worker {
	w := &worker{trial: tr, promise: promise}
	w.addFile(append(properties, "bootstrap.servers="+tr.linked(kafka, fault.Kafka, tr.broker()), "listeners=http://127.0.0.1:0", "offset.flush.interval.ms=100",
		"key.converter=JsonConverter", "value.converter=JsonConverter", "key.converter.schemas.enable=false", "value.converter.schemas.enable=false"))
	w.capture = rig.NewCapture(tr.t, tr.source, tr.broker(), tr.source.Name, "database.port="+tr.linkedSource().Port(), "retriable.restart.connector.wait.ms=500",
		"table.exclude.list=public.ballast")
	w.addConnector(w.capture.Config)
	return w
}

func (w *worker) addConnector(config map[string]string) {
	var properties []string
	for key, value := range config {
		properties = append(properties, key+"="+value)
	}
	w.addFile(properties)
}

func (w *worker) addFile(properties []string) {
	file := filepath.Join(w.t.TempDir(), "file.properties")
	must(w.t, os.WriteFile(file, []byte(strings.Join(properties, "\n")+"\n"), 0o600))
	w.files = append(w.files, file)
}

func (w *worker) start() *rig.Process {
	return rig.Start(w.t, slices.Concat([]string{"connect"}, w.files)...)
}

// document is Debezium's envelope, or the row that ToAppend makes of one.
type document struct {
	Op            workload.Op
	Before, After *struct {
		ID        int
		Body, Doc string
	}
	Partition int32
	Offset    int64
}

func (w *worker) parse(value []byte) (d document) {
	must(w.t, json.Unmarshal(value, &d))
	return d
}

func (d document) event(topic string) workload.Event {
	row := d.After
	if row == nil {
		row = d.Before
	}
	return workload.Event{
		Op: d.Op, Key: workload.Key{Table: topic[strings.LastIndex(topic, ".")+1:], ID: row.ID},
		Row: workload.Row{Body: row.Body, Doc: row.Doc}, LeftOut: row.Doc == "__debezium_unavailable_value",
	}
}

// records returns those of the tables whose names start with a text, without tombstones.
func (w *worker) records(table string) []*kgo.Record {
	return slices.DeleteFunc(w.capture.Records(".public."+table), func(r *kgo.Record) bool { return r.Value == nil })
}

func (w *worker) events(table string) (events []workload.Event) {
	for _, r := range w.records(table) {
		events = append(events, w.parse(r.Value).event(r.Topic))
	}
	return events
}

// reached counts only a transaction that has come after the copy.
func (w *worker) reached() (int, error) {
	heads := w.events(workload.Head)
	if n := len(heads); n > 1 && heads[n-1].Op == workload.Update && slices.ContainsFunc(heads, func(e workload.Event) bool { return e.Op == workload.Read }) {
		return heads[n-1].Transaction(), nil
	}
	return 0, fmt.Errorf("stuck: no change of head follows its copy, in %d events", len(heads))
}

func (w *worker) judge(last int) error { return w.journal.CheckHistory(w.events(""), last, w.promise) }
