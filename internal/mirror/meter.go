package mirror

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// meterStates maps the states that a run passes to setStatus to the states of its meter.
var meterStates = map[metastore.State]metrics.State{metastore.Interrupted: metrics.Interrupted, metastore.Suspended: metrics.Paused, metastore.Held: metrics.Paused}

// Meter returns the meter to which the mirror's runs report.
func (m *Mirror) Meter() *metrics.Meter { return m.cfg.Meter }

// Name returns the mirror's name, which may be a default.
func (m *Mirror) Name() string { return m.cfg.Name }

// withMeteredLogger returns the mirror with a logger whose warnings the meter keeps too.
func (m *Mirror) withMeteredLogger() (*Mirror, error) {
	cfg := m.given
	cfg.Logger = cfg.Meter.Tee(cfg.Logger)
	return NewFor(cfg, m.target)
}

// publishRoute tells the meter the pipeline stages that a change passes through.
func (m *Mirror) publishRoute() {
	var info driver.SourceInfo
	if m.source != nil {
		info = m.source.Info()
	}
	route := []metrics.Stage{{Name: metrics.SourceStage, Address: info.Address, Unit: info.LagUnit}}
	if len(m.cfg.Brokers) > 0 {
		route = append(route, metrics.Stage{Name: metrics.KafkaStage, Address: strings.Join(m.cfg.Brokers, ","), Unit: metrics.Changes})
	}
	route = append(route, m.layout.Route...)
	for i := range route {
		route[i].Address = m.cfg.redactText(route[i].Address)
	}
	m.cfg.Meter.Route(route...)
}
