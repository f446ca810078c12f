package mirror

import (
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// meterStates has the meter's word for each state that a run tells with become.
var meterStates = map[metastore.State]metrics.State{metastore.Interrupted: metrics.Interrupted, metastore.Suspended: metrics.Paused, metastore.Held: metrics.Paused}

// Meter returns the one that its runs report to.
func (m *Mirror) Meter() *metrics.Meter { return m.cfg.Meter }

// Name returns its own, which may be a default.
func (m *Mirror) Name() string { return m.cfg.Name }

// teed returns the mirror with a log whose warnings its meter keeps.
func (m *Mirror) teed() (*Mirror, error) {
	cfg := m.given
	cfg.Logger = cfg.Meter.Tee(cfg.Logger)
	return NewFor(cfg, m.parsed)
}

func (m *Mirror) drawRoute() {
	stage := func(name, place, unit string) metrics.Stage {
		return metrics.Stage{Name: name, Place: m.cfg.conceal(place), Unit: unit}
	}
	route := []metrics.Stage{stage(metrics.SourceStage, placeOf(m.cfg.Source), "")}
	if address, err := pg.ParseURL(m.cfg.Source); err == nil {
		route[0] = stage(metrics.SourceStage, pg.Address(address), metrics.Bytes)
	} else if address, err := binlog.ParseURL(m.cfg.Source); err == nil {
		route[0] = stage(metrics.SourceStage, address.HostAndDatabase(), metrics.Bytes)
	}
	if len(m.cfg.Brokers) > 0 {
		route = append(route, stage(metrics.KafkaStage, strings.Join(m.cfg.Brokers, ","), metrics.Changes))
	}
	if m.lake != nil {
		route = append(route, stage(metrics.IcebergStage, placeOf(m.cfg.Target), metrics.Changes))
	} else {
		merge := stage(metrics.MergeStage, placeOf(m.cfg.Target), metrics.Batches)
		_, merge.AtMost = m.target.(SnowflakeTarget)
		route = append(route, stage(metrics.FileStage, m.folder().String(), metrics.Changes), merge)
	}
	m.cfg.Meter.Route(route...)
}

// placeOf keeps just the parts of a URL that cannot be secret.
func placeOf(address string) string {
	address, _, _ = strings.Cut(address, "?")
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.Path, "@") {
		scheme, _, _ := strings.Cut(address, ":")
		return scheme
	}
	return u.Scheme + "://" + u.Host + u.Path
}

// A mergeBacklog tells a meter of the batches that are staged, and not known to be applied.
type mergeBacklog struct {
	meter *metrics.Meter

	mu           sync.Mutex
	latest, done int64
	waiting      []stagedBatch // the oldest of them
}

type stagedBatch struct {
	number int64
	at     time.Time
}

// maxRemembered bounds the memory that a stalled target costs.
const maxRemembered = 4096

func (b *mergeBacklog) staged(number int64, at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if number > b.latest && len(b.waiting) < maxRemembered {
		b.waiting = append(b.waiting, stagedBatch{number, at})
	}
	b.latest = number
	b.report()
}

func (b *mergeBacklog) applied(number int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done = number
	b.report()
}

func (b *mergeBacklog) report() {
	b.waiting = slices.DeleteFunc(b.waiting, func(s stagedBatch) bool { return s.number <= b.done })
	if len(b.waiting) == 0 {
		b.meter.Backlog(metrics.MergeStage, 0, time.Time{})
	} else {
		b.meter.Backlog(metrics.MergeStage, uint64(max(1, b.latest-b.waiting[0].number+1)), b.waiting[0].at)
	}
}
