//go:build interop

package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const (
	rowsAMonth = 50_000
	// upkeepRounds is how many months of upkeep each table gets.
	upkeepRounds = 3
)

// BenchmarkPartitionUpkeep does a month's upkeep, which attaches a full partition and drops the oldest, on a table of 4
// months and on one of 40. The tables take turns, and each figure is the median of the rounds.
func BenchmarkPartitionUpkeep(b *testing.B) {
	defer func(was time.Duration) { rig.Patience = was }(rig.Patience)
	rig.Patience = 20 * time.Minute
	tables := []*monthlyTable{newMonthlyTable(b, 4), newMonthlyTable(b, 40)}
	for range upkeepRounds {
		for _, t := range tables {
			t.upkeep(b)
		}
	}
	for _, unit := range []string{"rows-read", "changes", "s"} {
		small, large := median(tables[0].costs[unit]), median(tables[1].costs[unit])
		b.ReportMetric(small, "small-"+unit)
		b.ReportMetric(large, "large-"+unit)
		b.ReportMetric(large/small, "ratio-"+unit)
	}
	b.ReportMetric(tables[1].snapshot.Seconds(), "large-snapshot-s")
}

// A monthlyTable is a mirrored table that has the months from oldest up to next.
type monthlyTable struct {
	*rig.Mirror
	oldest, next int
	snapshot     time.Duration
	costs        map[string][]float64 // by unit
}

func newMonthlyTable(b *testing.B, months int) *monthlyTable {
	source := rig.NewSource(b, "CREATE TABLE t (id bigint, at timestamptz, label text, PRIMARY KEY (id, at)) PARTITION BY RANGE (at)")
	t := &monthlyTable{Mirror: setups.Direct.Mirror(b, source), costs: map[string][]float64{}}
	for range months {
		source.Exec(t.loadMonth())
	}
	start := time.Now()
	t.Once().MustSucceed(b)
	t.snapshot = time.Since(start)
	return t
}

// loadMonth fills a table with the next month's rows, and returns the statement that attaches it. Its constraint spares
// Postgres a scan of its own.
func (t *monthlyTable) loadMonth() (attach string) {
	first := time.Date(2020, time.Month(1+t.next), 1, 0, 0, 0, 0, time.UTC)
	name, from, to := fmt.Sprint("month", t.next), first.Format(time.RFC3339), first.AddDate(0, 1, 0).Format(time.RFC3339)
	t.Source.Exec(fmt.Sprintf(`CREATE TABLE %s (LIKE t INCLUDING ALL, CHECK (at >= '%s' AND at < '%s'));
		INSERT INTO %[1]s SELECT i, '%[2]s'::timestamptz + i * interval '1 s', md5(i::text) FROM generate_series(1, %[4]d) i`, name, from, to, rowsAMonth))
	t.next++
	return fmt.Sprintf("ALTER TABLE t ATTACH PARTITION %s FOR VALUES FROM ('%s') TO ('%s')", name, from, to)
}

// upkeep times a run with --once that catches up with one month's upkeep.
func (t *monthlyTable) upkeep(b *testing.B) {
	t.Source.Exec(t.loadMonth(), fmt.Sprint("DROP TABLE month", t.oldest))
	t.oldest++
	read, changes, start := t.rowsRead(b), t.changes(b), time.Now()
	t.Once().MustSucceed(b)
	t.costs["s"] = append(t.costs["s"], time.Since(start).Seconds())
	t.costs["rows-read"] = append(t.costs["rows-read"], t.rowsRead(b)-read)
	t.costs["changes"] = append(t.costs["changes"], t.changes(b)-changes)
	const summary = "SELECT COUNT(*), COUNT(DISTINCT \"at\") FROM public.t"
	want := t.Source.Query(summary)[0]
	t.MustHold(summary, want[0]+" "+want[1])
}

// rowsRead returns Postgres's own count of the rows that scans have read from the table's partitions. A session reports
// its counts by the time that it ends.
func (t *monthlyTable) rowsRead(b *testing.B) float64 {
	t.Source.Disconnect()
	rig.Eventually(b, func() error {
		const others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
		if n := t.Source.Value(others); n != "0" {
			return fmt.Errorf("%s other sessions are open", n)
		}
		return nil
	})
	return parseCount(b, t.Source.Value("SELECT sum(pg_stat_get_tuples_returned(relid) + pg_stat_get_tuples_fetched(relid)) FROM pg_partition_tree('t')"))
}

func (t *monthlyTable) changes(b *testing.B) float64 {
	rows, err := t.Query("SELECT COUNT(*) FROM public.t$changes")
	if err != nil {
		b.Fatal(err)
	}
	return parseCount(b, rows[0][0])
}

func parseCount(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		b.Fatal(err)
	}
	return n
}
