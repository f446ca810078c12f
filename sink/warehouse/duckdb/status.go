package duckdb

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// recordProgress returns the statements that update the status view for a group of batches.
func (w *Warehouse) recordProgress(m warehouse.Migration, group []stage.Manifest) (statements []string) {
	touched, completeMicros := map[string]bool{}, int64(0)
	for _, manifest := range group {
		for _, activity := range manifest.Tables {
			touched[activity.Lineage] = true
		}
		completeMicros = max(completeMicros, manifest.CompleteMicros)
	}
	var merged []string
	for _, t := range slices.DeleteFunc(m.ActiveTables(), func(t *warehouse.Table) bool { return !touched[t.Lineage] }) {
		merged = append(merged, strconv.Itoa(t.ID))
	}
	if merged != nil {
		statements = append(statements, w.session.RecordMerge(strings.Join(merged, ", ")))
	}
	if completeMicros > 0 {
		statements = append(statements, w.session.RecordComplete("SELECT '"+strconv.FormatInt(completeMicros, 10)+"' AS micros"))
	}
	return statements
}

// recordIdle updates the status view if the source has been idle since the last batch.
func (w *Warehouse) recordIdle(ctx context.Context) error {
	beat := w.LastBeat()
	if beat.CompleteMicros <= w.completeMicros || beat.Batch > w.applied {
		return nil
	}
	w.completeMicros = beat.CompleteMicros
	return w.session.Run(ctx, w.session.RecordBeat(beat))
}
