//go:build interop

package bench

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

const (
	boundRows, boundTables = 10_000_000, 2000
	boundStall             = 10 * time.Minute
	// boundMB is what each has to stay under.
	boundMB = 256
)

func reportPeak(b *testing.B, name string, mb float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mb, name+"-MB")
	if mb > boundMB {
		b.Logf("%s is past the bound of %d MB", name, boundMB)
	}
}

func peakMB(p *rig.Process) float64 { return p.PeakMiB() * 1.048576 }

// BenchmarkBounds gives the peak memory of the cases that must not raise it.
func BenchmarkBounds(b *testing.B) {
	b.Run("rows", boundsOfRows)
	b.Run("tables", boundsOfTables)
	b.Run("stall", boundsOfAStall)
}

// boundsOfRows takes the same rows as one transaction, and as a table.
func boundsOfRows(b *testing.B) {
	w := workload{shape: narrow, rows: boundRows, converter: "json"}.scaled()
	source, rows := w.newSource(b), fmt.Sprint(w.rows)
	streamed := newMirror(b, targets[1], source)
	streamed.Once().MustSucceed(b)
	w.fill(b, source)
	copied := newMirror(b, targets[1], source.Under(rig.UniqueName()))
	for name, m := range map[string]*rig.Mirror{"transaction": streamed, "table": copied} {
		process := m.Start("--refresh-interval", "1s")
		process.AwaitOutput("msg=streaming")
		m.AwaitRows("SELECT count(*) FROM public.t_changes WHERE _op <> 'T'", rows)
		reportPeak(b, name+"-iceberg", peakMB(process))
		process.Stop()
	}
	reportPeak(b, "table-topics", w.measure(b, source, tailrace).peak)
	w.perCommit = w.rows
	reportPeak(b, "transaction-topics", w.measure(b, source, tailrace).peak)
}

func boundsOfTables(b *testing.B) {
	source, tables := rig.NewSource(b), int(boundTables**scale)
	each := func(statement string) {
		for n := range tables {
			source.Exec(strings.ReplaceAll(statement, "#", fmt.Sprint(n)))
		}
	}
	each("CREATE TABLE t# (id bigint PRIMARY KEY, " + narrow.columns + "); INSERT INTO t# SELECT i, " + narrow.values + " FROM generate_series(1, 100) i")
	const change = "UPDATE t# SET n = n + 1"

	m := targets[1].Mirror(b, source)
	process := m.Start("--refresh-interval", "10s")
	process.AwaitOutput("msg=streaming")
	each(change)
	source.AwaitConfirmed()
	reportPeak(b, "iceberg", peakMB(process))
	process.Stop()
	m.MustHold(fmt.Sprintf("SELECT count(*) FROM public.t%d_changes WHERE _op <> 'T'", tables-1), "200")

	c := rig.NewCapture(b, source, rig.ApacheKafka(b), rig.UniqueName(),
		"transforms=one", "transforms.one.type=org.apache.kafka.connect.transforms.RegexRouter", "transforms.one.regex=.*", "transforms.one.replacement=${prefix}.all").Tailrace().Start()
	each(change)
	c.CatchUp()
	reportPeak(b, "topics", peakMB(c.Process))
	if records := len(c.Records(".all")); records != 200*tables {
		b.Errorf("%d records have arrived", records)
	}
}

// boundsOfAStall has S3 take requests and answer none, while two million rows wait.
func boundsOfAStall(b *testing.B) {
	var gate sync.RWMutex
	s3 := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: rig.S3(b).Address})
	s3.ErrorLog = log.New(io.Discard, "", 0) // of the requests that are given up on
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gate.RLock()
		defer gate.RUnlock()
		s3.ServeHTTP(w, r)
	}))
	b.Cleanup(proxy.Close)
	w := workload{shape: narrow, rows: 2_000_000, perCommit: 1000}.scaled()
	source := w.newSource(b)
	m := rig.Setup{Stage: rig.Bucket, Target: rig.DuckDB}.Mirror(b, source)
	m.Stage = strings.Replace(m.Stage, "http://"+rig.S3(b).Address, proxy.URL, 1)
	process := m.Start()
	process.AwaitOutput("the snapshot is in the target")
	func() {
		gate.Lock()
		defer gate.Unlock()
		w.fill(b, source)
		time.Sleep(time.Duration(float64(boundStall) * *scale))
		reportPeak(b, "mirror", peakMB(process))
	}()
	m.AwaitRows("SELECT count(*) FROM public.t", fmt.Sprint(w.rows))
	process.Stop()
}
