package web

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// A family is a metric that every pipeline has. Its name is promised to users.
type family struct {
	name, help string
	labels     []string
	collect    func(metrics.PipelineStatus, emit)
}

type emit func(value float64, labels ...string)

var families = []family{
	{"pipeline_state", "1 for the state that the pipeline is in, and 0 for the others.", []string{"kind", "state"}, func(p metrics.PipelineStatus, emit emit) {
		for _, state := range metrics.States {
			emit(oneIf(p.State == state), string(p.Kind), string(state))
		}
	}},
	{"changes_total", "Changes and snapshot rows read from the source, or records that a sink has read.", []string{"table", "op"}, func(p metrics.PipelineStatus, emit emit) {
		for _, t := range p.Tables {
			for operation, n := range t.Changes {
				emit(float64(n), t.Name, operation)
			}
		}
	}},
	{"last_change_timestamp_seconds", "When the source committed the table's latest change.", []string{"table"}, func(p metrics.PipelineStatus, emit emit) {
		for _, t := range p.Tables {
			if !t.LastChange.IsZero() {
				emit(unixSeconds(t.LastChange), t.Name)
			}
		}
	}},
	{"last_progress_timestamp_seconds", "When the pipeline last made progress, or was idle for lack of changes.", nil, func(p metrics.PipelineStatus, emit emit) {
		emit(unixSeconds(p.MovedAt))
	}},
	{"interruptions_total", "Failures after which the pipeline has tried again by itself.", nil, func(p metrics.PipelineStatus, emit emit) {
		emit(float64(p.Interruptions))
	}},
	{"lag_seconds", "The age of the oldest change that a pipeline stage has yet to process.", []string{"stage"}, func(p metrics.PipelineStatus, emit emit) {
		for _, s := range p.Stages {
			emit(s.Lag, s.Name)
		}
	}},
	{"waiting", "The backlog of a pipeline stage.", []string{"stage", "unit"}, func(p metrics.PipelineStatus, emit emit) {
		for _, s := range p.Stages {
			if s.Unit != "" {
				emit(float64(s.Waiting), s.Name, s.Unit)
			}
		}
	}},
	{"slot_retained_bytes", "The WAL that the slot keeps on the source's disk.", []string{"slot"}, func(p metrics.PipelineStatus, emit emit) {
		if p.Slot != nil {
			emit(float64(p.Slot.Retained), p.Slot.Name)
		}
	}},
	{"slot_unread_bytes", "The WAL after the slot's position.", []string{"slot"}, func(p metrics.PipelineStatus, emit emit) {
		if p.Slot != nil {
			emit(float64(p.Slot.Unread), p.Slot.Name)
		}
	}},
	{"slot_room_bytes", "How much more WAL may be written before max_slot_wal_keep_size, if that is set.", []string{"slot"}, func(p metrics.PipelineStatus, emit emit) {
		if p.Slot != nil && p.Slot.Room != nil {
			emit(float64(*p.Slot.Room), p.Slot.Name)
		}
	}},
	{"slot_lost", "1 once the server has invalidated the slot.", []string{"slot"}, func(p metrics.PipelineStatus, emit emit) {
		if p.Slot != nil {
			emit(oneIf(p.Slot.Lost), p.Slot.Name)
		}
	}},
	{"snapshot_rows", "The rows read by the snapshot that is in progress.", nil, func(p metrics.PipelineStatus, emit emit) {
		if p.Snapshot != nil {
			emit(float64(p.Snapshot.Rows))
		}
	}},
	{"snapshot_rows_estimated", "The source's estimate of the rows in the snapshot that is in progress.", nil, func(p metrics.PipelineStatus, emit emit) {
		if p.Snapshot != nil {
			emit(float64(p.Snapshot.Estimate))
		}
	}},
	{"tables", "The tables in each state.", []string{"state"}, func(p metrics.PipelineStatus, emit emit) {
		counts := map[string]float64{metrics.TableFollowing: 0, metrics.TableCopying: 0, metrics.TableQuarantined: 0}
		for _, t := range p.Tables {
			counts[t.State]++
		}
		for state, n := range counts {
			emit(n, state)
		}
	}},
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func metricsHandler(version string, meters *metrics.Registry) http.Handler {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "tailrace_build_info", Help: "1, with the release as a label.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, collector{meters}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

type collector struct{ meters *metrics.Registry }

func (f family) describe() *prometheus.Desc {
	return prometheus.NewDesc("tailrace_"+f.name, f.help, append([]string{"pipeline", "task"}, f.labels...), nil)
}

func (collector) Describe(to chan<- *prometheus.Desc) {
	for _, f := range families {
		to <- f.describe()
	}
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	pipelines := c.meters.Read()
	for _, f := range families {
		description, kind := f.describe(), prometheus.GaugeValue
		if strings.HasSuffix(f.name, "_total") {
			kind = prometheus.CounterValue
		}
		for _, p := range pipelines {
			f.collect(p, func(value float64, labels ...string) {
				labels = append([]string{p.Name, strconv.Itoa(p.Task)}, labels...)
				for i, label := range labels {
					labels[i] = strings.ToValidUTF8(label, "\uFFFD")
				}
				to <- prometheus.MustNewConstMetric(description, kind, value, labels...)
			})
		}
	}
}
