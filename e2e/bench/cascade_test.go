//go:build interop

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// Each parent has childrenEach children, and a round deletes deletedParents of them, spread over the whole table.
const childrenEach, deletedParents = 10, 100

// cascadeCost is what one round takes: the rows that the source has read, the changes that the target has got,
// and the seconds of a run with --once.
type cascadeCost struct{ read, changes, seconds float64 }

// BenchmarkCascadingDelete compares the same cascading deletes on MySQL at two sizes of the child table.
func BenchmarkCascadingDelete(b *testing.B) {
	var costs [2]cascadeCost
	for i, rows := range []int{100_000, 1_000_000} {
		rows = workload{rows: rows}.scaled().rows
		costs[i] = measureCascades(b, rows)
		b.Logf("%d rows: %.0f rows read on the source, %.0f changes, %.2f s", rows, costs[i].read, costs[i].changes, costs[i].seconds)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(costs[1].read-costs[0].read, "more-rows-read")
	b.ReportMetric(costs[1].changes/costs[0].changes, "×-changes")
	b.ReportMetric(costs[1].seconds/costs[0].seconds, "×-time")
}

func measureCascades(b *testing.B, rows int) cascadeCost {
	db := rig.NewMySQL(b, rig.SharedMySQL(b), "SET cte_max_recursion_depth = 100000000", "CREATE TABLE parents (id INT PRIMARY KEY)",
		"CREATE TABLE children (id INT PRIMARY KEY, parent INT, label VARCHAR(32), FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE)")
	defer db.Exec("DROP DATABASE " + db.Name)
	const series = "INSERT INTO %s WITH RECURSIVE s (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i + 1 < %d) SELECT %s FROM s"
	parents := rows / childrenEach
	db.Exec(fmt.Sprintf(series, "parents", parents, "i"), fmt.Sprintf(series, "children", rows, fmt.Sprintf("i, i DIV %d, MD5(i)", childrenEach)))
	m := setups.Direct.Mirror(b, db.Source())
	fetched := func() float64 { return lastNumber(b, db.Query("SHOW GLOBAL STATUS LIKE 'Innodb_rows_read'")) }
	before := fetched()
	m.Once().MustSucceed(b)
	if fetched()-before < float64(rows) {
		b.Fatal("the server has not counted the rows that the snapshot read")
	}
	var read float64
	var seconds []float64
	for round := range *rounds {
		for n := range deletedParents {
			db.Exec(fmt.Sprint("DELETE FROM parents WHERE id = ", n*(parents/deletedParents)+round))
		}
		before, began := fetched(), time.Now()
		log := m.Once().MustSucceed(b).Stderr
		read, seconds = read+fetched()-before, append(seconds, time.Since(began).Seconds())
		if strings.Contains(log, "msg=copied") {
			b.Errorf("a table got a snapshot:\n%s", log)
		}
	}
	const summary = "SELECT count(*), sum(id) FROM %s.children"
	m.MustHold(fmt.Sprintf(summary, db.Name), strings.Join(db.Query(fmt.Sprintf(summary, db.Name))[0], " "))
	changes, err := m.Query("SELECT count(*) FROM " + db.Name + ".children$changes WHERE _change_type <> 'S'")
	must(b, err)
	return cascadeCost{read / float64(*rounds), lastNumber(b, changes) / float64(*rounds), median(seconds)}
}

func lastNumber(b *testing.B, rows [][]string) float64 {
	n, err := strconv.ParseFloat(rows[0][len(rows[0])-1], 64)
	must(b, err)
	return n
}
