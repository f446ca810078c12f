// Package warehousetest holds what the golden SQL tests of the warehouses share: source tables, a history of schema
// changes, a staging area, and a database connection that records statements. Its Go API is not promised.
package warehousetest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// CheckTables pins the objects, the steps and the stored checksum of each sort of table.
func CheckTables(t *testing.T, plan warehouse.Plan) {
	id, body, n := Column(1, "id", envelope.Int64), Column(2, "body", envelope.Text), Column(3, "n", envelope.Int32)
	replaying, stopped, wide := Table("1", "t", 1, id, body), Table("1", "t", 1, id), Table("1", "t", 0)
	replaying.Replays = true
	stopped.Status, stopped.Reason, stopped.StoppedIn = envelope.Quarantined, "a value is too large", 77
	for i := 1; i <= 200; i++ {
		wide.Columns = append(wide.Columns, Column(i, fmt.Sprint("w", i), envelope.Int32))
	}
	for name, c := range map[string]struct {
		table     *envelope.Table
		retention time.Duration
	}{
		"keyed":         {Table("1", "t", 1, id, n), time.Hour},
		"composite_key": {Table("1", "t", 2, id, body, n), 1<<63 - 1},
		"absent_values": {Table("1", "t", 1, id, body, n, Column(4, "picture", envelope.Bytes)), time.Hour},
		"keyless":       {Table("1", "t", 0, id, body), time.Hour},
		"keyless_wide":  {wide, 0},
		"replaying":     {replaying, time.Hour},
		"quarantined":   {stopped, time.Hour},
		"every_kind":    {Table("1", "t", 0, EveryKind()...), 0},
		"awkward_names": {AwkwardTable(), time.Hour},
		"kept_keyed":    {Table("1", "t", 1, id, body), 0},
		"kept_keyless":  {Table("1", "t", 0, id, body), 0},
	} {
		kept := strings.HasPrefix(name, "kept_")
		plan.Retention, plan.Shape = c.retention, driver.Shape{}
		if kept {
			plan.Shape = driver.Shape{SoftDelete: true, SyncedAt: true, History: []string{"t"}}
		}
		m, err := plan.PlanMigration(warehouse.Inventory{}, stage.Manifest{Batch: 1, Copy: 1}, []*envelope.Table{c.table})
		must(t, err)
		var out Transcript
		out.Section("objects")
		for _, statement := range plan.Alter(m) {
			out.Add(statement.SQL)
		}
		if kept { // The steps are those of a re-snapshot, which is compared with the table.
			m.Changed[0].Built.Rows++
		}
		out.AddSteps(plan, m.Changed[0])
		text := out.String()
		if c.table == wide {
			text = "-- Columns are left out here. The whole text has " + fingerprint(text) + ".\n\n" + abridge(text)
		}
		golden.Check(t, "table_"+name+".sql", text)
	}
}

// abridge removes the lines of all but the first columns, and the middle of each long line.
func abridge(text string) string {
	text = regexp.MustCompile(`(?mi)^ +("w\d\d+" \w+|\S+ AS c\d\d+),\n`).ReplaceAllString(text, "")
	return regexp.MustCompile(`(?m)^(.{120}).{40,}(.{120})$`).ReplaceAllString(text, "$1 ... $2")
}

// ReadState runs the queries of the commands that inspect a target.
func ReadState(t *testing.T, r warehouse.Reader) {
	_, err := r.Mirrors(t.Context())
	must(t, err)
	_, _, err = r.Registry(t.Context())
	must(t, err)
	_, err = r.Binding(t.Context())
	must(t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
