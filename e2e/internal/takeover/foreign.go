package takeover

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

const foreignClass = "org.apache.kafka.connect.file.FileStreamSourceConnector"

// Foreign is a connector of a class that Tailrace lacks. It sends the lines of a file.
type Foreign struct {
	t          *testing.T
	cluster    *rig.Cluster
	name, file string
	lines      []string
}

// NewForeign creates the connector on a JVM worker, and returns once it runs.
func NewForeign(t *testing.T, cluster *rig.Cluster, api rig.API) *Foreign {
	f := &Foreign{t: t, cluster: cluster, name: rig.UniqueName(), file: filepath.Join(t.TempDir(), "lines")}
	api.Must(http.MethodPut, "/connectors/"+f.name+"/config", map[string]string{
		"connector.class": foreignClass, "file": f.file, "topic": f.name, "value.converter": "org.apache.kafka.connect.storage.StringConverter",
	})
	f.MustRun()
	return f
}

// MustRun adds a line to the file, and waits for its offset to be stored. The
// topic must then hold each line once.
func (f *Foreign) MustRun() {
	f.t.Helper()
	f.lines = append(f.lines, fmt.Sprint("line ", len(f.lines)))
	file, err := os.OpenFile(f.file, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err == nil {
		defer file.Close()
		_, err = fmt.Fprintln(file, f.lines[len(f.lines)-1])
	}
	if err != nil {
		f.t.Fatal(err)
	}
	want := fmt.Sprintf(`{"position":%d}`, len(strings.Join(f.lines, "\n"))+1)
	rig.Eventually(f.t, func() error {
		if stored := rig.LastValues(f.t, f.cluster.Broker, f.cluster.Offsets)[fmt.Sprintf(`[%q,{"filename":%q}]`, f.name, f.file)]; stored != want {
			return fmt.Errorf("the file connector's offset is %s, not %s", stored, want)
		}
		return nil
	})
	var got []string
	for _, r := range rig.ReadTopics(f.t, f.cluster.Broker, f.name) {
		got = append(got, string(r.Value))
	}
	slices.Sort(got)
	if !slices.Equal(got, f.lines) {
		f.t.Errorf("the file has %q, and its topic %q", f.lines, got)
	}
}

// MustBeReported fails the test unless Tailrace lists the connector, as failed for its class.
func (f *Foreign) MustBeReported(api rig.API) {
	f.t.Helper()
	if names := api.Must(http.MethodGet, "/connectors", nil); !strings.Contains(names, f.name) {
		f.t.Errorf("%s is not among %s", f.name, names)
	}
	if status := api.Status(f.name).Connector; status.State != "FAILED" || !strings.Contains(status.Trace, foreignClass) {
		f.t.Errorf("want the file connector FAILED for its class, got %+v", status)
	}
}

// Watch returns a check that nothing has been written for the connector to the cluster's topics since.
func (f *Foreign) Watch() (mustBeUntouched func()) {
	before := f.records()
	return func() {
		f.t.Helper()
		if diff := cmp.Diff(before, f.records()); diff != "" {
			f.t.Errorf("the file connector's records have changed: %s", diff)
		}
	}
}

func (f *Foreign) records() map[string]string {
	records := map[string]string{}
	for _, r := range rig.ReadTopics(f.t, f.cluster.Broker, f.cluster.Configs, f.cluster.Statuses, f.cluster.Offsets) {
		if bytes.Contains(r.Key, []byte(f.name)) {
			records[fmt.Sprintf("%s/%d/%d %s", r.Topic, r.Partition, r.Offset, r.Key)] = string(r.Value)
		}
	}
	return records
}
