package snowflake

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// defaultStatusInterval is long, because each update of an idle mirror's status view resumes the warehouse.
const defaultStatusInterval = time.Hour

// recordProgress returns the statements with which the Snowflake task updates the status view.
func (s script) recordProgress() string {
	const due = `manifests.batch <= (SELECT frontier FROM {state})`
	return s.RecordMerge(s.fill(`
SELECT steps.slot FROM {steps} AS steps JOIN (
    SELECT entry.value:lineage::VARCHAR AS lineage FROM {manifests} AS manifests, LATERAL FLATTEN(INPUT => manifests.record:tables) AS entry
    WHERE `+due+`
  ) AS touched ON touched.lineage = COLLATE(steps.lineage, '')`)) + ";\n  " +
		s.RecordComplete(s.fill(`SELECT MAX(record:complete_micros::BIGINT)::VARCHAR AS micros FROM {manifests} AS manifests WHERE `+due))
}

// A statusSchedule says when an idle mirror updates its status view.
type statusSchedule struct {
	interval time.Duration
	// completeMicros is the latest time that the view is known to have.
	completeMicros int64
	// While the last batch is not applied, an update is tried again at retryAt, after a pause that grows.
	retryAt time.Time
	pause   time.Duration
}

func (s *statusSchedule) isDue(beat warehouse.Beat, latest stage.Manifest) bool {
	behindMicros := beat.CompleteMicros - max(s.completeMicros, latest.CompleteMicros)
	return s.interval > 0 && behindMicros >= s.interval.Microseconds() && time.Now().After(s.retryAt)
}

// readStatus reads how far the status view has come, so that a restart does not shorten the interval.
func (w *Warehouse) readStatus(ctx context.Context) error {
	var until time.Time
	query := "SELECT complete_until FROM " + w.script.Own(warehouse.StatusView) + " WHERE complete_until IS NOT NULL ORDER BY 1 DESC LIMIT 1"
	if err := w.session.DB.QueryRowContext(ctx, query).Scan(&until); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("read the status view: %w", err)
	}
	w.status.completeMicros = max(0, until.UnixMicro())
	return nil
}

// recordIdle gives the status view the time of the latest beat, if the batches before that beat are applied.
func (w *Warehouse) recordIdle(ctx context.Context) error {
	beat, s := w.LastBeat(), &w.status
	if beat.CompleteMicros <= s.completeMicros {
		return nil
	}
	s.pause = min(max(2*s.pause, retryPause), s.interval)
	s.retryAt = time.Now().Add(s.pause)
	state, err := w.session.State(ctx)
	if err != nil || state.Applied < beat.Batch {
		return err
	}
	if err := w.session.Run(ctx, w.script.RecordBeat(beat)); err != nil {
		return err
	}
	s.completeMicros, s.pause = beat.CompleteMicros, 0
	return nil
}
