//go:build cgo

package duckdb

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/warehousetest"
)

var keepAll = driver.Shape{SoftDelete: true, SyncedAt: true, History: []string{"*.*"}}

func TestHistoryOutlastsARetiredTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, staged, ctx := openRecorded(t), warehousetest.NewStagingArea(t), t.Context()
		w.session.Shape = keepAll
		must(t, w.Attach(ctx, staged.Log, false))
		mustGive := func(query, want string) {
			t.Helper()
			var got string
			if must(t, w.session.DB.QueryRowContext(ctx, query).Scan(&got)); got != want {
				t.Errorf("%s gives %s, and not %s", query, got, want)
			}
		}
		table := warehousetest.Table("1", "t", 1, warehousetest.Column(1, "id", envelope.Int64), warehousetest.Column(2, "secret", envelope.Text))
		row := envelope.Row{{State: envelope.Present, Text: []byte("7")}, {State: envelope.Present, Text: []byte("clear")}}
		must(t, staged.Writer.Write(ctx, &envelope.Change{Table: table, Op: envelope.Read, After: row}))
		must(t, w.CatchUp(ctx, staged.Commit(t, table)))
		dropped := *table
		dropped.Status = envelope.Dropped
		must(t, w.CatchUp(ctx, staged.Commit(t, &dropped)))

		time.Sleep(8 * 24 * time.Hour)
		must(t, w.CatchUp(ctx, staged.Commit(t)))
		const history, objects = "t$dropped_20000101$history", "SELECT COALESCE(string_agg(table_name), '') FROM information_schema.tables WHERE table_schema = 'public'"
		mustGive(objects, history)
		mustGive("SELECT concat(id, secret) FROM public."+history, "7clear")

		w.session.ExcludeColumns, w.layout = []string{"public.t.secret"}, 0
		must(t, w.CatchUp(ctx, staged.Commit(t)))
		mustGive("SELECT concat(id, secret) FROM public."+history, "7")
		_, err := w.Drop(ctx, true)
		must(t, err)
		mustGive(objects, "")
	})
}
