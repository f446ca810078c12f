package metrics

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/envelope"
)

var orders = &envelope.Table{ID: "1", Schema: "s", Name: "orders", Version: 1, Copy: 1}

func routed() *Meter {
	m := New(Mirror, "shop", 0, DefaultStallTimeout)
	m.Route(Stage{Name: SourceStage}, Stage{Name: KafkaStage}, Stage{Name: FileStage})
	m.Started()
	return m
}

func committed(op envelope.Op, ago time.Duration) *envelope.Change {
	return &envelope.Change{Table: orders, Op: op, Origin: envelope.Origin{TimeMicros: time.Now().Add(-ago).UnixMicro()}}
}

func mustBe[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func lags(m *Meter) (all []float64) {
	for _, s := range m.Read().Stages {
		all = append(all, s.Lag)
	}
	return all
}

func TestLagGrowsAtTheStageThatHoldsAChangeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := routed()
		toKafka, toStage := m.StageCounter(KafkaStage), m.StageCounter(FileStage)
		toKafka.Change(committed(envelope.Update, 5*time.Second))
		toKafka.Change(committed(envelope.Update, time.Second))
		time.Sleep(10 * time.Second)
		mustBe(t, lags(m), []float64{5, 15, 0})

		toKafka.Stored()
		toStage.Change(committed(envelope.Update, 15*time.Second))
		mustBe(t, lags(m), []float64{5, 0, 15})
		mustBe(t, m.Read().Changes, 2)

		toKafka.Stored()
		toStage = m.StageCounter(FileStage) // after an interruption, which makes up for nothing
		mustBe(t, lags(m), []float64{0, 0, 15})
		toStage.Stored()
		toKafka.Change(committed(envelope.Update, -time.Hour)) // by a clock that is ahead
		mustBe(t, lags(m), []float64{0, 0, 0})
	})
}

func TestASnapshotHasProgressAndNoLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := routed()
		hop := m.StageCounter(KafkaStage)
		for round := range uint64(2) {
			m.SnapshotStarted(map[string]uint64{"s.orders": 30, "s.items": 10})
			hop.Change(committed(envelope.Truncate, 0))
			for range 10 {
				time.Sleep(time.Second)
				hop.Change(committed(envelope.Read, time.Hour))
			}
			r := m.Read()
			mustBe(t, []any{r.State, r.Snapshot, r.Lag(), r.Changes}, []any{Copying, &SnapshotProgress{Rows: 10, Estimate: 40, SecondsLeft: 30}, 0.0, 10 + 10*round})
			hop.List([]*envelope.Table{orders})
			mustBe(t, m.Read().State, Running)
		}
	})
}

func TestTablesAreAsTheLatestCheckpointListsThem(t *testing.T) {
	m := routed()
	hop := m.StageCounter(KafkaStage)
	hop.Change(committed(envelope.Create, 0))
	hop.List([]*envelope.Table{
		{ID: "1", Schema: "s", Name: "orders", Status: envelope.Dropped},
		{ID: "2", Schema: "s", Name: "a"}, {ID: "2", Schema: "s", Name: "a", Status: envelope.Incoming},
		{ID: "3", Schema: "s", Name: "b", Status: envelope.Quarantined, Reason: "no key"},
	})
	r := m.Read()
	mustBe(t, r.Tables, []Table{{Name: "s.a", State: TableCopying, Changes: map[string]uint64{}}, {Name: "s.b", State: TableQuarantined, Reason: "no key", Changes: map[string]uint64{}}})
	mustBe(t, r.Changes, 1)
}

func TestStillnessIsAStallUnlessItWasAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := routed()
		time.Sleep(DefaultStallTimeout + time.Second)
		mustBe(t, m.Read().State, Stalled)
		m.Alive()
		mustBe(t, m.Read().State, Running)
		m.Set(Paused, "")
		m.Started()
		time.Sleep(time.Hour)
		mustBe(t, m.Read().State, Paused)
	})
}

func TestHistoryAndWarningsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var board Registry
		m := routed()
		hop, log := m.StageCounter(KafkaStage), m.Tee(slog.New(slog.DiscardHandler))
		board.Add(m)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go board.Run(ctx)
		time.Sleep(time.Millisecond)
		for i := range 3600 {
			hop.Change(committed(envelope.Create, 0))
			log.Info("no warning")
			log.Warn("late", "by_seconds", i/2)
			time.Sleep(time.Second)
		}
		r := board.Read()[0]
		mustBe(t, []any{len(r.History), r.Rate, len(r.Warnings), r.Warnings[1].Text}, []any{450, 1.0, maxWarnings, "late (by seconds: 1798)"})
	})
}
