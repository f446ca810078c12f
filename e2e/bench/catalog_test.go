//go:build interop

package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// A catalogCase is a database with a large catalog, of which only the table t is captured.
type catalogCase struct {
	name, root string
	// create makes relation number %d, of count.
	create string
	count  int
	// load is the statement that runs rate times a second.
	load string
	rate int
}

var catalogCases = []catalogCase{
	{
		name: "one-table-of-5000", root: "CREATE TABLE t (id bigserial PRIMARY KEY, v text)",
		create: "CREATE TABLE other%d (id bigserial PRIMARY KEY, v text);", count: 4999,
		load: "INSERT INTO other0 (v) VALUES ('x')", rate: 10,
	},
	{
		name: "1000-partitions", root: "CREATE TABLE t (id bigserial PRIMARY KEY, v text) PARTITION BY HASH (id)",
		create: "CREATE TABLE part%d PARTITION OF t FOR VALUES WITH (MODULUS 1000, REMAINDER %[1]d);", count: 1000,
		load: "INSERT INTO t (v) VALUES ('x')", rate: 500,
	},
}

// BenchmarkCatalogCost reports the server's CPU time for Tailrace's connections, other than the replication stream, as a
// share of one core.
func BenchmarkCatalogCost(b *testing.B) {
	for _, c := range catalogCases {
		b.Run(c.name, func(b *testing.B) {
			source := c.newSource(b)
			m := newMirror(b, targets[0], source)
			mirror := m.Start("--tables", "public.t")
			mirror.AwaitOutput("streaming")
			b.ReportMetric(c.measure(b, source), "%-core-mirror")
			m.AwaitRows("SELECT count(*) FROM public.\"t$live\"", source.Value("SELECT count(*) FROM t"))
			mirror.Stop()

			connector := rig.NewCapture(b, source, rig.InProcessKafka(b), rig.UniqueName(),
				"table.include.list=public.t", "publication.name=bench", "publication.autocreate.mode=disabled").Tailrace().Start()
			b.ReportMetric(c.measure(b, source), "%-core-connector")
			connector.CatchUp()
			connector.Stop()
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (c catalogCase) newSource(b *testing.B) *rig.Source {
	source := rig.NewSource(b, c.root)
	for i := range c.count {
		source.Exec(fmt.Sprintf(c.create, i))
	}
	source.Exec("CREATE PUBLICATION bench FOR TABLE t WITH (publish_via_partition_root)", "ANALYZE")
	return source
}

// measure returns the percentage of a core over a minute of load, which includes a round of autovacuum.
func (c catalogCase) measure(b *testing.B, source *rig.Source) float64 {
	const warmUp, window = 20 * time.Second, time.Minute
	load := pgbench(b, source, c.load, fmt.Sprint("--rate=", c.rate), fmt.Sprint("--time=", (warmUp+window).Seconds()))
	must(b, load.Start())
	time.Sleep(warmUp)
	began, before := time.Now(), backendCPU(b, source)
	must(b, load.Wait())
	var spent time.Duration
	for pid, total := range backendCPU(b, source) {
		spent += total - before[pid]
		delete(before, pid)
	}
	if spent == 0 || len(before) > 0 {
		b.Fatalf("the connections took %v, and %d of them ended meanwhile", spent, len(before))
	}
	return 100 * spent.Seconds() / time.Since(began).Seconds()
}

// backendCPU returns the CPU time so far of the server process of each of Tailrace's ordinary connections.
func backendCPU(b *testing.B, source *rig.Source) map[int]time.Duration {
	spent := map[int]time.Duration{}
	for _, row := range source.Query(`SELECT pid FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND application_name LIKE 'tailrace%'`) {
		pid, err := strconv.Atoi(row[0])
		must(b, err)
		spent[pid] = rig.CPUOf(b, pid)
	}
	return spent
}
